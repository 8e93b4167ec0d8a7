#include "io/scene/colmap.h"

#include <map>

#include "geometry/camera/calibration.h"
#include "io/binary.h"
#include "io/files.h"
#include "io/image/image_codecs.h"
#include "io/scene/file_pairing.h"
#include "io/text.h"

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;

/// The parameters are the focal lengths, the principal point and then the lens's, in the order that Lens has them.
struct CameraModel {
  std::string_view name;
  /// 0 for a model that Lens cannot represent.
  int focal_lengths = 0;
  int coefficients = 0;
  Lens::Model lens = Lens::Model::opencv;

  [[nodiscard]] int parameters() const { return focal_lengths + 2 + coefficients; }
};

/// In the order of their numbers in binary files.
constexpr auto camera_models = std::to_array<CameraModel>({{"SIMPLE_PINHOLE", 1, 0},
                                                           {"PINHOLE", 2, 0},
                                                           {"SIMPLE_RADIAL", 1, 1},
                                                           {"RADIAL", 1, 2},
                                                           {"OPENCV", 2, 4},
                                                           {"OPENCV_FISHEYE", 2, 4, Lens::Model::fisheye},
                                                           {"FULL_OPENCV", 2, 8},
                                                           {"FOV"},
                                                           {"SIMPLE_RADIAL_FISHEYE", 1, 1, Lens::Model::fisheye},
                                                           {"RADIAL_FISHEYE", 1, 2, Lens::Model::fisheye},
                                                           {"THIN_PRISM_FISHEYE"},
                                                           {"RAD_TAN_THIN_PRISM_FISHEYE"},
                                                           {"SIMPLE_DIVISION"},
                                                           {"DIVISION"},
                                                           {"SIMPLE_FISHEYE", 1, 0, Lens::Model::fisheye},
                                                           {"FISHEYE", 2, 0, Lens::Model::fisheye}});

const CameraModel& model_named(std::string_view name, const std::string& where) {
  const auto found = std::ranges::find(camera_models, lower_case(name),
                                       [](const CameraModel& model) { return lower_case(model.name); });
  if (found != camera_models.end() && found->focal_lengths > 0) return *found;
  throw Error(where + ": the camera model " + in_quotes(name) +
              " is not supported; run colmap image_undistorter, which gives PINHOLE cameras");
}

bool ends_like_picture(std::string_view text) {
  const std::string name = lower_case(trimmed(text));
  constexpr std::array extensions{".jpg", ".jpeg", ".png", ".bmp", ".tif", ".tiff", ".webp", ".exr", ".pgm", ".ppm"};
  return std::ranges::any_of(extensions, [&](const char* extension) { return name.ends_with(extension); });
}

/// The rest of an image's line without its comment. A name may hold '#' too, as "shot #1.jpg" does, so a comment starts
/// only after the extension or, in a name without one, at a '#' that stands alone.
std::string_view image_name(std::string_view rest) {
  for (size_t at = rest.find(" #"); at != std::string_view::npos; at = rest.find(" #", at + 1)) {
    if (ends_like_picture(rest.substr(0, at))) return trimmed(rest.substr(0, at));
  }
  return ends_like_picture(rest) ? rest : trimmed(rest.substr(0, rest.find(" # ")));
}

/// One of a model's files. Both encodings hold the same fields in the same order, so each record is parsed once.
class RecordReader {
 public:
  explicit RecordReader(const fs::path& path)
      : name_(path.string()),
        is_binary_(lower_case_extension(path) == ".bin"),
        bytes_(is_binary_ ? read_file(path) : read_text(path)),
        unread_(bytes_),
        lines_(bytes_, name_, 0) {
    if (is_binary_) count_ = take<uint64_t>();
  }

  bool next_record() {
    if (is_binary_) return record_++ < count_;
    while (lines_.next_filled_line()) {
      if (!lines_.rest().starts_with('#')) return true;
    }
    return false;
  }

  [[nodiscard]] std::string where() const {
    return name_ + (is_binary_ ? ": record " + std::to_string(record_) : ":" + std::to_string(lines_.line_number()));
  }

