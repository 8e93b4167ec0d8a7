// Reading and writing whole files. Every failure is an Error that names the file and the cause.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/find_file.h"
#include "penumbra/error.h"

namespace penumbra::internal {

/// The file's bytes. A pipe is read to its end.
std::string read_file(const std::filesystem::path& path);

/// Up to `count` bytes from the start of the file, to tell its format.
std::string read_file_start(const std::filesystem::path& path, size_t count);

/// A file that takes its name in `commit`. Until then, whatever happens, an earlier file of that name stays whole, and
/// the new one has no name, or a temporary one on a file system that needs it. Its folder must exist. A device or a
/// pipe is written directly.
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
  /// Tries temporary names until `create`, a system call, finds one free.
  void take_temporary_name(const std::function<int(const char*)>& create);

  std::filesystem::path path_;
  /// `path_` with links followed; empty if it is written directly.
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  int descriptor_ = -1;
};

/// Removes this process's temporary files, for a program that is about to end without running its destructors.
void remove_unfinished_files(const std::vector<std::filesystem::path>& folders);

/// Replaces the file in one step, as OutputFile does.
void write_file(const std::filesystem::path& path, std::string_view bytes);

/// Throws now if the file could not be written later. It leaves nothing behind.
void check_writable(const std::filesystem::path& path);

/// Makes the folder and those above it, where they are missing.
void make_folder(const std::filesystem::path& folder);

/// Such as ".obj" for "Scan.OBJ".
std::string lower_case_extension(const std::filesystem::path& path);

}  // namespace penumbra::internal
