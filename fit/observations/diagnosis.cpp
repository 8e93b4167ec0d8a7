#include "fit/observations/diagnosis.h"

#include <functional>

#include "compute/runtime/parallel.h"
#include "geometry/camera/calibration.h"
#include "penumbra/cause.h"

namespace penumbra::internal {
namespace {

/// Under this, masks do not agree.
constexpr double least_agreement = 0.85;

/// Evenly spread, and enough to expose a mistake that all views share.
std::vector<SeenView> sample_of(const std::vector<SeenView>& views) {
  const size_t count = std::min<size_t>(views.size(), 16);
  std::vector<SeenView> sample(count);
  for (size_t i = 0; i < count; ++i) sample[i] = views[i * views.size() / count];
  return sample;
}

/// A view, ready to be asked about points.
class Witness {
 public:
  Witness(const SeenView& view, const PixelBox& box)
      : images_(view.images), rows_(projection<double>(*view.camera)), box_(box) {}

  /// A point off the image can be the object's only past a side that the mask touches.
  [[nodiscard]] bool allows(const Vec3d& point) const {
    const Vec4d at = to_clip(rows_, point);
    const double x = std::rint(at.x / at.w);
    const double y = std::rint(at.y / at.w);
    if (!(at.z > 0) || !std::isfinite(x + y)) return false;
    const int column = static_cast<int>(clamp<double>(x, 0, rows_.width - 1));
    const int row = static_cast<int>(clamp<double>(y, 0, rows_.height - 1));
    if (is_ignored(*images_, row, column)) return true;
    if (column == x && row == y) return is_object(*images_, row, column);
    return (x >= 0 || box_.left == 0) && (x < rows_.width || box_.right == rows_.width) && (y >= 0 || box_.top == 0) &&
           (y < rows_.height || box_.bottom == rows_.height);
  }

  /// Some of the mask's pixels, spread evenly by the R2 sequence.
  [[nodiscard]] std::vector<Vec2d> object_pixels() const {
    constexpr size_t wanted = 64;
    constexpr int most_tries = 4096;
    constexpr Vec2d stride{0.7548776662466927, 0.5698402909980532};
    std::vector<Vec2d> pixels;
    for (int k = 1; k <= most_tries && pixels.size() < wanted; ++k) {
      const int x = box_.left + static_cast<int>(std::fmod(k * stride.x, 1) * box_.width());
      const int y = box_.top + static_cast<int>(std::fmod(k * stride.y, 1) * box_.height());
      if (is_object(*images_, y, x)) pixels.push_back(cast<double>(Vec2i{x, y}));
    }
    return pixels;
  }