  /// T is the field's type in a binary file.
  template <class T>
  int64_t integer() {
    return is_binary_ ? static_cast<int64_t>(take<T>()) : lines_.integer();
  }

  double number() {
    const double value = is_binary_ ? take<double>() : lines_.number();
    if (!std::isfinite(value)) throw Error(where() + ": a number is not finite");
    return value;
  }

  Vec3d vector() { return {number(), number(), number()}; }

  const CameraModel& model() {
    if (!is_binary_) return model_named(lines_.word(), where());
    const auto id = take<uint32_t>();
    return model_named(id < camera_models.size() ? std::string(camera_models[id].name) : "number " + std::to_string(id),
                       where());
  }

  void end_camera(const CameraModel& model) {
    if (is_binary_ || lines_.rest().empty() || lines_.rest().starts_with('#')) return;
    lines_.fail(std::string(model.name) + " has " + std::to_string(model.parameters()) +
                " parameters, but there are more");
  }

  /// Reads an image's name, and passes over its observations.
  std::string end_image() {
    if (!is_binary_) {
      const std::string_view name = image_name(lines_.rest());
      if (name.empty()) lines_.fail("the image's name is missing");
      skip_line_of_observations();
      return std::string(name);
    }
    constexpr size_t observation_bytes = 2 * sizeof(double) + sizeof(uint64_t);
    const std::string name(unread_.substr(0, unread_.find('\0')));
    skip(name.size() + 1, 1);
    skip(take<uint64_t>(), observation_bytes);
    return name;
  }

 private:
  /// Files that people write often lack this line. It holds triples of numbers, and an image's line does not.
  void skip_line_of_observations() {
    LineReader ahead = lines_;
    ahead.next_line();
    constexpr size_t place_of_name = 9;
    size_t words = 0;
    for (; !ahead.rest().empty(); ++words) {
      const bool may_be_name = words >= place_of_name && words < 2 * place_of_name;
      if (ahead.rest().starts_with('#')) {
        if (may_be_name && ends_like_picture(image_name(ahead.rest()))) return;
        break;
      }
      const std::string_view word = ahead.word();
      if (may_be_name && !parse_number(word)) return;
    }
    if (words % 3 == 0) lines_ = ahead;
  }

  void skip(uint64_t count, size_t size) {
    if (count > unread_.size() / size) throw Error(name_ + ": the file is cut off, or is not a COLMAP model");
    unread_.remove_prefix(count * size);
  }

  template <class T>
  T take() {
    const char* at = unread_.data();
    skip(1, sizeof(T));
    return load_bytes<T>(at);
  }

  std::string name_;
  bool is_binary_;
  std::string bytes_;
  std::string_view unread_;
  LineReader lines_;
  uint64_t count_ = 0;
  uint64_t record_ = 0;
};

std::map<int64_t, Camera> read_cameras(const fs::path& path) {
  // COLMAP puts the centre of the top-left pixel at (0.5, 0.5).
  constexpr double half_pixel = 0.5;
  std::map<int64_t, Camera> cameras;
  for (RecordReader reader(path); reader.next_record();) {
    const int64_t id = reader.integer<uint32_t>();
    const CameraModel& model = reader.model();
    const int64_t width = reader.integer<uint64_t>();
    const ImageSize size = checked_image_size(width, reader.integer<uint64_t>(), reader.where());
    const double focal_x = reader.number();
    const Vec2d focal{focal_x, model.focal_lengths == 2 ? reader.number() : focal_x};
    const Vec2d centre{reader.number() - half_pixel, reader.number() - half_pixel};
    std::array<double, 8> coefficients{};
    for (int k = 0; k < model.coefficients; ++k) coefficients[k] = reader.number();
    reader.end_camera(model);
    const Camera camera{.width = size.width,
                        .height = size.height,
                        .intrinsics = checked_intrinsics(intrinsics_from(focal, centre), reader.where()),
                        .lens = make_lens(model.lens, coefficients)};
    if (!cameras.emplace(id, camera).second)
      throw Error(reader.where() + ": camera " + std::to_string(id) + " comes twice");
  }
  return cameras;
}

