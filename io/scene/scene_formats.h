// The readers behind io/scene/scene_file.h, one to a format, and what they share.
#pragma once

#include <functional>

#include "io/json_reader.h"
#include "io/scene/scene_file.h"

namespace penumbra::internal {

/// A view before it is paired with files in other folders and, if its width or height is 0, given their size.
struct DraftView {
  View view;
  /// What the format calls the view, such as "left/0007.jpg"; may be empty.
  std::string name;
  /// The file and the line or key, for messages.
  std::string where;
  /// Where K depends on the size: sets it.
  std::function<void(Camera&)> set_intrinsics;
};

struct DraftScene {
  std::vector<DraftView> views;
  Look look;
  /// Where a folder of masks may lie that the format has no way to name.
  std::filesystem::path project;
};

/// `folder` holds the file.
DraftScene read_own_scene(const JsonField& root, const std::filesystem::path& folder, Warnings& warnings);
DraftScene read_transforms(const JsonField& root, const std::filesystem::path& folder);

/// Whether this is a scene_camera.json or a scene_gt.json.
bool is_bop(const JsonField& root);
DraftScene read_bop(const JsonField& root, const std::filesystem::path& folder, std::optional<int> object,
                    Warnings& warnings);

/// `start` is decoded text from the start of a file.
bool is_middlebury(std::string_view start);
DraftScene read_middlebury(std::string_view text, const std::filesystem::path& path);

/// The path of the file that a scene in `folder` calls `name`, whether or not it exists.
std::filesystem::path resolve_file(const std::filesystem::path& folder, const std::string& name);

/// Throws if a scene has no views or too many.
void check_view_count(int64_t count, const std::string& where);

/// K with its last entry made 1. Throws unless it is upper triangular, with positive focal lengths.
Mat3d checked_intrinsics(Mat3d intrinsics, const std::string& where);

/// Throws unless the matrix is orthogonal, give or take the rounding of its digits.
Mat3d checked_rotation(const Mat3d& rotation, const std::string& where);

}  // namespace penumbra::internal
