#include "jobs/segment_job.h"

#include "compute/runtime/arguments.h"
#include "compute/runtime/parallel.h"
#include "geometry/camera/check_camera.h"
#include "io/scene/view_images.h"
#include "jobs/scene_segmenter.h"

namespace penumbra::internal {

Image<Mark> marks_for(const NamedImage& photo, const NamedImage& hints, const SegmentOptions& options,
                      Warnings& warnings) {
  for (const auto& [image, name] : {photo, hints})
    require(image.empty() || (image.channels == 4 && image.values.size() == size_t{4} * image.width * image.height),
            name.c_str(), "must be RGBA");
  require(!photo.image.empty(), photo.name.c_str(), "is empty");
  const int width = photo.image.width, height = photo.image.height;
  Image<Mark> marks(width, height);
  mark_transparent(photo.image, marks);
  if (const std::optional<Vec4i>& corners = options.box) {
    const PixelBox box{corners->x, corners->y, corners->z, corners->w}, inside = box.clipped(width, height);
    const auto about_box = [](std::string text) { return Notice{.text = std::move(text), .argument = "options.box"}; };
    if (inside.empty()) {
      throw Error(
          about_box(fmt::format("lies outside the photo {}, which is {}x{}; give it in pixels from the top left",
                                photo.name, width, height)));
    }
    if (inside != box)
      warnings.push_back(
          about_box(fmt::format("reaches outside the {}x{} photo; the part inside is used", width, height)));
    mark_box(inside, marks);
  }
  if (hints.image.empty()) return marks;
  if (hints.image.width != width || hints.image.height != height) {
    throw Error(fmt::format("{}: the hints are {}x{} but the photo is {}x{}; paint on a copy of the photo", hints.name,
                            hints.image.width, hints.image.height, width, height));
  }
  if (!mark_hints(hints.image, photo.image, marks))
    throw Error(hints.name + ": no strokes were found; paint the object bright green and the background bright red");
  return marks;
}

void check_segment_options(const SegmentOptions& options) {
  require(options.superpixels >= 1 && options.superpixels <= most_superpixels, "options.superpixels",
          "must be from 1 to 50,000");
  require(!options.box || (options.box->x < options.box->z && options.box->y < options.box->w), "options.box",
          "takes X0,Y0,X1,Y1: two corners, with X0 < X1 and Y0 < Y1");
}

}  // namespace penumbra::internal

namespace penumbra {

using namespace internal;

namespace {
constexpr const char* nothing_found =
    "nothing to cut out: no object stands out from the background; give a box or hints";
}

Image8 segment(const Device& device, const Image8& photo, Warnings& warnings, const SegmentOptions& options,
               const Image8& hints) {
  check_segment_options(options);
  Image8 mask =
      segment_photo(device, photo, marks_for({photo, "photo"}, {hints, "hints"}, options, warnings), options).mask;
  if (mask.empty()) throw Error(nothing_found);
  return mask;
}

std::vector<Image8> segment(const Device& device, const Scene& scene, const std::vector<ViewImages>& images,
                            Warnings& warnings, const SegmentOptions& options, const std::vector<Image8>& hints) {
  check_segment_options(options);
  check_cameras(scene, "scene");
  const auto views = std::ssize(scene.views);
  require(views > 0, "scene.views", "is empty");
  require_size("images", std::ssize(images), views);
  if (!hints.empty()) require_size("hints", std::ssize(hints), views);
  std::vector<Camera> cameras(views);
  std::ranges::transform(scene.views, cameras.begin(), &View::camera);
  const auto marks = [&, none = Image8()](int64_t view, Warnings& own) {
    const auto fits = [&](const Image8& image, int channels) {
      return image.width == cameras[view].width && image.height == cameras[view].height &&
             image.values.size() == size_t{1} * channels * image.width * image.height;
    };
    const std::string name = fmt::format("images[{}]", view);
    require(fits(images[view].image, 4), name.c_str(), "needs an RGBA photo of its camera's size");
    require(images[view].ignore.empty() || fits(images[view].ignore, 1), name.c_str(), "has `ignore` of another size");
    return marks_for({images[view].image, name}, {hints.empty() ? none : hints[view], fmt::format("hints[{}]", view)},
                     options, own);
  };

  SceneSegmenter segmenter(cameras, options);
  std::vector<Warnings> by_view(views);
  parallel_for(device.threads(), views,
               [&](int64_t view) { segmenter.add(static_cast<int>(view), images[view], marks(view, by_view[view])); });
  std::ranges::move(merge_view_warnings(by_view), std::back_inserter(warnings));
  if (!segmenter.solve(device, warnings)) throw Error(nothing_found);
  std::vector<Image8> masks(views);
  parallel_for(device.threads(), views, [&](int64_t view) {
    masks[view] = segmenter.finish(static_cast<int>(view), images[view].image, marks(view, by_view[view])).mask;
  });
  return masks;
}

}  // namespace penumbra
