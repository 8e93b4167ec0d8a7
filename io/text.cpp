#include "io/text.h"

#include <fmt/format.h>
#include <rapidjson/encodedstream.h>
#include <rapidjson/memorystream.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <tuple>
#include <utility>

#include "io/files.h"

namespace penumbra::internal {
namespace {

bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

void append_utf8(std::string& text, unsigned code) {
  struct Appender {
    std::string& to;
    void Put(char byte) { to += byte; }
  } appender{text};
  rapidjson::UTF8<>::Encode(appender, code);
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

/// Reads the whole word, which may begin with a plus sign.
template <class T>
std::errc read_whole(std::string_view word, T& value) {
  if (word.starts_with('+') && !word.starts_with("+-")) word.remove_prefix(1);
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), value);
  return end == word.data() + word.size() ? error : std::errc::invalid_argument;
}

}  // namespace

std::string decode_text(std::string bytes) {
  constexpr unsigned replacement = 0xFFFD;
  rapidjson::MemoryStream memory(bytes.data(), bytes.size());
  rapidjson::AutoUTFInputStream<unsigned, rapidjson::MemoryStream> stream(memory);
  if (stream.GetType() != rapidjson::kUTF8) {
    std::string text;
    for (unsigned code = 0; stream.Peek() != 0 || stream.Tell() < bytes.size();) {
      const bool is_valid = rapidjson::AutoUTF<unsigned>::Decode(stream, &code);
      append_utf8(text, is_valid ? code : replacement);
    }
    bytes = std::move(text);
  }
  if (constexpr std::string_view mark = "\xEF\xBB\xBF"; bytes.starts_with(mark)) bytes.erase(0, mark.size());
  unify_line_ends(bytes);
  return bytes;
}

std::string read_text(const std::filesystem::path& path) { return decode_text(read_file(path)); }

std::string as_utf8(std::string_view text) {
  rapidjson::MemoryStream stream(text.data(), text.size());
  unsigned code = 0;
  bool is_valid = true;
  while (is_valid && stream.Tell() < text.size()) is_valid = rapidjson::UTF8<>::Decode(stream, &code);
  if (is_valid) return std::string(text);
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
  constexpr size_t longest = 100, longest_character = 4;
  // Cut within a character, the whole would be taken for Latin-1.
  size_t end = longest;
  while (end < text.size() && end > longest - longest_character && (text[end] & 0xC0) == 0x80) --end;
  std::string shown = as_utf8(text.substr(0, end));
  std::ranges::replace_if(shown, [](char c) { return static_cast<uint8_t>(c) < ' ' || c == '\x7F'; }, '?');
  return fmt::format("'{}{}'", shown, text.size() > longest ? "..." : "");
}

bool natural_less(std::string_view a, std::string_view b) {
  // A run of digits sorts by its length without leading zeros, and then as text.
  const auto take_piece = [](std::string_view& text) {
    const size_t digits = std::min(text.find_first_not_of("0123456789"), text.size());
    const size_t zeros = std::min(text.find_first_not_of('0'), digits);
    const std::tuple piece(digits > 0 ? '0' : text[0], digits - zeros, text.substr(zeros, digits - zeros));
    text.remove_prefix(std::max<size_t>(digits, 1));
    return piece;
  };
  std::string_view rest_a = a;
  std::string_view rest_b = b;
  while (!rest_a.empty() && !rest_b.empty()) {
    const auto order = take_piece(rest_a) <=> take_piece(rest_b);
    if (order != 0) return order < 0;
  }
  return rest_a.empty() && rest_b.empty() ? a < b : rest_a.empty();
}

std::string zero_padded(int64_t number, size_t digits) { return fmt::format("{:0{}}", number, digits); }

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
  throw Error(fmt::format("{}: line {}: {}", file_name_, line_number_, cause));
}

std::string counted(size_t count, const std::string& thing) {
  return fmt::format("{} {}{}", count, thing, count == 1 ? "" : "s");
}

}  // namespace penumbra::internal
