#include "io/scene/draft.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "geometry/camera/calibration.h"
#include "io/json_text.h"
#include "io/limits.h"
#include "io/text.h"

namespace penumbra::internal {

namespace fs = std::filesystem;

void LeftOut::add(Notice reason) {
  if (count_++ == 0) first_ = std::move(reason);
}

void LeftOut::report(size_t kept, size_t least, std::string_view lacking, Warnings& warnings) const {
  if (count_ == 0) return;
  if (kept < least) {
    Notice error = first_;
    if (count_ > 1) error.text += fmt::format(" ({} of the {} views have no {})", count_, count_ + kept, lacking);
    throw Error(std::move(error));
  }
  warnings.push_back({fmt::format("{} of the {} views {} no {} and {} left out; {}{}", count_, count_ + kept,
                                  count_ == 1 ? "has" : "have", lacking, count_ == 1 ? "is" : "are",
                                  count_ == 1 ? "" : "the first: ", first_.text)});
}

void DraftScene::add(const std::function<DraftView()>& read) {
  try {
    views.push_back(read());
    views.back().number = view_count() - 1;
  } catch (const LostView& error) {
    lost.add(error.notice());
  }
}

fs::path DraftScene::resolve(const fs::path& folder, const std::string& name) {
  if (name.empty()) return {};
  if (std::optional<fs::path> found = files.find(folder, name)) return std::move(*found);
  std::string with_slashes = name;
  std::ranges::replace(with_slashes, '\\', '/');
  return folder / with_slashes;
}

fs::path DraftScene::resolve(const fs::path& folder, const JsonField& name) {
  const std::string& text = name.any_string();
  if (text.find('\0') != std::string::npos) name.fail("holds a zero byte");
  std::optional<fs::path> found = files.find(folder, text);
  return found ? std::move(*found) : resolve(folder, name.string());
}

std::optional<fs::path> DraftScene::find_picture(const fs::path& folder, const std::string& stem) {
  // An exact name comes before one in another case.
  for (const bool is_exact : {true, false}) {
    for (const char* extension : {".png", ".jpg", ".jpeg", ".tif", ".tiff", ".webp", ".bmp", ".pfm", ".npy", ".exr",
                                  ".pgm", ".ppm", ".heic", ".heif"}) {
      const std::string name = stem + extension;
      if (is_exact && !is_present(folder / name)) continue;
      if (std::optional<fs::path> found = files.find(folder, name)) return found;
    }
  }
  return std::nullopt;
}

void check_view_count(int64_t count, const std::string& where) {
  if (count <= 0) throw Error(where + ": there are no views");
  if (count > limits::views)
    throw Error(fmt::format("{}: {} views are past the limit of {}", where, count, limits::views));
}

double pose_number(std::string_view word, const std::string& where) {
  if (const std::optional<double> value = parse_number(word)) return *value;
  if (spells_non_finite(word)) return NAN;
  throw Error(fmt::format("{}: {}", where, why_not_a_number(word)));
}

void check_finite(std::span<const double> pose, const std::string& where) {
  if (!std::ranges::all_of(pose, [](double value) { return std::isfinite(value); })) {
    throw LostView(where + ": a number of the pose is not finite");
  }
}

JsonField pose_field(const JsonField& object, std::string_view key) {
  const std::optional<JsonField> field = object.find(key);
  if (field && !field->is_null_or_non_finite()) return *field;
  try {
    // One of these fails, and names the very key or number.
    static_cast<void>(object.at(key).numbers());
    object.fail("the pose is lost");
  } catch (const Error& error) {
    throw LostView(error.notice());
  }
}

Mat3d left_block(std::span<const double> matrix, size_t width) {
  return transposed(Mat3d{{column_of(matrix, width, 0), column_of(matrix, width, 1), column_of(matrix, width, 2)}});
}

Vec3d column_of(std::span<const double> matrix, size_t width, size_t column) {
  return {matrix[column], matrix[width + column], matrix[2 * width + column]};
}

Mat3d checked_intrinsics(Mat3d intrinsics, const std::string& where) {
  // What a decomposition in single precision leaves under the diagonal, against the diagonal.
  constexpr double rounding = 1e-6;
  const double scale = intrinsics[2].z;
  if (std::abs(intrinsics[2].x) + std::abs(intrinsics[2].y) > rounding * std::abs(scale) ||
      std::abs(intrinsics[1].x) > rounding * std::abs(intrinsics[1].y) || scale <= 0) {
    throw Error(where + ": K must be [[fx, skew, cx], [0, fy, cy], [0, 0, 1]]; is it transposed?");
  }
  if (intrinsics[0].x <= 0 || intrinsics[1].y <= 0) {
    throw Error(where + ": the focal lengths must be positive; give a mirrored camera as P");
  }
  return {{intrinsics[0] / scale, Vec3d{0, intrinsics[1].y, intrinsics[1].z} / scale, {0, 0, 1}}};
}

Mat3d checked_rotation(const Mat3d& rotation, const std::string& where) {
  // Allows entries rounded to two decimals.
  constexpr double tolerance = 0.02;
  // Of the box that the rows span, at length 1. It allows for rows that were dependent before they were rounded.
  constexpr double min_determinant = 1e-4;
  if (!(std::abs(determinant(Mat3d{{normalized(rotation[0]), normalized(rotation[1]), normalized(rotation[2])}})) >
        min_determinant)) {
    throw LostView(where + ": not a rotation, since it is singular");
  }
  if (!(orthogonality_error(rotation) < tolerance)) {
    throw Error(where + ": not a rotation; its rows must have length 1 and be at right angles");
  }
  return rotation;
}

void check_last_row(std::span<const double> pose, const std::string& where) {
  constexpr double rounding = 1e-6;
  if (pose.size() > 12 && length(Vec3d{pose[12], pose[13], pose[14]}) > rounding) {
    throw Error(where + ": its last row must be 0 0 0 1; is it transposed?");
  }
}

Mat3d from_corner_origin(Mat3d intrinsics) {
  intrinsics[0].z -= half_pixel;
  intrinsics[1].z -= half_pixel;
  return intrinsics;
}

}  // namespace penumbra::internal
