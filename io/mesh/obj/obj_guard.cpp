#include "io/mesh/obj/obj_guard.h"

#include <array>
#include <utility>

namespace penumbra::internal {
namespace {

/// Whether the word is v, v/vt, v//vn or v/vt/vn, in whole numbers that fit an int.
bool is_corner(std::string_view word) {
  constexpr int most_digits = 9;
  int digits = 0, slashes = 0;
  char last = '/';
  for (const char c : word) {
    if (c >= '0' && c <= '9') {
      if (++digits > most_digits) return false;
    } else if (c == '/') {
      ++slashes;
      if (slashes > 2 || (digits == 0 && (slashes == 1 || last != '/'))) return false;
      digits = 0;
    } else if ((c != '-' && c != '+') || last != '/') {
      return false;
    }
    last = c;
  }
  return digits > 0;
}

}  // namespace

void join_continued_lines(std::string& text) {
  if (text.find('\\') == std::string::npos) return;
  size_t kept = 0, joined = 0;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find('\n', start), text.size());
    const std::string_view line = trimmed(std::string_view(text).substr(start, end - start));
    const bool continues = line.ends_with('\\') && line.find('#') == std::string::npos;
    std::memmove(&text[kept], line.data(), line.size());
    kept += line.size();
    if (continues) text[kept - 1] = ' ';
    ++joined;
    if (!continues && end < text.size()) {
      std::fill_n(&text[kept], joined, '\n');
      kept += std::exchange(joined, 0);
    }
    start = end + 1;
  }
  text.resize(kept);
}

std::string_view take_keyword(std::string_view& line) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  if (line.starts_with(byte_order_mark)) line.remove_prefix(byte_order_mark.size());
  return take_word(line);
}

ObjGuard::int_type ObjGuard::underflow() {
  while (lines_.next_line()) {
    if (!check_line()) continue;
    line_ += '\n';
    setg(line_.data(), line_.data(), line_.data() + line_.size());
    return traits_type::to_int_type(line_[0]);
  }
  return traits_type::eof();
}

bool ObjGuard::check_line() {
  std::string_view words = lines_.rest();
  const std::string_view keyword = take_keyword(words);
  line_ = keyword;
  if (keyword == "f") {
    check_face(words);
  } else if (keyword == "v") {
    check_vertex(words);
  } else if (keyword == "vt") {
    check_texture_coordinate(words);
  } else if (keyword == "vn") {
    check_normal(words);
  } else {
    return false;
  }
  return true;
}

void ObjGuard::check_vertex(std::string_view words) {
  for (int axis = 0; axis < 3; ++axis) pass_number(take_word(words));
  std::array<float, 4> extras{};
  size_t count = 0;
  for (std::string_view word = take_word(words); !word.empty(); word = take_word(words), ++count) {
    const auto value = parse_number(word);
    if (!value) lines_.fail(why_not_a_number(word));
    if (count < extras.size()) extras[count] = static_cast<float>(*value);
  }
  if (count == 2 || count > extras.size()) {
    lines_.fail("a vertex has " + std::to_string(3 + count) + " numbers; give x y z, or x y z red green blue");
  }
  color_ = count >= 3 ? std::optional(Vec3f{extras[0], extras[1], extras[2]}) : std::nullopt;
}

void ObjGuard::check_texture_coordinate(std::string_view words) {
  pass_number(take_word(words));
  if (const std::string_view v = take_word(words); !v.empty()) pass_number(v);
}

void ObjGuard::check_normal(std::string_view words) {
  normal_is_undefined_ = words.find_first_of("nN") != std::string::npos || trimmed(words) == "-1.";  // Of "-1.#IND".
  if (normal_is_undefined_) words = "0 0 0";
  for (int axis = 0; axis < 3; ++axis) pass_number(take_word(words));
}

void ObjGuard::check_face(std::string_view words) {
  for (std::string_view word = take_word(words); !word.empty(); word = take_word(words)) {
    const std::string_view corner = word.substr(0, word.find_last_not_of('/') + 1);
    if (!is_corner(corner)) lines_.fail(in_quotes(word) + " is not a corner of a face, such as 7, 7/2, 7//3 or 7/2/3");
    (line_ += ' ') += corner;
  }
}

void ObjGuard::pass_number(std::string_view word) {
  if (!parse_number(word)) lines_.fail(why_not_a_number(word));
  (line_ += ' ') += word;
}

}  // namespace penumbra::internal
