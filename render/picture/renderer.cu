#include "render/picture/renderer.h"

#include "compute/kernel/atomic.h"
#include "compute/kernel/for_each.cuh"
#include "geometry/camera/lens.h"

namespace penumbra::internal {
namespace {

/// At about 90 bytes a pixel this is under 400 MiB, and enough work to fill a GPU.
constexpr int64_t pixels_at_once = int64_t{1} << 22;
/// Bounds the scratch memory that a rasterizer keeps for each face of each view.
constexpr int64_t faces_at_once = int64_t{1} << 24;
constexpr int64_t views_at_once = 256;

/// Floats are finest near zero, so the frame's centre is the point of the mesh's box that is nearest the world's
/// origin. A power of two for a scale rounds nothing.
Frame working_frame(const Mesh& mesh) {
  const Box box = bounds(mesh);
  if (box.empty()) return {};
  const Vec3d sides = box.high - box.low;
  const double longest = max(sides.x, max(sides.y, sides.z));
  return {min(max(Vec3d{}, box.low), box.high), longest > 0 ? std::ldexp(1.0, std::ilogb(longest)) : 1};
}

Vec4f premultiplied_linear(Vec4f srgb) {
  const Vec3f color = srgb_to_linear(srgb.xyz()) * srgb.w;
  return {color.x, color.y, color.z, srgb.w};
}

/// How many cameras from the first can be drawn together.
size_t group_size(std::span<const Camera> cameras, int64_t faces) {
  const Camera& first = cameras.front();
  const int64_t most = min(views_at_once, min(pixels_at_once / (int64_t{first.width} * first.height),
                                              faces_at_once / max<int64_t>(faces, 1)));
  size_t count = 1;
  while (count < min<size_t>(most, cameras.size()) && cameras[count].width == first.width &&
         cameras[count].height == first.height && has_distortion(cameras[count]) == has_distortion(first)) {
    ++count;
  }
  return count;
}

template <class T>
void shape(Image<T>& image, bool wanted, const Camera& camera, int channels = 1) {
  if (!wanted) {
    image = {};
  } else if (image.empty() || image.width != camera.width || image.height != camera.height) {
    image = {};
    image = Image<T>(camera.width, camera.height, channels);
  }
}

void shape(Picture& picture, Layers layers, const Camera& camera) {
  shape(picture.color, layers.color, camera, 4);
  shape(picture.mask, layers.mask, camera);
  shape(picture.depth, layers.depth, camera);
  shape(picture.normal, layers.normal, camera, 3);
  shape(picture.face, layers.face, camera);
  picture.blank = true;
}

/// Turns what a painter left into the pixels of a Picture.
struct Develop {
  PaintJob job;
  Layers layers;
  Vec4f background;
  Rgba8 background_bytes;
  double depth_unit;
  Span<Rgba8> color;
  Span<float> depth;
  Span<Vec3<uint8_t>> normal;
  Span<int32_t> face;
  Span<uint32_t> saw_something;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    const int64_t pixel = job.fragments.extent.index(view, y, x);
    const Fragment<float> fragment = job.fragments[pixel];
    if (job.mask[pixel] != 0) atomic_max_contended(&saw_something[view], 1U);
    if (layers.color) color[pixel] = over_background(job.color[pixel]);
    if (layers.depth) depth[pixel] = static_cast<float>(fragment.depth * depth_unit);
    if (layers.face) face[pixel] = fragment.face;
    if (layers.normal) normal[pixel] = normal_bytes(view, fragment);
  }

  [[nodiscard]] PENUMBRA_HD Rgba8 over_background(Vec4f front) const {
    if (front.w == 0) return background_bytes;
    const Vec4f mixed = scale_add(1 - front.w, background, front);
    return to_srgb_bytes(mixed.xyz() / mixed.w, mixed.w);
  }

  [[nodiscard]] PENUMBRA_HD Vec3<uint8_t> normal_bytes(int view, const Fragment<float>& fragment) const {
    if (fragment.face < 0) return {};
    const Vec3f mapped = (job.shader.normal(view, fragment.face, fragment.weights()) + Vec3f{1, 1, 1}) * 0.5F;
    return {to_byte(mapped.x), to_byte(mapped.y), to_byte(mapped.z)};
  }
};

}  // namespace

