// The readers behind io/scene/scene_file.h, one to a format. Text is decoded, and `start` is from the start of a file.
// Each gives at least one view, or counts one as lost.
#pragma once

#include "io/scene/draft.h"
#include "io/scene/scene_file.h"

namespace penumbra::internal {

/// `folder` holds the file.
DraftScene read_own_scene(const JsonField& root, const std::filesystem::path& folder, Warnings& warnings,
                          bool reads_views = true);
DraftScene read_transforms(const JsonField& root, const std::filesystem::path& folder, Warnings& warnings);

/// Whether this is a scene_camera.json or a scene_gt.json.
bool is_bop(const JsonField& root);
/// Resets `object` if the scene has objects to choose from. `uses_masks` is false if others will replace its own.
DraftScene read_bop(const JsonField& root, const std::filesystem::path& path, std::optional<int>& object,
                    bool uses_masks, Warnings& warnings);
/// The same with every instance as an object, unless there is no ground truth.
DraftScene read_bop_objects(const JsonField& root, const std::filesystem::path& path, BopObjects how,
                            Warnings& warnings);
/// The files of cameras and of ground truth that go with this one, if it is BOP's.
std::vector<std::filesystem::path> bop_files_beside(const std::filesystem::path& path);

bool is_middlebury(std::string_view start);
DraftScene read_middlebury(std::string_view text, const std::filesystem::path& path);

DraftScene read_idr(std::string_view bytes, const std::filesystem::path& path, Warnings& warnings);
DraftScene read_llff(std::string_view bytes, const std::filesystem::path& path, Warnings& warnings);

bool is_mvsnet(std::string_view start);
/// The folder's *_cam.txt, in natural order.
std::vector<std::filesystem::path> mvsnet_files(const std::filesystem::path& folder);
/// The folder that has such files: this one, or its cams/.
std::optional<std::filesystem::path> find_mvsnet_folder(const std::filesystem::path& folder);
DraftScene read_mvsnet_folder(const std::filesystem::path& folder);
DraftScene read_mvsnet_file(std::string_view text, const std::filesystem::path& path);

bool is_metashape(std::string_view start);
DraftScene read_metashape(std::string_view text, const std::filesystem::path& path, Warnings& warnings);

}  // namespace penumbra::internal
