#include "fit/colour/paint.h"

#include "compute/for_each.cuh"
#include "fit/colour/fill.h"
#include "fit/loop.h"

namespace penumbra {
namespace {

/// Where a sample lies in a grid over the working ball.
struct SampleCells {
  MeshView<float> mesh;
  Span<const SurfaceSample> samples;
  ColourGrid grid;

  [[nodiscard]] PENUMBRA_HD Vec3f position(int64_t index) const {
    const Vec3f point = samples[index].mix(mesh.positions, mesh.faces[samples[index].face]);
    const auto last = static_cast<float>(grid.size.x - 1);
    return map(
        [&](float value) { return clamp((value / static_cast<float>(working_radius) + 1) / 2, 0.0F, 1.0F) * last; },
        point);
  }
};

struct SplatSeen {
  SampleCells cells;
  Span<const Vec4f> colours;
  FixedAdder sums;

  PENUMBRA_HD void operator()(int64_t index) const {
    const Vec4f colour = colours[index];
    sums.add(cells.grid.index(map([](float value) { return round_to_int(value); }, cells.position(index))),
             Vec4f{colour.x, colour.y, colour.z, 1} * min(colour.w, 1.0F));
  }
};

struct BlendFill {
  SampleCells cells;
  Span<Vec4f> colours;

  PENUMBRA_HD void operator()(int64_t index) const {
    // What was seen as well as by one view at 78 degrees needs no fill.
    constexpr float enough_weight = 0.002F;
    constexpr float least_weight = 0.05F;
    // The eye, and sRGB, make more of an error in the dark.
    constexpr float darkest = 0.1F;
    const Vec4f own = colours[index];
    const Vec3f around = cells.grid.colour_at(cells.position(index));
    const Vec3f colour = scale_add(min(own.w / enough_weight, 1.0F), own.xyz() - around, around);
    const float weight = clamp(own.w, least_weight, 1.0F) * darkest / (darkest + (colour.x + colour.y + colour.z) / 3);
    colours[index] = {colour.x, colour.y, colour.z, weight};
  }
};

/// The canvas on the device, with the gradient by its colours.
struct Palette {
  Span<const Face> faces;
  Buffer<Vec2f> uvs;
  Buffer<Face> uv_faces;
  Buffer<int32_t> face_textures;
  Buffer<MipLevel> textures;
  /// Linear RGB, and in w the total weight of the samples that read it.
  Buffer<Vec4f> colours;
  /// Four for each colour, and then the loss.
  FixedSums sums;
};

/// The weighted squared error of the samples. With `weighing` it sums their colours and weights instead.
struct CompareSamples {
  static constexpr int samples_per_thread = 4;

  Span<const Face> faces;
  Span<const Vec2f> uvs;
  Span<const Face> uv_faces;
  Span<const int32_t> face_textures;
  Span<const MipLevel> textures;
  Span<const Vec4f> colours;
  FixedAdder sums;
  Span<const SurfaceSample> samples;
  Span<const Vec4f> targets;
  bool weighing;

  /// Calls `visit(index, weight)` for each colour that the renderer mixes at the sample.
  template <class Visit>
  PENUMBRA_HD void for_each_tap(const SurfaceSample& sample, const Visit& visit) const {
    if (const int32_t texture = face_textures[sample.face]; texture >= 0) {
      for_each_texture_tap(textures[texture], sample.mix(uvs, uv_faces[sample.face]), 0.0F,
                           [&](int64_t index, float weight, Vec2f /*slope*/) { visit(index, weight); });
    } else {
      const Face face = faces[sample.face];
      visit(face.x, 1 - sample.u - sample.v);
      visit(face.y, sample.u);
      visit(face.z, sample.v);
    }
  }

  PENUMBRA_HD void operator()(int64_t index) const {
    float loss = 0;
    for (int64_t k = index * samples_per_thread; k < min((index + 1) * samples_per_thread, samples.size()); ++k) {
      const SurfaceSample sample = samples[k];
      const Vec4f target = targets[k];
      Vec3f error = target.xyz();
      if (!weighing) {
        for_each_tap(sample, [&](int64_t tap, float weight) { error = scale_add(-weight, colours[tap].xyz(), error); });
        loss += target.w * squared_length(error);
      }
      const Vec4f pull = Vec4f{error.x, error.y, error.z, weighing ? 1.0F : 0.0F} * target.w;
      for_each_tap(sample, [&](int64_t tap, float weight) { sums.add(tap, pull * weight); });
    }
    sums.add_contended(4 * colours.size(), loss);
  }
};

struct AddColourLoss {
  FixedAdder sums;
  int64_t cell;
  double factor;
  Clock* clock;

  PENUMBRA_HD void operator()(int64_t /*index*/) const { clock->loss += static_cast<float>(sums.take(cell) * factor); }
};

class PhotoTerm : public Term {
 public:
  PhotoTerm(Device device, const Palette& palette, Span<const SurfaceSample> samples, Span<const Vec4f> targets,
            double spacing)
      : device_(std::move(device)), palette_(palette), samples_(samples), targets_(targets), spacing_(spacing) {}

  void compare(bool weighing) const {
    for_each(device_, "compare samples", divide_up<int64_t>(samples_.size(), CompareSamples::samples_per_thread),
             CompareSamples{palette_.faces, palette_.uvs, palette_.uv_faces, palette_.face_textures, palette_.textures,
                            palette_.colours, palette_.sums.adder(), samples_, targets_, weighing});
  }

  void prepare(const Stage& /*stage*/) override {}
  void add_gradient(const Surface& /*surface*/, Clock* clock) const override {
    compare(false);
    for_each(device_, "add colour loss", 1,
             AddColourLoss{palette_.sums.adder(), 4 * palette_.colours.size(), square(spacing_), clock});
  }

