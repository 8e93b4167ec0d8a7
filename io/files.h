// Reading and writing whole files. Every failure is an Error that names the file and the cause.
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "io/find_file.h"
#include "penumbra/error.h"

namespace penumbra::internal {

/// The file's bytes. A pipe is read to its end.
std::string read_file(const std::filesystem::path& path);

/// Up to `count` bytes from the start of the file, to tell its format.
std::string read_file_start(const std::filesystem::path& path, size_t count);

/// A file that is written under a temporary name and takes its real one in `commit`. Until then, whatever happens,
/// an earlier file of that name stays whole. Its folder must exist. A device or a pipe is written directly.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  /// Removes the temporary file if there was no commit.
  ~OutputFile();

  /// Unbuffered: pass large pieces.
  void write(std::string_view bytes);
  void commit();

 private:
  std::filesystem::path path_;
  /// `path_` with links followed.
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
};

/// Replaces the file in one step, as OutputFile does.
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// Throws now if the file could not be written later. It leaves nothing behind.
void check_writable(const std::filesystem::path& path);

/// Makes the folder and those above it, where they are missing.
void make_folder(const std::filesystem::path& folder);

/// Such as ".obj" for "Scan.OBJ".
std::string lower_case_extension(const std::filesystem::path& path);

}  // namespace penumbra::internal
