// All that Penumbra asks of the operating system beyond the C++ standard library. A port replaces system.cpp.
#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>

namespace penumbra::internal::os {

/// Aligned to a cache line, to be released by std::free. Null if there is no memory.
void* allocate_aligned(size_t bytes);
/// How many cores this process may run on.
int usable_cores();
void call_in_child_after_fork(void (*function)());
/// Loads a shared library for good. Null if it, or the symbol, is not there.
void* library_symbol(const char* library, const char* name);

/// The device and inode numbers, which are the same by any path to a file. Nothing if there is no such file.
std::optional<std::pair<uint64_t, uint64_t>> file_identity(const std::filesystem::path& path);
/// A new file in `folder` that vanishes however the process ends, or null where the system has no such files.
std::FILE* open_unnamed(const std::filesystem::path& folder);
/// Gives such a file a name that is free. Sets errno and returns false if it cannot.
bool link_unnamed(std::FILE* file, const std::filesystem::path& name);
/// Holds the folder for the job `key` while the result lives, together with any process that gives the same key. Null
/// if a process with another key holds it. Where the file system has no locks, it always succeeds.
std::shared_ptr<void> lock_folder(const std::filesystem::path& folder, uint64_t key);
/// Extended attributes, without following links. Where the file system has none, they are lost and read as empty.
void set_attribute(const std::filesystem::path& file, const char* name, const std::string& value);
std::string attribute(const std::filesystem::path& file, const char* name);

// These concern the whole process, and are for app/ alone.

/// The width of the terminal on standard error, or nothing if that is no terminal.
std::optional<size_t> terminal_columns();
/// A value that is already set stays.
void set_default_environment(const char* name, const char* value);
/// From now on a thread of its own calls `handler` for each SIGINT, SIGTERM and SIGHUP (but not under nohup), and a
/// write past the limit on a file's size fails as on a full disk. Call it before any other thread starts.
void route_signals(void (*handler)());

}  // namespace penumbra::internal::os
