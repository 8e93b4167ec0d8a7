// Tells the files that an earlier run wrote from those of the user, without a byte of theirs or a file beside them.
#pragma once

#include <filesystem>
#include <string_view>

namespace penumbra::internal {

/// Notes, in an extended attribute, that the file as it is now was written for `purpose`. Where the file system has no
/// such attributes nothing is noted, and the file will be taken for the user's.
void stamp(const std::filesystem::path& file, std::string_view purpose);

/// Whether something has this name, other than a file that was stamped for `purpose` and has not changed since.
bool is_users(const std::filesystem::path& file, std::string_view purpose);

}  // namespace penumbra::internal
