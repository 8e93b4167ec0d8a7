#include "io/find_file.h"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <new>

#include "io/text.h"

namespace penumbra::internal {

namespace fs = std::filesystem;

std::string folded_name(std::string_view name) {
  const std::string text = as_utf8(name);
  utf8proc_uint8_t* folded = nullptr;
  const auto size = utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &folded,
                                 static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD));
  const std::unique_ptr<utf8proc_uint8_t, decltype(&std::free)> owner(folded, std::free);
  if (size < 0) throw std::bad_alloc();
  return {folded, folded + size};
}

std::optional<fs::path> FileFinder::find(const fs::path& folder, std::string_view name) {
  if (name.empty()) return std::nullopt;
  std::error_code error;
  if (fs::exists(folder / name, error)) return folder / name;
  std::string with_slashes(name);
  std::ranges::replace(with_slashes, '\\', '/');
  std::optional<fs::path> found = folder;
  for (const fs::path& part : fs::path(with_slashes)) {
    found = find_entry(*found, part);
    if (!found) break;
  }
  return found;
}

std::optional<fs::path> FileFinder::find_entry(const fs::path& folder, const fs::path& name) {
  std::error_code error;
  if (fs::exists(folder / name, error)) return folder / name;
  const auto [listing, is_new] = listings_.try_emplace(folder.string());
  auto& entries = listing->second;
  if (is_new) {
    for (fs::directory_iterator entry(folder.empty() ? "." : folder, error), end; entry != end;
         entry.increment(error)) {
      const std::string own = entry->path().filename().string();
      std::string& first = entries[folded_name(own)];
      if (first.empty() || own < first) first = own;
    }
  }
  const auto found = entries.find(folded_name(name.string()));
  return found != entries.end() ? std::optional(folder / found->second) : std::nullopt;
}

}  // namespace penumbra::internal
