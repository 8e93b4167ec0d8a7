#include "app/render/bop_files.h"

#include <fmt/format.h>

#include <bit>
#include <cstring>
#include <set>

#include "app/shell/session.h"
#include "geometry/camera/lens.h"
#include "io/files.h"
#include "io/scene/scene_keys.h"
#include "io/text.h"

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;

/// Transforms that were rounded to four digits still count as rigid, and as stretched alike.
constexpr double rounding = 1e-3;

constexpr std::array ground_truth_files{"scene_camera.json", "scene_gt.json", "scene_gt_info.json",
                                        "models/models_info.json"};

bool nearly_equal(const Mat3d& a, const Mat3d& b) {
  return length(a[0] - b[0]) + length(a[1] - b[1]) + length(a[2] - b[2]) <
         rounding * (length(a[0]) + length(a[1]) + length(a[2]));
}

/// The rotation of the polar decomposition, by Newton's iteration (Higham 1986). A reflection is left to the other
/// factor.
Mat3d polar_rotation(Mat3d matrix) {
  constexpr int iterations = 16;
  if (determinant(matrix) < 0) matrix = matrix * Mat3d{{{-1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  for (int iteration = 0; iteration < iterations; ++iteration) {
    const double scale = std::cbrt(determinant(matrix));
    const Mat3d other = transposed(inverse(matrix));
    for (int row = 0; row < 3; ++row) matrix[row] = (matrix[row] / scale + other[row] * scale) / 2;
  }
  return matrix;
}

/// The number in a name like obj_000005.ply, or 0.
int id_in_name(const fs::path& mesh) {
  const std::string stem = mesh.stem().string();
  const int64_t id = stem.starts_with("obj_") ? parse_integer(stem.substr(4)).value_or(0) : 0;
  return id > 0 && id < 1'000'000 ? static_cast<int>(id) : 0;
}

/// Holds the object's amodal mask as far as the toolkit follows it, which is one image's side beyond each edge. Its
/// sides are powers of two where they can be, so that many windows are drawn together.
PixelBox window_for(const Camera& camera, const Box& box, const Affine& transform) {
  constexpr int longest_side = 32'768, min_side = 32;
  // A cloud's discs reach this far beyond its points.
  constexpr double margin = 2;
  const Vec2i size{camera.width, camera.height};
  const Vec2i beyond = min(size, (Vec2i{longest_side, longest_side} - size) / 2);
  Box seen;
  for (const Vec3d& corner : moved_corners(box, transform)) {
    const std::optional<Vec2d> pixel = project(camera, corner);
    if (!pixel) return {-beyond.x, -beyond.y, size.x + beyond.x, size.y + beyond.y};
    seen.include({pixel->x, pixel->y, 0});
  }
  Vec2i first{}, end{};
  for (int axis = 0; axis < 2; ++axis) {
    const auto limited = [&](double place) {
      return static_cast<int>(clamp<double>(place, -beyond[axis], size[axis] + beyond[axis]));
    };
    const double room = margin + (seen.high[axis] - seen.low[axis]) / 16;
    const int low = limited(seen.low[axis] - room);
    const auto side = static_cast<int>(std::bit_ceil<unsigned>(max(limited(seen.high[axis] + room) - low, min_side)));
    end[axis] = min(low + side, size[axis] + beyond[axis]);
    first[axis] = max(end[axis] - side, -beyond[axis]);
  }
  return {first.x, first.y, end.x, end.y};
}

void include(PixelBox& box, const PixelBox& more) {
  if (more.empty()) return;
  box = box.empty() ? more
                    : PixelBox{min(box.left, more.left), min(box.top, more.top), max(box.right, more.right),
                               max(box.bottom, more.bottom)};
}

}  // namespace

BopFiles::BopFiles(const RenderScene& input, const PictureFiles& files, const std::vector<size_t>& chosen)
    : input_(input), files_(files), chosen_(chosen), images_(input.scene.views.size()), amodal_masks_(images_.size()) {
  std::vector<std::optional<size_t>> model_of(input.scene.objects.size());
  for (const size_t view : chosen) {
    const Camera& camera = input.scene.views[view].camera;
    const size_t number = input.numbers.kept[view];
    if (camera.orthographic || has_distortion(camera) || determinant(camera.rotation) < 0)
      throw Error(fmt::format(
          "--layout bop: view {} is orthographic, mirrored or has a lens, and BOP has only pinhole cameras", number));
    images_[view] = {number, camera};
    for (const auto& [object, transform] : input.arrangement(view)) {
      const Mat3d rotation = polar_rotation(transform.linear);
      const Mat3d stretch = transposed(rotation) * transform.linear;
      std::optional<size_t>& model = model_of[object];
      if (!model) model = model_for(object, stretch);
      if (!nearly_equal(stretch, models_[*model].stretch))
        throw Error(fmt::format("--layout bop: view {} gives object {} another scale, and BOP's poses are rigid",
                                number, object + 1));
      images_[view].instances.push_back(
          {models_[*model].id, Affine{camera.rotation, camera.translation} * Affine{rotation, transform.shift}});
    }
  }
}

size_t BopFiles::model_for(int32_t object, const Mat3d& stretch) {
  const int32_t mesh = input_.assembly.mesh_of[object];
  const auto same = std::ranges::find_if(
      models_, [&](const Model& model) { return model.mesh == mesh && nearly_equal(stretch, model.stretch); });
  if (same != models_.end()) return same - models_.begin();
  std::set<int> taken{0};
  for (const Model& model : models_) taken.insert(model.id);
  int id = id_in_name(input_.scene.objects[object].mesh);
  if (taken.contains(id)) {
    for (const SceneObject& other : input_.scene.objects) taken.insert(id_in_name(other.mesh));
    for (id = 1; taken.contains(id);) ++id;
  }
  models_.push_back({mesh, nearly_equal(stretch, Mat3d::identity()) ? Mat3d::identity() : stretch, id});
  return models_.size() - 1;
}

fs::path BopFiles::mask_path(const char* kind, size_t view, size_t instance) const {
  return files_.target / kind / fmt::format("{:06}_{:06}.png", images_[view].number, instance);
}

void BopFiles::for_each_file(const std::function<void(const fs::path&)>& use) const {
  for (const char* name : ground_truth_files) use(files_.target / name);
  for (const Model& model : models_) use(files_.target / "models" / bop_model_name(model.id));
  for (const size_t view : chosen_) {
    for (size_t instance = 0; instance < images_[view].instances.size(); ++instance) {
      for (const char* kind : {"mask", "mask_visib"}) use(mask_path(kind, view, instance));
    }
  }
}

void BopFiles::add_indexes(OutputFolder& folder) const {
  for (const char* name : ground_truth_files) folder.add_index(files_.target / name);
}

std::vector<fs::path> BopFiles::leftovers() const {
  std::set<fs::path> found;
  for (const char* kind : {"mask", "mask_visib", "models"}) {
    for (const fs::path& file : entries_of(files_.target / kind)) {
      const std::string stem = file.stem().string();
      const bool is_mask = file.extension() == ".png" && stem.find('_') != std::string::npos &&
                           stem.find_first_not_of("0123456789_") == std::string::npos;
      if (is_mask || (file.extension() == ".ply" && id_in_name(file) > 0)) found.insert(file);
    }
  }
  for_each_file([&](const fs::path& file) { found.erase(file); });
  return {found.begin(), found.end()};
}

void BopFiles::list_masks(Scene& scene) const {
  for (const size_t view : chosen_) {
    std::vector<ViewObject>& objects = scene.views[view].objects;
    objects = dense_objects(scene.views[view], scene.objects.size());
    size_t instance = 0;
    for (ViewObject& object : objects) {
      if (!object.absent) object.mask = mask_path("mask_visib", view, instance++);
    }
  }
}

void BopFiles::draw_amodal_masks(Renderer& renderer, std::span<const size_t> views) {
  struct InstanceCrop {
    size_t view, instance;
    Posed posed;
    PixelBox window;
  };
  std::vector<InstanceCrop> jobs;
  for (const size_t view : views) {
    for (const Posed& posed : input_.arrangement(view)) {
      const Box& box = input_.boxes[input_.assembly.mesh_of[posed.object]];
      jobs.push_back({view, amodal_masks_[view].size(), posed, window_for(images_[view].camera, box, posed.transform)});
      amodal_masks_[view].emplace_back();
    }
  }
  std::ranges::stable_sort(jobs, {}, [&](const InstanceCrop& job) {
    return std::tuple(job.window.width(), job.window.height(), input_.assembly.mesh_of[job.posed.object]);
  });
  std::vector<Camera> cameras;
  cameras.reserve(jobs.size());
  for (const auto& [view, instance, posed, window] : jobs)
    cameras.push_back(cropped(images_[view].camera, window.left, window.top, window.width(), window.height()));
  renderer.draw(
      cameras, [&](size_t job) { return Arrangement{jobs[job].posed}; }, {.mask = true},
      [&](size_t job, const Picture& picture) {
        store_amodal_mask(jobs[job].view, jobs[job].instance, jobs[job].window, picture.mask);
      });
}

void BopFiles::store_amodal_mask(size_t view, size_t instance, const PixelBox& window, const Image8& mask) {
  BopInstance& info = images_[view].instances[instance];
  for (int y = 0; y < mask.height; ++y) {
    const uint8_t* row = &mask(y, 0);
    const auto* first = static_cast<const uint8_t*>(std::memchr(row, UINT8_MAX, mask.width));
    if (first == nullptr) continue;
    const auto* end = static_cast<const uint8_t*>(memrchr(row, UINT8_MAX, mask.width)) + 1;
    info.px_count_all += std::count(first, end, UINT8_MAX);
    include(info.bbox_obj, {window.left + static_cast<int>(first - row), window.top + y,
                            window.left + static_cast<int>(end - row), window.top + y + 1});
  }
  const PixelBox box = info.bbox_obj.clipped(images_[view].camera.width, images_[view].camera.height);
  if (box.empty()) return;
  AmodalMask& stored = amodal_masks_[view][instance] = {box, Image8(box.width(), box.height())};
  for (int y = box.top; y < box.bottom; ++y)
    std::copy_n(&mask(y - window.top, box.left - window.left), box.width(), &stored.mask(y - box.top, 0));
}

void BopFiles::write_masks(size_t view, const Image<uint16_t>& labels, OutputFolder& folder) {
  std::vector<PixelBox> boxes(input_.scene.objects.size() + 1);
  for (int y = 0; y < labels.height; ++y) {
    for (int x = 0, end = 0; x < labels.width; x = end) {
      while (end < labels.width && labels(y, end) == labels(y, x)) ++end;
      include(boxes[labels(y, x)], {x, y, end, y + 1});
    }
  }
  const std::vector<AmodalMask> amodal_masks = std::move(amodal_masks_[view]);
  Image8 mask(labels.width, labels.height);
  size_t instance = 0;
  for (const Posed& posed : input_.arrangement(view)) {
    BopInstance& info = images_[view].instances[instance];
    const PixelBox seen = info.bbox_visib = boxes[posed.object + 1];
    for (int y = seen.top; y < seen.bottom; ++y) {
      for (int x = seen.left; x < seen.right; ++x) mask(y, x) = labels(y, x) == posed.object + 1 ? UINT8_MAX : 0;
      info.px_count_visib += std::count(&mask(y, seen.left), &mask(y, seen.left) + seen.width(), UINT8_MAX);
    }
    folder.write_png(mask_path("mask_visib", view, instance), mask);

    // The amodal mask was drawn in another window, where rounding may have missed a pixel that is visible here.
    const auto& [box, amodal] = amodal_masks[instance];
    int64_t missed = info.px_count_visib;
    for (int y = box.top; y < box.bottom; ++y) {
      for (int x = box.left; x < box.right; ++x) {
        const uint8_t value = amodal(y - box.top, x - box.left);
        missed -= mask(y, x) & value & 1;
        info.px_count_valid += value & 1;
        mask(y, x) |= value;
      }
    }
    info.px_count_valid += missed;
    info.px_count_all += missed;
    include(info.bbox_obj, seen);
    folder.write_png(mask_path("mask", view, instance++), mask);
    std::ranges::fill(mask.values, 0);
  }
}

void BopFiles::finish(const Device& host, const OutputGuard& guard, OutputFolder& folder) const {
  const auto write_text = [&](const fs::path& name, const std::string& text) {
    folder.write(files_.target / name, [&](const fs::path& file) { write_file(file, text); });
  };
  std::map<int, BopModelInfo> infos;
  for (const Model& model : models_) {
    const Mesh mesh = bop_model(moved(input_.assembly.meshes[model.mesh], {model.stretch}));
    infos[model.id] = bop_model_info(mesh);
    folder.write(files_.target / "models" / bop_model_name(model.id), [&](const fs::path& file) {
      Warnings warnings = guard.write(host, file, mesh, MeshEncoding::text);
      Session::warn(warnings);
    });
  }
  write_text("models/models_info.json", bop_models_info(infos));
  std::vector<BopImage> images;
  images.reserve(chosen_.size());
  for (const size_t view : chosen_) images.push_back(images_[view]);
  write_text("scene_camera.json", bop_scene_camera(images, files_.depth_scale));
  write_text("scene_gt.json", bop_scene_gt(images));
  write_text("scene_gt_info.json", bop_scene_gt_info(images));
}

}  // namespace penumbra::internal
