// NumPy's .npz files: zip archives of .npy files, stored or deflated, with or without zip64.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "io/npy.h"

namespace penumbra::internal {

bool is_npz(std::string_view bytes);

/// An array is decoded only when it is asked for, so the others may be of any kind. The bytes must outlive this.
class NpzArchive {
 public:
  NpzArchive(std::string_view bytes, std::string file_name);

  /// Without ".npy", sorted as text.
  [[nodiscard]] std::vector<std::string> names() const;
  [[nodiscard]] bool has(const std::string& name) const { return entries_.contains(name); }
  /// Throws if the array's file is longer than `most_bytes`. The name must be in the archive.
  [[nodiscard]] NpyArray array(const std::string& name, uint64_t most_bytes) const;

 private:
  struct Entry {
    uint16_t method;
    uint32_t checksum;
    uint64_t size, stored_size, offset;
  };

  /// Returns where the next record starts.
  uint64_t read_directory_record(uint64_t at);
  [[nodiscard]] std::string_view slice(uint64_t at, uint64_t size) const;
  template <class T>
  [[nodiscard]] T field(uint64_t at) const {
    return load_bytes<T>(slice(at, sizeof(T)).data());  // NOLINT(bugprone-suspicious-stringview-data-usage)
  }
  void require(bool condition) const;

  std::string_view bytes_;
  std::string file_name_;
  std::map<std::string, Entry> entries_;
};

}  // namespace penumbra::internal