bool is_folder(const fs::path& path) {
  std::error_code error;
  return fs::is_directory(path, error);
}

std::optional<ColmapModel> model_in(const fs::path& folder, const std::string& extension) {
  const std::optional<fs::path> cameras = find_file(folder, "cameras" + extension);
  const std::optional<fs::path> images = find_file(folder, "images" + extension);
  if (!cameras || !images) return std::nullopt;
  return ColmapModel{*cameras, *images};
}

/// The folder that holds images/ and masks/: the model's own, or the one above sparse/.
fs::path project_of(const fs::path& model_folder) {
  fs::path folder = model_folder.empty() ? "." : model_folder;
  std::error_code error;
  // As deep as colmap/sparse/0.
  constexpr int most_levels = 3;
  for (int level = 0; level <= most_levels; ++level, folder = (folder / "..").lexically_normal()) {
    if (find_file(folder, "images") || find_file(folder, "masks")) return folder;
    const std::string name = lower_case(fs::weakly_canonical(folder, error).filename().string());
    if (!parse_integer(name) && name != "colmap" && name != "text" && name.find("sparse") == std::string::npos &&
        !name.starts_with("colmap_")) {
      break;
    }
  }
  return model_folder.empty() ? "." : model_folder;
}

}  // namespace

std::optional<ColmapModel> find_colmap_model(const fs::path& path, Warnings& warnings) {
  if (!is_folder(path)) {
    const std::string stem = lower_case(path.stem().string());
    const std::string extension = lower_case_extension(path);
    if ((stem != "cameras" && stem != "images" && stem != "points3d") || (extension != ".txt" && extension != ".bin")) {
      return std::nullopt;
    }
    if (auto model = model_in(path.parent_path(), extension)) return model;
    throw Error(path.string() + ": a COLMAP model needs both cameras" + extension + " and images" + extension);
  }
  for (const std::string below : {"", "sparse", "sparse/0", "0", "colmap/sparse/0"}) {
    for (const char* extension : {".bin", ".txt"}) {
      const fs::path folder = below.empty() ? path : path / below;
      std::optional<ColmapModel> model = model_in(folder, extension);
      if (!model) continue;
      if (below.ends_with('0') && is_folder(folder.parent_path() / "1")) {
        warnings.push_back(
            {folder.string() + ": this is the first of several models; name another's folder to use it"});
      }
      return model;
    }
  }
  return std::nullopt;
}

DraftScene read_colmap(const ColmapModel& model) {
  const std::map<int64_t, Camera> cameras = read_cameras(model.cameras);
  DraftScene scene{.project = project_of(model.cameras.parent_path())};
  const fs::path photos = find_file(scene.project, "images").value_or(scene.project);
  for (RecordReader reader(model.images); reader.next_record();) {
    DraftView draft{.where = reader.where()};
    reader.integer<uint32_t>();
    const double w = reader.number();
    const Vec3d xyz = reader.vector();
    if (!std::isnormal(w * w + squared_length(xyz))) throw Error(draft.where + ": the quaternion is not a rotation");
    const Vec3d translation = reader.vector();
    const int64_t id = reader.integer<uint32_t>();
    const auto camera = cameras.find(id);
    if (camera == cameras.end()) {
      throw Error(draft.where + ": there is no camera " + std::to_string(id) + " in " + model.cameras.string());
    }
    draft.view.camera = camera->second;
    draft.view.camera.rotation = rotation_from_quaternion(w, xyz);
    draft.view.camera.translation = translation;
    draft.name = reader.end_image();
    draft.view.image = resolve_file(photos, draft.name);
    scene.views.push_back(std::move(draft));
    check_view_count(std::ssize(scene.views), model.images.string());
  }
  check_view_count(std::ssize(scene.views), model.images.string());
  std::ranges::stable_sort(scene.views, natural_less, &DraftView::name);
  return scene;
}

}  // namespace penumbra::internal
