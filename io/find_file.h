// Finds files by names that were written on another system.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

namespace penumbra::internal {

/// The same for names that differ only in case, or in whether accents are composed (macOS decomposes them).
std::string folded_name(std::string_view name);

/// Lists a folder at most once, so one finder should serve all the names in a file. Not for several threads at once.
class FileFinder {
 public:
  /// The file or folder that another file calls `name`, taken from `folder` unless it is absolute. Where there is no
  /// exact match, backslashes count as slashes and names are compared by `folded_name`.
  std::optional<std::filesystem::path> find(const std::filesystem::path& folder, std::string_view name);

 private:
  std::optional<std::filesystem::path> find_entry(const std::filesystem::path& folder,
                                                  const std::filesystem::path& name);

  /// For each folder, the first entry in name order that has each folded name.
  std::unordered_map<std::string, std::unordered_map<std::string, std::string>> listings_;
};

/// For a single name. In a loop, use a FileFinder.
inline std::optional<std::filesystem::path> find_file(const std::filesystem::path& folder, std::string_view name) {
  return FileFinder().find(folder, name);
}

}  // namespace penumbra::internal
