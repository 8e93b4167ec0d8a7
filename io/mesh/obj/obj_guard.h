// Stands between an OBJ file and tinyobjloader, which reads what it cannot understand as 0 and knows no line numbers.
#pragma once

#include <optional>
#include <streambuf>
#include <string>
#include <string_view>

#include "compute/math/vec.h"
#include "io/text.h"

namespace penumbra::internal {

/// Joins each line that ends in a backslash to the next. The lines that follow keep their numbers.
void join_continued_lines(std::string& text);

/// Removes a line's first word and returns it, without the byte-order mark that joining two files leaves there.
std::string_view take_keyword(std::string_view& line);

/// A stream of the v, vt, vn and f lines of `lines`, checked and without comments. It gives out one line at a time,
/// so that `lines` is at the line that the library is reading. A bad line throws Error.
class ObjGuard : public std::streambuf {
 public:
  explicit ObjGuard(LineReader& lines) : lines_(lines) {}

  /// The color on the current v line, which the library does not pass on.
  [[nodiscard]] const std::optional<Vec3f>& color() const { return color_; }
  /// Whether the current vn line is NaN, as exporters write for degenerate faces. The library is given zeros.
  [[nodiscard]] bool normal_is_undefined() const { return normal_is_undefined_; }

 protected:
  int_type underflow() override;

 private:
  /// Puts the line to give out into `line_`. False if this is no line for the library.
  bool check_line();
  void check_vertex(std::string_view words);
  void check_texture_coordinate(std::string_view words);
  void check_normal(std::string_view words);
  void check_face(std::string_view words);
  void pass_number(std::string_view word);

  LineReader& lines_;
  std::string line_;
  std::optional<Vec3f> color_;
  bool normal_is_undefined_ = false;
};

}  // namespace penumbra::internal
