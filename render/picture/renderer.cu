#include "render/picture/renderer.h"

#include "compute/kernel/atomic.h"
#include "compute/kernel/for_each.cuh"
#include "compute/runtime/arguments.h"
#include "geometry/camera/lens.h"
#include "render/physical/develop.h"

namespace penumbra::internal {
namespace {

/// At about 90 bytes a pixel this is under 400 MiB, and enough work to fill a GPU.
constexpr int64_t pixels_at_once = int64_t{1} << 22;
/// Bounds the scratch memory that a rasterizer keeps for each face of each view.
constexpr int64_t faces_at_once = int64_t{1} << 24;
constexpr int64_t views_at_once = 256;
constexpr int64_t objects_at_once = int64_t{1} << 17;

Vec4f premultiplied_linear(Vec4f srgb) {
  const Vec3f color = srgb_to_linear(srgb.xyz()) * srgb.w;
  return {color.x, color.y, color.z, srgb.w};
}

/// Turns what a painter left into the pixels of a Picture.
struct WriteLayers {
  PaintJob job;
  Shader shader;
  Layers layers;
  Vec4f background;
  Rgba8 background_bytes;
  double depth_unit;
  Span<Rgba8> color, albedo;
  Span<float> depth;
  Span<Vec3<uint8_t>> normal, camera_normal;
  Span<int32_t> face;
  Span<uint16_t> object;
  Span<Vec2f> uv;
  Span<Vec4f> linear;
  Span<uint32_t> is_covered;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    const int64_t pixel = job.fragments.extent.index(view, y, x);
    const Fragment<float> fragment = job.fragments[pixel];
    if (job.mask[pixel] != 0) atomic_max_contended(&is_covered[view], 1U);
    if (layers.color) color[pixel] = over_background(job.color[pixel]);
    if (layers.linear) linear[pixel] = scale_add(1 - job.color[pixel].w, background, job.color[pixel]);
    if (layers.depth) depth[pixel] = static_cast<float>(fragment.depth * depth_unit);
    if (layers.face) face[pixel] = fragment.face;
    if (layers.object) object[pixel] = fragment.face < 0 ? 0 : shader.object_of(fragment.face) + 1;
    if (layers.normal) normal[pixel] = {};
    if (layers.camera_normal) camera_normal[pixel] = {};
    if (layers.uv) uv[pixel] = {};
    if (layers.albedo) albedo[pixel] = {};
    if (fragment.face >= 0 && (layers.normal || layers.camera_normal || layers.uv || layers.albedo))
      describe(view, pixel, shader.seen(view, fragment.face), fragment.weights());
  }

  PENUMBRA_HD void describe(int view, int64_t pixel, const SeenFace& seen, const Vec3f& barycentric) const {
    const Paint& paint = seen.model.paint;
    if (layers.normal) normal[pixel] = normal_bytes(seen.normal(barycentric));
    if (layers.camera_normal) camera_normal[pixel] = normal_bytes(shader.rotations[view] * seen.normal(barycentric));
    if (layers.uv && paint.has_uvs(seen.face)) uv[pixel] = mix(paint.uvs, paint.uv_faces[seen.face], barycentric);
    if (layers.albedo) albedo[pixel] = to_srgb_bytes(seen.albedo(barycentric), 1);
  }

  [[nodiscard]] PENUMBRA_HD Rgba8 over_background(Vec4f front) const {
    if (front.w == 0) return background_bytes;
    const Vec4f mixed = scale_add(1 - front.w, background, front);
    return to_srgb_bytes(mixed.xyz() / mixed.w, mixed.w);
  }

  PENUMBRA_HD static Vec3<uint8_t> normal_bytes(const Vec3f& direction) {
    const Vec3f mapped = (direction + Vec3f{1, 1, 1}) * 0.5F;
    return {to_byte(mapped.x), to_byte(mapped.y), to_byte(mapped.z)};
  }
};

}  // namespace

Renderer::Renderer(const Device& device, const Mesh& mesh, const Look& look, std::unique_ptr<Painter> painter)
    : Renderer(device, {&mesh, 1}, {0}, look, std::move(painter)) {}

Renderer::Renderer(const Device& device, const Assembly& assembly, const Look& look, std::unique_ptr<Painter> painter)
    : Renderer(device, assembly.meshes, assembly.mesh_of, look, std::move(painter)) {}

