#include "io/scene/file_pairing.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <unordered_map>

#include "io/files.h"
#include "io/find_file.h"
#include "io/text.h"

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;

/// Where one name has several files, the earlier kind is taken.
constexpr std::array picture_extensions{".png",  ".pgm", ".ppm",  ".pbm",  ".pnm", ".bmp", ".tga",  ".npy", ".jpg",
                                        ".jpeg", ".tif", ".tiff", ".webp", ".pfm", ".exr", ".heic", ".heif"};

/// The name without an extension of any kind, such as a raw photo's. The ".001" of a numbered frame is none.
std::string without_extension(const std::string& name) {
  constexpr size_t longest = 5;
  const std::string extension = fs::path(name).extension().string();
  const bool is_one = extension.size() <= longest && extension.find_first_not_of(".0123456789") != std::string::npos;
  return is_one ? name.substr(0, name.size() - extension.size()) : name;
}

/// Relative to `folder`, in natural order. Hidden files and folders are left out.
std::vector<std::string> pictures_under(const fs::path& folder) {
  // Bounds the walk where links form a loop.
  constexpr int deepest = 4;
  std::error_code error;
  std::vector<std::string> names;
  fs::recursive_directory_iterator entry(
      folder, fs::directory_options::follow_directory_symlink | fs::directory_options::skip_permission_denied, error);
  for (; !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    const bool is_hidden = entry->path().filename().string().starts_with('.');
    if (is_hidden || entry.depth() == deepest) entry.disable_recursion_pending();
    if (std::error_code unknown; !is_hidden && is_picture(entry->path()) && !entry->is_other(unknown))
      names.push_back(entry->path().lexically_relative(folder).generic_string());
  }
  if (error) throw Error(folder.string() + ": cannot list the folder: " + error.message());
  std::ranges::sort(names, natural_less);
  return names;
}

/// `pictures` maps folded names to the true ones.
std::string matching_file(std::string name, const std::unordered_map<std::string, std::string>& pictures) {
  name = folded_name(name);
  std::ranges::replace(name, '\\', '/');
  for (size_t start = 0; start < name.size(); start = std::min(name.find('/', start), name.size()) + 1) {
    const std::string whole = name.substr(start);
    const std::string stem = without_extension(whole);
    if (const auto found = pictures.find(whole); found != pictures.end()) return found->second;
    for (const std::string& base : {whole, stem, stem + "_mask", stem + "-mask", stem + ".mask", "mask_" + stem}) {
      for (const char* extension : picture_extensions) {
        if (const auto found = pictures.find(base + extension); found != pictures.end()) return found->second;
      }
    }
  }
  return {};
}

}  // namespace

bool is_picture(const fs::path& path) { return std::ranges::count(picture_extensions, lower_case_extension(path)) > 0; }

std::vector<fs::path> pair_files(const std::vector<std::string>& names, const fs::path& folder) {
  std::vector<std::string> pictures = pictures_under(folder);
  std::unordered_map<std::string, std::string> by_folded_name;
  for (const std::string& picture : pictures) by_folded_name.emplace(folded_name(picture), picture);
  std::vector<fs::path> paths(names.size());
  if (std::ranges::all_of(names, &std::string::empty)) {
    if (pictures.size() > names.size()) {
      // The same pictures may be there in several formats.
      for (std::string& picture : pictures) picture = matching_file(without_extension(picture), by_folded_name);
      pictures.erase(std::unique(pictures.begin(), pictures.end()), pictures.end());
    }
    if (pictures.size() != names.size()) {
      throw Error(fmt::format("{}: {} pictures for {} views that name no file; name each view's 'image' in the scene",
                              folder.string(), pictures.size(), names.size()));
    }
    std::ranges::transform(pictures, paths.begin(), [&](const std::string& picture) { return folder / picture; });
    return paths;
  }
  std::unordered_map<std::string, std::string> owners;
  for (size_t i = 0; i < names.size(); ++i) {
    const std::string partner = matching_file(names[i], by_folded_name);
    if (partner.empty()) continue;
    paths[i] = folder / partner;
    const std::string& owner = owners.emplace(partner, names[i]).first->second;
    if (owner != names[i]) {
      throw Error(fmt::format("{}: both {} and {} pair with this file; give each its own, under the same subfolders",
                              paths[i].string(), in_quotes(owner), in_quotes(names[i])));
    }
  }
  return paths;
}

}  // namespace penumbra::internal
