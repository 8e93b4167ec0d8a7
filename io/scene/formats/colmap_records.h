// The files of a COLMAP model, field by field: https://colmap.github.io/format.html
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "io/binary.h"
#include "io/text.h"

namespace penumbra::internal {

/// Both encodings hold the same fields in the same order, so each kind of record is parsed once.
class ColmapRecords {
 public:
  /// The extension tells the encoding.
  ColmapRecords(std::string bytes, const std::filesystem::path& path);
  ColmapRecords(const ColmapRecords&) = delete;
  ColmapRecords& operator=(const ColmapRecords&) = delete;

  bool next_record();
  [[nodiscard]] bool is_binary() const { return is_binary_; }
  [[nodiscard]] std::string where() const;
  /// The record's line, in a text file.
  LineReader& line() { return lines_; }

  /// T is the field's type in a binary file.
  template <class T>
  int64_t integer() {
    return is_binary_ ? static_cast<int64_t>(take<T>()) : lines_.integer();
  }
  /// It may be NaN or infinite.
  double any_number();
  double number();

  /// Reads an image's name, and passes over its observations.
  std::string end_image();
  /// Passes over a point's error and track.
  void end_point();

 private:
  void skip_line_of_observations();
  void skip(uint64_t count, size_t size);

  template <class T>
  T take() {
    const char* at = unread_.data();
    skip(1, sizeof(T));
    return load_bytes<T>(at);
  }

  std::string name_;
  bool is_binary_;
  std::string bytes_;
  std::string_view unread_;
  LineReader lines_;
  uint64_t count_ = 0;
  uint64_t record_ = 0;
};

}  // namespace penumbra::internal