Renderer::Renderer(const Device& device, std::span<const Mesh> meshes, std::vector<int32_t> mesh_of, const Look& look,
                   std::unique_ptr<Painter> painter)
    : device_(device), assembly_(device, meshes, std::move(mesh_of), look), look_(look), painter_(std::move(painter)) {
  if (LitAssembly::is_needed(assembly_, look)) lit_ = std::make_unique<LitAssembly>(device, assembly_, meshes, look);
}

Renderer::Renderer(Renderer&&) noexcept = default;
Renderer::~Renderer() = default;

template <class Pictures, class Visit>
void Renderer::for_each_layer(const Layers& layers, Pictures& picture, const Visit& visit) {
  visit(layers.color, color_, picture.color, 4);
  visit(layers.mask, mask_, picture.mask, 1);
  visit(layers.depth, depth_, picture.depth, 1);
  visit(layers.normal, normal_, picture.normal, 3);
  visit(layers.face, face_, picture.face, 1);
  visit(layers.object, object_, picture.object, 1);
  visit(layers.uv, uv_, picture.uv, 2);
  visit(layers.albedo, albedo_, picture.albedo, 4);
  visit(layers.camera_normal, camera_normal_, picture.camera_normal, 3);
  visit(layers.linear, linear_, picture.linear, 4);
}

std::vector<Arrangement> Renderer::next_group(std::span<const Camera> cameras, size_t first,
                                              const Arranger& arrange) const {
  const Camera& leader = cameras[first];
  const int64_t most = min(views_at_once, min(pixels_at_once / (int64_t{leader.width} * leader.height),
                                              objects_at_once / std::ssize(assembly_.mesh_of)));
  std::vector<Arrangement> group;
  int64_t faces = 0;
  for (size_t view = first; view < cameras.size(); ++view) {
    Arrangement arrangement = arrange(view);
    for (const Posed& posed : arrangement)
      faces += assembly_.first_faces[posed.object + 1] - assembly_.first_faces[posed.object];
    const Camera& camera = cameras[view];
    const bool joins = std::ssize(group) < most && faces <= faces_at_once && camera.width == leader.width &&
                       camera.height == leader.height && has_distortion(camera) == has_distortion(leader);
    if (!joins && !group.empty()) break;
    group.push_back(std::move(arrangement));
  }
  return group;
}

void Renderer::for_each_band(std::span<const Camera> cameras, const Arranger& arrange, const Layers& layers,
                             const std::function<void(const Band&)>& take) {
  const DevicePictures none;
  for (size_t first = 0; first < cameras.size();) {
    const std::vector<Arrangement> group = next_group(cameras, first, arrange);
    const int width = cameras[first].width;
    const int height = cameras[first].height;
    const auto band_rows = static_cast<int>(clamp<int64_t>(pixels_at_once / width, 1, height));
    // Only a group of one view has more than one band.
    for (int top = 0; top < height; top += band_rows) {
      const int rows = min(band_rows, height - top);
      const int64_t pixels = int64_t{rows} * width;
      std::vector<Camera> bands;
      for (const Camera& camera : cameras.subspan(first, group.size()))
        bands.push_back(cropped(in_frame(camera, assembly_.world), 0, top, width, rows));
      for_each_layer(layers, none, [&](bool wanted, auto& buffer, const auto& /*image*/, int /*channels*/) {
        if (wanted) grow(device_, buffer, pixels * std::ssize(group));
      });
      take({first, top, rows, paint(Staging(device_, assembly_, bands, group), top, height, layers)});
    }
    first += group.size();
  }
}

void Renderer::draw(std::span<const Camera> cameras, const Arranger& arrange, const Layers& layers,
                    const PictureReceiver& receive) {
  Picture picture;
  for_each_band(cameras, arrange, layers, [&](const Band& band) {
    const int width = cameras[band.first_view].width;
    const int height = cameras[band.first_view].height;
    const int64_t pixels = int64_t{band.rows} * width;
    const std::vector<uint32_t> is_covered = download(device_, band.is_covered);
    for (size_t view = 0; view < is_covered.size(); ++view) {
      for_each_layer(
          layers, picture,
          [&]<class From, class To>(bool wanted, const Buffer<From>& buffer, Image<To>& image, int channels) {
            if (!wanted || image.width != width || image.height != height) image = {};
            if (!wanted) return;
            if (image.empty()) image = Image<To>(width, height, channels);
            device_.copy_to_host(&image(band.top, 0), buffer.data() + view * pixels, pixels * sizeof(From));
          });
      picture.blank = (band.top == 0 || picture.blank) && is_covered[view] == 0;
      if (band.top + band.rows == height) receive(band.first_view + view, picture);
    }
  });
}