Renderer::Renderer(const Device& device, const Mesh& mesh, const Look& look, std::unique_ptr<Painter> painter)
    : device_(device),
      frame_(working_frame(mesh)),
      mesh_(device, mesh, frame_, look),
      background_(premultiplied_linear(look.background.value_or(Vec4f{}))),
      painter_(std::move(painter)) {}

void Renderer::draw(std::span<const Camera> cameras, Layers layers,
                    const std::function<void(size_t, Picture&)>& receive) {
  Picture picture;
  for (size_t first = 0; first < cameras.size();) {
    const std::span<const Camera> group =
        cameras.subspan(first, group_size(cameras.subspan(first), mesh_.mesh().faces.size()));
    const int width = group.front().width;
    const int height = group.front().height;
    const auto band_rows = static_cast<int>(clamp<int64_t>(pixels_at_once / width, 1, height));
    // Only a group of one view has more than one band.
    for (int top = 0; top < height; top += band_rows) {
      const int rows = min(band_rows, height - top);
      std::vector<Camera> bands;
      for (const Camera& camera : group) bands.push_back(cropped(in_frame(camera, frame_), 0, top, width, rows));
      const std::vector<uint32_t> saw_something = paint(bands, min(width, height), layers);
      const int64_t pixels = int64_t{rows} * width;
      for (size_t view = 0; view < group.size(); ++view) {
        if (top == 0) shape(picture, layers, group[view]);
        fetch(static_cast<int64_t>(view) * pixels, pixels, picture, int64_t{top} * width);
        picture.blank = picture.blank && saw_something[view] == 0;
        if (top + rows == height) receive(first + view, picture);
      }
    }
    first += group.size();
  }
}

Picture Renderer::draw(const Camera& camera, Layers layers) {
  Picture result;
  draw({&camera, 1}, layers, [&](size_t, Picture& picture) { result = std::move(picture); });
  return result;
}

void Renderer::reserve(int64_t pixels, Layers layers) {
  grow(device_, fragments_, pixels);
  grow(device_, mask_, pixels);
  if (layers.color) grow(device_, linear_color_, pixels);
  if (layers.color) grow(device_, color_, pixels);
  if (layers.depth) grow(device_, depth_, pixels);
  if (layers.normal) grow(device_, normal_, pixels);
  if (layers.face) grow(device_, face_, pixels);
}

std::vector<uint32_t> Renderer::paint(std::span<const Camera> cameras, int shorter_side, Layers layers) {
  const Extent extent{static_cast<int>(cameras.size()), cameras.front().height, cameras.front().width};
  reserve(extent.pixels(), layers);
  std::vector<Viewpoint> host_viewpoints(cameras.size());
  std::ranges::transform(cameras, host_viewpoints.begin(), viewpoint_of);
  const Buffer<Viewpoint> viewpoints = upload(device_, host_viewpoints);
  const PaintJob job{.cameras = cameras,
                     .shorter_side = shorter_side,
                     .shader = mesh_.shader(viewpoints),
                     .fragments = fragments_.images(extent),
                     .mask = mask_.images(extent),
                     .color = layers.color ? linear_color_.images(extent) : Images<Vec4f>(),
                     .background_alpha = background_.w};
  painter_->paint(device_, job);
  const Buffer<uint32_t> saw_something = zeros<uint32_t>(device_, extent.views);
  const Rgba8 background_bytes =
      background_.w > 0 ? to_srgb_bytes(background_.xyz() / background_.w, background_.w) : Rgba8{};
  for_each_pixel(
      device_, "develop pictures", extent,
      Develop{job, layers, background_, background_bytes, frame_.scale, color_, depth_, normal_, face_, saw_something});
  return download(device_, saw_something);
}

void Renderer::fetch(int64_t first, int64_t count, Picture& picture, int64_t place) const {
  const auto copy_out = [&]<class T>(const Buffer<T>& from, auto& to) {
    if (!to.empty())
      device_.copy_to_host(to.values.data() + place * to.channels, from.data() + first, count * sizeof(T));
  };
  copy_out(color_, picture.color);
  copy_out(mask_, picture.mask);
  copy_out(depth_, picture.depth);
  copy_out(normal_, picture.normal);
  copy_out(face_, picture.face);
}

}  // namespace penumbra::internal
