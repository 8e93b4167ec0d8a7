#include "io/text.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <utility>

#include "io/files.h"

namespace penumbra::internal {
namespace {

bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

void append_utf8(std::string& text, uint32_t code) {
  if (code < 0x80) {
    text += static_cast<char>(code);
    return;
  }
  const int following = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  text += static_cast<char>((0xFF80U >> following) | (code >> (6 * following)));
  for (int k = following - 1; k >= 0; --k) text += static_cast<char>(0x80U | ((code >> (6 * k)) & 0x3FU));
}

struct Encoding {
  size_t unit_bytes;
  bool big_endian;

  [[nodiscard]] uint32_t unit(std::string_view bytes, size_t index) const {
    uint32_t value = 0;
    for (size_t k = 0; k < unit_bytes; ++k) {
      value = value << 8U | static_cast<uint8_t>(bytes[index * unit_bytes + (big_endian ? k : unit_bytes - 1 - k)]);
    }
    return value;
  }
};

/// Known by a byte-order mark, or by two ASCII characters at the start.
std::optional<Encoding> wide_encoding(std::string_view bytes) {
  constexpr uint32_t byte_order_mark = 0xFEFF;
  for (const Encoding encoding : {Encoding{4, false}, Encoding{4, true}, Encoding{2, false}, Encoding{2, true}}) {
    const size_t units = bytes.size() / encoding.unit_bytes;
    const auto is_ascii = [&](size_t k) { return encoding.unit(bytes, k) > 0 && encoding.unit(bytes, k) < 0x80; };
    if (units >= 1 && encoding.unit(bytes, 0) == byte_order_mark) return encoding;
    if (units >= 2 && is_ascii(0) && is_ascii(1)) return encoding;
  }
  return std::nullopt;
}

std::string wide_to_utf8(std::string_view bytes, const Encoding& encoding) {
  constexpr uint32_t replacement = 0xFFFD, last_code = 0x10FFFF, high_surrogate = 0xD800, low_surrogate = 0xDC00;
  const auto is = [](uint32_t unit, uint32_t surrogate) { return unit >> 10U == surrogate >> 10U; };
  const size_t units = bytes.size() / encoding.unit_bytes;
  std::string text;
  text.reserve(units);
  for (size_t i = 0; i < units; ++i) {
    uint32_t code = encoding.unit(bytes, i);
    if (is(code, high_surrogate) && i + 1 < units && is(encoding.unit(bytes, i + 1), low_surrogate)) {
      code = 0x10000 + ((code - high_surrogate) << 10U) + (encoding.unit(bytes, ++i) - low_surrogate);
    }
    append_utf8(text, code > last_code || is(code, high_surrogate) || is(code, low_surrogate) ? replacement : code);
  }
  return text;
}

void unify_line_ends(std::string& text) {
  size_t kept = text.find('\r');
  if (kept == std::string::npos) return;
  for (size_t i = kept; i < text.size(); ++i) {
    if (text[i] == '\r' && text[i + 1] == '\n') ++i;
    text[kept++] = text[i] == '\r' ? '\n' : text[i];
  }
  text.resize(kept);
}

bool is_utf8(std::string_view text) {
  int expected = 0;
  for (const char c : text) {
    const auto byte = static_cast<uint8_t>(c);
    const bool follows = byte >> 6U == 2;
    if (follows != (expected > 0) || byte == 0xC0 || byte == 0xC1 || byte > 0xF4) return false;
    expected = follows ? expected - 1 : byte >= 0xF0 ? 3 : byte >= 0xE0 ? 2 : byte >= 0xC0 ? 1 : 0;
  }
  return expected == 0;
}

/// Reads the whole word, which may begin with a plus sign.
template <class T>
std::errc read_whole(std::string_view word, T& value) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  return end == word.data() + word.size() ? error : std::errc::invalid_argument;
}

}  // namespace

std::string decode_text(std::string bytes) {
  constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";
  if (const auto encoding = wide_encoding(bytes)) bytes = wide_to_utf8(bytes, *encoding);
  if (bytes.starts_with(utf8_mark)) bytes.erase(0, utf8_mark.size());
  unify_line_ends(bytes);
  return bytes;
}

std::string read_text(const std::filesystem::path& path) { return decode_text(read_file(path)); }

std::string as_utf8(std::string_view text) {
  if (is_utf8(text)) return std::string(text);
  std::string converted;
  for (const char c : text) append_utf8(converted, static_cast<uint8_t>(c));
  return converted;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return lower;
}

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
  return text;
}

std::string in_quotes(std::string_view text) {
  constexpr size_t longest = 100;
  std::string shown = as_utf8(text.substr(0, longest));
  std::ranges::replace_if(shown, [](char c) { return static_cast<uint8_t>(c) < ' ' || c == '\x7F'; }, '?');
  return "'" + shown + (text.size() > longest ? "...'" : "'");
}

std::string zero_padded(int64_t number, size_t digits) {
  const std::string text = std::to_string(number);
  return std::string(digits - std::min(digits, text.size()), '0') + text;
}

std::string_view take_word(std::string_view& text) {
  size_t start = 0;
  while (start < text.size() && is_space(text[start])) ++start;
  size_t end = start;
  while (end < text.size() && !is_space(text[end])) ++end;
  const std::string_view word = text.substr(start, end - start);
  text.remove_prefix(end);
  return word;
}

std::optional<double> parse_number(std::string_view word) {
  double value = 0;
  const std::errc error = read_whole(word, value);
  const bool underflows = error == std::errc::result_out_of_range && lower_case(word).find("e-") != std::string::npos;
  if (underflows) return 0.0;
  return error == std::errc{} && std::isfinite(value) ? std::optional(value) : std::nullopt;
}

std::optional<int64_t> parse_integer(std::string_view word) {
  int64_t value = 0;
  return read_whole(word, value) == std::errc{} ? std::optional(value) : std::nullopt;
}

std::string why_not_a_number(std::string_view word) {
  if (word.empty()) return "a number is missing";
  std::string with_point(word);
  std::ranges::replace(with_point, ',', '.');
  if (!word.ends_with(',') && parse_number(with_point)) {
    return in_quotes(word) + " has a decimal comma; save the file with decimal points";
  }
  double value = 0;
  const bool spells_one = read_whole(word, value) != std::errc::invalid_argument;
  return in_quotes(word) + (spells_one ? " is not a finite number" : " is not a number");
}

LineReader::LineReader(std::string_view text, std::string file_name, char comment, int64_t lines_before)
    : unread_(text), file_name_(std::move(file_name)), comment_(comment), line_number_(lines_before) {}

bool LineReader::next_line() {
  line_ = unread_.substr(0, unread_.find('\n'));
  if (unread_.empty()) return false;
  unread_.remove_prefix(std::min(line_.size() + 1, unread_.size()));
  if (comment_ != 0) line_ = line_.substr(0, line_.find(comment_));
  ++line_number_;
  return true;
}

bool LineReader::next_filled_line() {
  while (next_line()) {
    if (!rest().empty()) return true;
  }
  return false;
}

double LineReader::number() {
  const std::string_view text = word();
  const auto value = parse_number(text);
  if (!value) fail(why_not_a_number(text));
  return *value;
}

int64_t LineReader::integer() {
  const std::string_view text = word();
  const auto value = parse_integer(text);
  if (!value) fail(text.empty() ? "a whole number is missing" : in_quotes(text) + " is not a whole number in range");
  return *value;
}

void LineReader::fail(const std::string& cause) const {
  throw Error(file_name_ + ": line " + std::to_string(line_number_) + ": " + cause);
}

}  // namespace penumbra::internal
