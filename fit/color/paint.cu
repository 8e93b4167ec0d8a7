#include "fit/color/paint.h"

#include "compute/algorithm/fixed_sum.h"
#include "compute/kernel/for_each.cuh"

namespace penumbra::internal {
namespace {

/// Where a sample lies in a grid over the working ball.
struct SampleCells {
  MeshView<float> mesh;
  Span<const SurfaceSample> samples;
  ColorGrid grid;

  [[nodiscard]] PENUMBRA_HD Vec3f position(int64_t index) const {
    return grid_position(grid, samples[index].mix(mesh.positions, mesh.faces[samples[index].face]),
                         static_cast<float>(working_radius));
  }
};

struct SplatSeen {
  SampleCells cells;
  Span<const Vec4f> colors;
  FixedAdder sums;

  PENUMBRA_HD void operator()(int64_t index) const {
    const Vec4f color = colors[index];
    sums.add(cells.grid.index(map([](float value) { return round_to_int(value); }, cells.position(index))),
             Vec4f{color.x, color.y, color.z, 1} * min(color.w, 1.0F));
  }
};

struct BlendFill {
  SampleCells cells;
  Span<Vec4f> colors;

  PENUMBRA_HD void operator()(int64_t index) const {
    // What was seen as well as by one view at 72 degrees needs no fill.
    constexpr float enough_weight = 0.01F;
    constexpr float least_weight = 0.05F;
    // The eye, and sRGB, make more of an error in the dark.
    constexpr float darkest = 0.1F;
    const Vec4f own = colors[index];
    const Vec3f around = cells.grid.color_at(cells.position(index));
    const Vec3f color = scale_add(min(own.w / enough_weight, 1.0F), own.xyz() - around, around);
    const float weight = clamp(own.w, least_weight, 1.0F) * darkest / (darkest + (color.x + color.y + color.z) / 3);
    colors[index] = {color.x, color.y, color.z, weight};
  }
};

/// The canvas on the device, with the gradient with respect to its colors.
struct Palette {
  Span<const Face> faces;
  Buffer<Vec2f> uvs;
  Buffer<Face> uv_faces;
  Buffer<int32_t> face_textures;
  Buffer<CanvasTexture> textures;
  /// Linear RGB, and in w the total weight of the samples that read it.
  Buffer<Vec4f> colors;
  /// Four for each color, and then the loss.
  FixedSums sums;
};

/// The weighted squared error of the samples. With `weighing` it sums their colors and weights instead.
struct CompareSamples {
  static constexpr int samples_per_thread = 4;

  Span<const Face> faces;
  Span<const Vec2f> uvs;
  Span<const Face> uv_faces;
  Span<const int32_t> face_textures;
  Span<const CanvasTexture> textures;
  Span<const Vec4f> colors;
  FixedAdder sums;
  Span<const SurfaceSample> samples;
  Span<const Vec4f> targets;
  bool weighing;

  /// Calls `visit(index, weight)` for each color that the renderer mixes at the sample.
  template <class Visit>
  PENUMBRA_HD void for_each_tap(const SurfaceSample& sample, const Visit& visit) const {
    if (const int32_t texture = face_textures[sample.face]; texture >= 0) {
      for_each_texture_tap(textures[texture], sample.mix(uvs, uv_faces[sample.face]), visit);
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
      Vec3f residual = target.xyz();
      if (!weighing) {
        for_each_tap(sample,
                     [&](int64_t tap, float weight) { residual = scale_add(-weight, colors[tap].xyz(), residual); });
        loss += target.w * squared_length(residual);
      }
      const Vec4f weighted_residual = Vec4f{residual.x, residual.y, residual.z, weighing ? 1.0F : 0.0F} * target.w;
      for_each_tap(sample, [&](int64_t tap, float weight) { sums.add(tap, weighted_residual * weight); });
    }
    sums.add_contended(4 * colors.size(), loss);
  }
};

struct AddColorLoss {
  FixedAdder sums;
  int64_t cell;
  double factor;
  Clock* clock;

  PENUMBRA_HD void operator()(int64_t /*index*/) const { clock->loss += static_cast<float>(sums.take(cell) * factor); }
};

class ColorTerm : public Term {
 public:
  ColorTerm(Device device, const Palette& palette, Span<const SurfaceSample> samples, Span<const Vec4f> targets,
            double spacing)
      : device_(std::move(device)), palette_(palette), samples_(samples), targets_(targets), spacing_(spacing) {}

  void compare(Span<const Vec4f> texels, FixedAdder sums, bool weighing) const {
    for_each(device_, "compare samples", divide_up<int64_t>(samples_.size(), CompareSamples::samples_per_thread),
             CompareSamples{palette_.faces, palette_.uvs, palette_.uv_faces, palette_.face_textures, palette_.textures,
                            texels, sums, samples_, targets_, weighing});
  }

  void add_gradient(const Step& step) const override {
    compare(step.state.texels, step.gradients.texels, false);
    for_each(device_, "add colour loss", 1,
             AddColorLoss{step.gradients.texels, 4 * step.state.texels.size(), square(spacing_), step.clock});
  }

 private:
  Device device_;
  const Palette& palette_;
  Span<const SurfaceSample> samples_;
  Span<const Vec4f> targets_;
  double spacing_;
};

/// A Jacobi step. A color's total weight bounds its row of the Hessian, so dividing by that cannot overshoot.
struct StepColors {
  Span<Vec4f> colors;
  FixedAdder sums;
  float rate;