 private:
  Device device_;
  const Palette& palette_;
  Span<const SurfaceSample> samples_;
  Span<const Vec4f> targets_;
  double spacing_;
};

/// A colour's total weight bounds the curvature by it, so dividing by that is a step that cannot overshoot.
struct StepColours {
  Span<Vec4f> colours;
  FixedAdder sums;
  float rate;

  PENUMBRA_HD void operator()(int64_t index) const {
    Vec4f colour = colours[index];
    if (!(colour.w > 0)) return;
    for (int k = 0; k < 3; ++k)
      colour[k] = clamp(colour[k] + rate * static_cast<float>(sums.take(4 * index + k)) / colour.w, 0.0F, 1.0F);
    colours[index] = colour;
  }
};

struct Premultiply {
  Span<Vec4f> colours;

  PENUMBRA_HD void operator()(int64_t index) const {
    const Vec4f colour = colours[index];
    colours[index] = Vec4f{colour.x, colour.y, colour.z, 1} * colour.w;
  }
};

struct ToBytes {
  Span<const Vec4f> colours;
  Span<Rgba8> bytes;

  PENUMBRA_HD void operator()(int64_t index) const { bytes[index] = to_srgb_bytes(colours[index].xyz(), 1); }
};

/// Starts as the weighted mean of the samples around each colour. The steps take out the blur of that.
class Colours : public Unknown {
 public:
  Colours(const FitContext& context, const Canvas& canvas, const Palette& palette)
      : context_(context), device_(context.device), canvas_(canvas), palette_(palette) {}

  /// Turns the palette's sums of colours into means, and fills in those that no sample reads: vertices that no face
  /// uses, and texels between the charts.
  void take_means() const {
    constexpr float no_weight = 1e-6F;
    const Span<Vec4f> colours = palette_.colours;
    const int64_t vertices = canvas_.textures.empty() ? canvas_.size : canvas_.textures[0].first;
    fill_gaps(device_, {{static_cast<int>(vertices), 1, 1}, colours.subspan(0, vertices)}, no_weight);
    for (const MipLevel& texture : canvas_.textures)
      fill_gaps(device_, {{texture.width, texture.height, 1}, colours.subspan(texture.first, texture.size())},
                no_weight);
  }

  [[nodiscard]] std::string name() const override { return "colour"; }
  /// More steps would mostly sharpen noise.
  [[nodiscard]] int steps() const override { return min(context_.options.steps.value_or(most_steps), most_steps); }

  std::optional<Stage> next_stage() override { return Stage{.surface = {context_.mesh.view()}, .steps = steps()}; }

  void step(const Clock* /*clock*/) const override {
    // Anything under 2 converges.
    constexpr float rate = 1.6F;
    for_each(device_, "step colours", palette_.colours.size(),
             StepColours{palette_.colours, palette_.sums.adder(), rate});
  }

  /// The texels between the charts follow those at their edges once more.
  void finish() override {
    for_each(device_, "premultiply", palette_.colours.size(), Premultiply{palette_.colours});
    take_means();
  }

 private:
  static constexpr int most_steps = 8;

  const FitContext& context_;
  Device device_;
  const Canvas& canvas_;
  const Palette& palette_;
};

}  // namespace

void fill_unseen(const Device& device, MeshView<float> mesh, Span<const SurfaceSample> samples, double spacing,
                 Span<Vec4f> colours) {
  constexpr double samples_per_side = 3;
  // A cell with less than this many good samples leans on its surroundings.
  constexpr float faint = 1;
  const auto side = static_cast<int>(clamp(2 * working_radius / (samples_per_side * spacing), 32.0, 96.0));
  const auto grid = zeros<Vec4f>(device, int64_t{side} * side * side);
  const SampleCells cells{mesh, samples, {{side, side, side}, grid}};
  const FixedSums sums(device, 4 * grid.size(), 4);
  for_each(device, "splat seen", samples.size(), SplatSeen{cells, colours, sums.adder()});
  sums.flush(device, grid.span().as<float>());
  fill_gaps(device, cells.grid, faint);
  for_each(device, "blend fill", samples.size(), BlendFill{cells, colours});
}

std::vector<Rgba8> paint(FitContext& context, const Mesh& mesh, Span<const Face> faces, const Canvas& canvas,
                         Span<const SurfaceSample> samples, Span<const Vec4f> colours) {
  // Leaves room for every sample in one sum.
  constexpr float large_term = 256;
  const Device& device = context.device;
  const Palette palette{faces,
                        upload(device, mesh.uvs),
                        upload(device, mesh.uv_faces),
                        upload(device, canvas.face_textures),
                        upload(device, canvas.textures),
                        zeros<Vec4f>(device, canvas.size),
                        FixedSums(device, 4 * canvas.size + 1, large_term)};
  auto term = std::make_unique<PhotoTerm>(device, palette, samples, colours, canvas.spacing);
  term->compare(true);
  palette.sums.flush(device, palette.colours.span().as<float>());
  Colours unknown(context, canvas, palette);
  unknown.take_means();

  Terms terms;
  terms.push_back(std::move(term));
  // Snapshots are of the shape, which does not change here.
  const size_t snapshots = context.result.snapshots.size();
  descend(context, unknown, terms);
  context.result.snapshots.resize(snapshots);

  const Buffer<Rgba8> bytes(device, canvas.size);
  for_each(device, "colours to bytes", canvas.size, ToBytes{palette.colours, bytes});
  return download(device, bytes);
}

}  // namespace penumbra