 private:
  const ViewImages* images_;
  Projection<double> rows_;
  PixelBox box_;
};

bool is_explained(const Ray& ray, const Frame& region, const std::vector<Witness>& witnesses) {
  constexpr int steps = 128;
  // One view in ten may have a hole or a shadow there.
  const size_t most_objections = witnesses.size() / 10;
  const double middle = dot(region.centre - ray.origin, ray.direction);
  for (int step = 0; step < steps; ++step) {
    const double offset = ((step + 0.5) * 2 / steps - 1) * working_radius * region.scale;
    const Vec3d point = ray.origin + ray.direction * (middle + offset);
    size_t objections = 0;
    for (size_t k = 0; k < witnesses.size() && objections <= most_objections; ++k) {
      if (!witnesses[k].allows(point)) ++objections;
    }
    if (objections <= most_objections) return true;
  }
  return false;
}

struct Mistake {
  /// The likely cause, and the remedy.
  std::string advice;
  std::function<Camera(Camera)> undo;
};

/// The camera whose image is this one's mirrored along x (0) or y (1).
Camera mirrored(Camera camera, int axis) {
  camera.rotation[axis] = -camera.rotation[axis];
  camera.translation[axis] = -camera.translation[axis];
  camera.intrinsics[0].y = -camera.intrinsics[0].y;
  camera.intrinsics[axis].z = 2 * image_centre(camera)[axis] - camera.intrinsics[axis].z;
  return camera;
}

Mistake resized_by(double factor) {
  return {"the images were resized after calibration, by about " + std::to_string(factor).substr(0, 5) +
              "; scale the first two rows of K, or of P, by that factor",
          [factor](Camera camera) {
            camera.intrinsics = scaled(camera, factor).intrinsics;
            return camera;
          }};
}

/// The more common first, since a symmetric object or rig may agree under several.
std::vector<Mistake> usual_mistakes(const Camera& first) {
  const auto negated = [](Camera camera) {
    for (Vec3d& row : camera.rotation.rows) row = -row;
    camera.translation = -camera.translation;
    return camera;
  };
  const auto position_as_translation = [](Camera camera) {
    camera.translation = -(camera.rotation * camera.translation);
    return camera;
  };
  const auto transposed_rotation = [](Camera camera) {
    camera.rotation = transposed(camera.rotation);
    return camera;
  };
  std::vector<Mistake> mistakes{
      {"the poses are camera-to-world; invert them, since R and t must take world to camera", with_inverse_pose},
      {"the cameras have OpenGL axes (y up, looking along -z); negate the last two rows of R and t",
       with_opengl_axes_swapped},
      {"the poses are camera-to-world with OpenGL axes; invert them and negate the last two rows of R and t",
       [](const Camera& camera) { return with_opengl_axes_swapped(with_inverse_pose(camera)); }},
      {"the poses are inverted and their OpenGL axes swapped in error, as when world-to-camera poses are put in a "
       "transforms.json; it needs camera-to-world",
       [](const Camera& camera) {
         return with_opengl_axes_swapped(with_inverse_pose(with_opengl_axes_swapped(camera)));
       }},
      {"t is the camera's position; replace it by -R t", position_as_translation},
      {"R is transposed; give it by rows", transposed_rotation},
      {"the images are upside down, or the cameras' y is up; flip the images",
       [](const Camera& camera) { return mirrored(camera, 1); }},
      {"the images are mirrored; flip them left to right", [](const Camera& camera) { return mirrored(camera, 0); }}};
  mistakes.insert(determinant(first.rotation) < 0 ? mistakes.begin() : mistakes.end(),
                  {"P has the wrong sign, which puts the object behind the cameras; negate P", negated});

  // The principal point is near the middle of the image that was calibrated.
  const double factor = first.width / (2 * first.intrinsics[0].z + 1);
  constexpr double least_resize = 1.1;
  if (std::isfinite(factor) && factor > 0 && max(factor, 1 / factor) > least_resize) {
    const double whole = factor > 1 ? std::rint(factor) : 1 / std::rint(1 / factor);
    if (whole != 1) mistakes.push_back(resized_by(whole));
    mistakes.push_back(resized_by(factor));
  }
  return mistakes;
}

double agreement_without(const Mistake& mistake, std::vector<SeenView> views) {
  std::vector<Camera> cameras(views.size());
  for (size_t i = 0; i < views.size(); ++i) {
    cameras[i] = mistake.undo(*views[i].camera);
    views[i].camera = &cameras[i];
  }
  return mask_agreement(views);
}

double agreement_of_inverse(std::vector<SeenView> views) {
  std::vector<ViewImages> images(views.size());
  for (size_t i = 0; i < views.size(); ++i) {
    images[i] = {.mask = views[i].images->mask, .ignore = views[i].images->ignore};
    for (uint8_t& value : images[i].mask.values) value = UINT8_MAX - value;
    views[i].images = &images[i];
  }
  return mask_agreement(views);
}

/// Walks in from each side along some lines, past ignored pixels, such as those outside a lens's field.
bool has_white_border(const ViewImages& images) {
  constexpr int lines = 8;
  const Vec2i size{images.mask.width, images.mask.height};
  int white = 0;
  for (int probe = 0; probe < 4 * lines; ++probe) {
    const int axis = probe % 2;
    const int step = probe / 2 % 2 == 0 ? 1 : -1;
    Vec2i at{};
    at[1 - axis] = (2 * (probe / 4) + 1) * size[1 - axis] / (2 * lines);
    at[axis] = step > 0 ? 0 : size[axis] - 1;
    for (int left = size[axis] - 1; left > 0 && is_ignored(images, at.y, at.x); --left) at[axis] += step;
    if (is_object(images, at.y, at.x)) ++white;
  }
  return white > 3 * lines;
}

}  // namespace

double mask_agreement(const std::vector<SeenView>& views) {
  std::vector<PixelBox> boxes;
  std::vector<Witness> witnesses;
  for (const SeenView& view : views) {
    witnesses.emplace_back(view, boxes.emplace_back(mask_box(*view.images)));
    if (boxes.back().empty()) return 0;
  }
  const std::optional<Frame> region = views.empty() ? std::nullopt : find_region(views, boxes);
  if (!region) return 0;
  int explained = 0;
  int asked = 0;
  for (size_t i = 0; i < views.size(); ++i) {
    for (const Vec2d& pixel : witnesses[i].object_pixels()) {
      ++asked;
      if (is_explained(ray_through(*views[i].camera, pixel), *region, witnesses)) ++explained;
    }
  }
  return static_cast<double>(explained) / max(asked, 1);
}

bool masks_look_inverted(const std::vector<SeenView>& views) {
  const std::vector<SeenView> sample = sample_of(views);
  return 2 * std::ranges::count_if(sample, [](const SeenView& view) { return has_white_border(*view.images); }) >
         std::ssize(sample);
}

std::optional<Notice> diagnose_views(const std::vector<SeenView>& views, int threads) {
  // By how much a correction must raise the agreement, and a rarer mistake beat a more common one.
  constexpr double least_gain = 0.1, least_lead = 0.01;
  const std::string opening = "the masks and cameras cannot belong to one object; most likely ";
  const std::vector<SeenView> sample = sample_of(views);
  if (sample.size() < 2) return std::nullopt;
  if (masks_look_inverted(sample) && agreement_of_inverse(sample) >= least_agreement) {
    return Notice{opening + "the masks are inverted, with the object in black", Cause::masks_inverted};
  }
  const double needed = max(mask_agreement(sample) + least_gain, least_agreement);
  if (needed > 1) return std::nullopt;

  const std::vector<Mistake> mistakes = usual_mistakes(*sample[0].camera);
  std::vector<double> agreements(mistakes.size());
  parallel_for(threads, std::ssize(mistakes),
               [&](int64_t k) { agreements[k] = agreement_without(mistakes[k], sample); });
  const double best = std::ranges::max(agreements);
  if (best < needed) return std::nullopt;
  const auto first = std::ranges::find_if(agreements, [&](double agreement) { return agreement >= best - least_lead; });
  return Notice{opening + mistakes[first - agreements.begin()].advice};
}

}  // namespace penumbra::internal