  PENUMBRA_HD void operator()(int64_t index) const {
    Vec4f color = colors[index];
    if (!(color.w > 0)) return;
    for (int k = 0; k < 3; ++k)
      color[k] = clamp(color[k] + rate * static_cast<float>(sums.take(4 * index + k)) / color.w, 0.0F, 1.0F);
    colors[index] = color;
  }
};

struct Premultiply {
  Span<Vec4f> colors;

  PENUMBRA_HD void operator()(int64_t index) const {
    const Vec4f color = colors[index];
    colors[index] = Vec4f{color.x, color.y, color.z, 1} * color.w;
  }
};

struct ToBytes {
  Span<const Vec4f> colors;
  bool is_data;
  Span<Rgba8> bytes;

  PENUMBRA_HD void operator()(int64_t index) const {
    const Vec3f color = colors[index].xyz();
    bytes[index] =
        is_data ? Rgba8{to_byte(color.x), to_byte(color.y), to_byte(color.z), UINT8_MAX} : to_srgb_bytes(color, 1);
  }
};

/// Starts as the weighted mean of the samples around each color. The steps take out the blur of that.
class Colors : public Schedule, public Unknown {
 public:
  Colors(Device device, const Canvas& canvas, const Palette& palette, std::optional<int> steps)
      : device_(std::move(device)),
        steps_(min(steps.value_or(most_steps), most_steps)),
        canvas_(canvas),
        palette_(palette) {}

  /// Turns the palette's sums of colors into means, and fills in those that no sample reads: vertices that no face
  /// uses, and texels between the charts.
  void take_means() const {
    constexpr float no_weight = 1e-6F;
    const Span<Vec4f> colors = palette_.colors;
    const int64_t vertices = canvas_.textures.empty() ? canvas_.size : canvas_.textures[0].first;
    fill_gaps(device_, {{static_cast<int>(vertices), 1, 1}, colors.subspan(0, vertices)}, no_weight);
    for (const CanvasTexture& texture : canvas_.textures)
      fill_gaps(device_, {{texture.width, texture.height, 1}, colors.subspan(texture.first, texture.size())},
                no_weight);
  }

  [[nodiscard]] std::string name() const override { return "colour"; }
  [[nodiscard]] int steps() const override { return steps_; }

  std::optional<Phase> next_phase() override { return Phase{.steps = steps_}; }

  void join(Phase& phase) override {
    phase.state.texels = palette_.colors;
    phase.gradients.texels = palette_.sums.adder();
  }

  void step(const Clock* /*clock*/) const override {
    // Anything under 2 converges.
    constexpr float rate = 1.6F;
    for_each(device_, "step colours", palette_.colors.size(), StepColors{palette_.colors, palette_.sums.adder(), rate});
  }

  /// The texels between the charts follow those at their edges once more.
  void finish() const {
    for_each(device_, "premultiply", palette_.colors.size(), Premultiply{palette_.colors});
    take_means();
  }

 private:
  /// More steps would mostly sharpen noise.
  static constexpr int most_steps = 8;

  Device device_;
  int steps_;
  const Canvas& canvas_;
  const Palette& palette_;
};

}  // namespace

ColorVolume::ColorVolume(const Device& device, MeshView<float> mesh, Span<const SurfaceSample> samples, double spacing,
                         Span<const Vec4f> colors) {
  constexpr double samples_per_side = 3;
  // A cell with less than this many good samples leans on its surroundings.
  constexpr float faint = 1;
  const auto side = static_cast<int>(clamp(2 * working_radius / (samples_per_side * spacing), 32.0, 96.0));
  cells = zeros<Vec4f>(device, int64_t{side} * side * side);
  grid = {{side, side, side}, cells};
  const FixedSums sums(device, 4 * cells.size(), 4);
  for_each(device, "splat seen", samples.size(), SplatSeen{{mesh, samples, grid}, colors, sums.adder()});
  sums.flush(device, cells.span().as<float>());
  fill_gaps(device, grid, faint);
}

void fill_unseen(const Device& device, MeshView<float> mesh, Span<const SurfaceSample> samples, double spacing,
                 Span<Vec4f> colors) {
  const ColorVolume volume(device, mesh, samples, spacing, colors);
  for_each(device, "blend fill", samples.size(), BlendFill{{mesh, samples, volume.grid}, colors});
}

std::vector<Rgba8> fit_colors(const Device& device, const Mesh& mesh, Span<const Face> faces, const Canvas& canvas,
                              Span<const SurfaceSample> samples, Span<const Vec4f> colors,
                              const ColorFitOptions& options, const Monitor& monitor, FitLog& log) {
  // Leaves room for every sample in one sum.
  constexpr float large_term = 256;
  const Palette palette{faces,
                        upload(device, mesh.uvs),
                        upload(device, mesh.uv_faces),
                        upload(device, canvas.face_textures),
                        upload(device, canvas.textures),
                        zeros<Vec4f>(device, canvas.size),
                        FixedSums(device, 4 * canvas.size + 1, large_term)};
  auto term = std::make_unique<ColorTerm>(device, palette, samples, colors, canvas.spacing);
  term->compare(palette.colors, palette.sums.adder(), true);
  palette.sums.flush(device, palette.colors.span().as<float>());
  Colors unknown(device, canvas, palette, options.steps);
  unknown.take_means();

  Objective objective;
  objective.terms.push_back(std::move(term));
  descend(device, objective, unknown, {&unknown}, monitor, log);
  unknown.finish();

  const Buffer<Rgba8> bytes(device, canvas.size);
  for_each(device, "colours to bytes", canvas.size, ToBytes{palette.colors, options.is_data, bytes});
  return download(device, bytes);
}

}  // namespace penumbra::internal