Layers layers_of(const DevicePictures& pictures) {
  const auto& [color, mask, depth, normal, face, object, uv, albedo, camera_normal, linear] = pictures;
  return {!color.empty(),  !mask.empty(), !depth.empty(),  !normal.empty(),        !face.empty(),
          !object.empty(), !uv.empty(),   !albedo.empty(), !camera_normal.empty(), !linear.empty()};
}

void Renderer::draw_into(std::span<const Camera> cameras, const DevicePictures& pictures) {
  if (cameras.empty()) return;
  const Extent extent{static_cast<int>(cameras.size()), cameras.front().height, cameras.front().width};
  for (const Camera& camera : cameras)
    require(camera.width == extent.width && camera.height == extent.height, "cameras", "must have one size");
  const Layers layers = layers_of(pictures);
  for_each_layer(layers, pictures, [&](bool /*wanted*/, const auto& /*buffer*/, const auto& out, int /*channels*/) {
    require_size_or_none("pictures", out.size(), extent.pixels());
  });
  for_each_band(
      cameras, [](size_t /*view*/) { return Arrangement(1); }, layers,
      [&](const Band& band) {
        const int64_t first = extent.index(static_cast<int>(band.first_view), band.top, 0);
        const int64_t pixels = band.is_covered.size() * band.rows * extent.width;
        for_each_layer(layers, pictures, [&](bool wanted, const auto& buffer, const auto& out, int /*channels*/) {
          if (wanted) copy(device_, buffer.span().subspan(0, pixels), out.subspan(first, pixels));
        });
      });
}

void Renderer::draw(std::span<const Camera> cameras, Layers layers, const PictureReceiver& receive) {
  draw(cameras, [](size_t /*view*/) { return Arrangement(1); }, layers, receive);
}

Picture Renderer::draw(const Camera& camera, Layers layers) {
  Picture result;
  draw({&camera, 1}, layers, [&](size_t, Picture& picture) { result = std::move(picture); });
  return result;
}

Buffer<uint32_t> Renderer::paint(const Staging& staging, int top, int height, const Layers& layers) {
  const std::span<const Camera> cameras = staging.cameras();
  const Extent extent{static_cast<int>(cameras.size()), cameras.front().height, cameras.front().width};
  grow(device_, fragments_, extent.pixels());
  grow(device_, mask_, extent.pixels());
  const bool has_color = layers.color || layers.linear;
  if (has_color) grow(device_, linear_color_, extent.pixels());
  const auto lit = has_color && lit_ ? std::make_unique<LitStaging>(device_, *lit_, staging, top, height) : nullptr;
  const Vec4f background = premultiplied_linear(look_.background.value_or(Vec4f{}));
  const PaintJob job{.staging = &staging,
                     .shorter_side = min(extent.width, height),
                     .fragments = fragments_.images(extent),
                     .mask = mask_.images(extent),
                     .color = has_color ? linear_color_.images(extent) : Images<Vec4f>(),
                     .background_alpha = background.w,
                     .lit = lit && lit_->is_physical() ? lit.get() : nullptr};
  painter_->paint(device_, job);
  if (lit) develop(device_, *lit, job.color);
  Buffer<uint32_t> is_covered = zeros<uint32_t>(device_, extent.views);
  const Rgba8 background_bytes =
      background.w > 0 ? to_srgb_bytes(background.xyz() / background.w, background.w) : Rgba8{};
  for_each_pixel(device_, "write layers", extent,
                 WriteLayers{job, staging.shader(), layers, background, background_bytes, assembly_.world.scale, color_,
                             albedo_, depth_, normal_, camera_normal_, face_, object_, uv_, linear_, is_covered});
  return is_covered;
}

}  // namespace penumbra::internal
