// Finds the picture in a folder that belongs to each view.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace penumbra::internal {

/// Judged by the extension.
bool is_picture(const std::filesystem::path& path);

/// For each name, its picture under `folder`, or an empty path. Case, accents' form and extensions do not matter:
/// "left/7.JPG" pairs with left/7.jpg, left/7.jpg.png, left/7.png, left/7_mask.png and then the same without left/.
/// If all names are empty, the pictures are taken in natural order and must be as many. Throws if two different names
/// lead to one file.
std::vector<std::filesystem::path> pair_files(const std::vector<std::string>& names,
                                              const std::filesystem::path& folder);

}  // namespace penumbra::internal
