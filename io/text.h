// Text as people save and type it.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

#include "penumbra/error.h"

namespace penumbra::internal {

/// UTF-8 with no byte-order mark and "\n" line ends, from UTF-8, UTF-16 or UTF-32 (either byte order, with or without
/// a mark) and any line ends. Other bytes pass through unchanged.
std::string decode_text(std::string bytes);

/// `decode_text` of the file.
std::string read_text(const std::filesystem::path& path);

/// Text that is not valid UTF-8 is taken as Latin-1 and converted.
std::string as_utf8(std::string_view text);

/// Of ASCII letters only.
std::string lower_case(std::string_view text);

std::string_view trimmed(std::string_view text);

/// The text in quotes for a message: one line of limited length, without control characters.
std::string in_quotes(std::string_view text);

/// The order in which people count: "view2" comes before "view10".
bool natural_less(std::string_view a, std::string_view b);

/// The number, with zeros before it to make at least so many digits.
std::string zero_padded(int64_t number, size_t digits);

/// Removes the first word from `text` and returns it; empty if there is none. White space parts words.
std::string_view take_word(std::string_view& text);

/// The finite decimal number that the whole word spells, in any locale. "+1", ".5" and "1e-400" are numbers;
/// "0,5", "1x" and "nan" are not.
std::optional<double> parse_number(std::string_view word);

std::optional<int64_t> parse_integer(std::string_view word);

/// Why `parse_number` refuses the word, and the remedy, for a message.
std::string why_not_a_number(std::string_view word);

/// Walks decoded text by lines and words. Its errors begin with the file's name and the line's number.
class LineReader {
 public:
  /// `comment`, unless 0, hides the rest of a line. `lines_before` is for text cut from the middle of a file.
  LineReader(std::string_view text, std::string file_name, char comment = '#', int64_t lines_before = 0);

  /// Moves to the next line, blank or not. False at the end of the text.
  bool next_line();
  /// Moves to the next line that has a word.
  bool next_filled_line();

  /// What is left of this line, trimmed.
  [[nodiscard]] std::string_view rest() const { return trimmed(line_); }
  /// The text after this line.
  [[nodiscard]] std::string_view unread() const { return unread_; }
  /// From 1.
  [[nodiscard]] int64_t line_number() const { return line_number_; }

  /// The next word of this line; empty at its end.
  std::string_view word() { return take_word(line_); }
  /// The next word of this line, which must be a finite number.
  double number();
  int64_t integer();

  [[noreturn]] void fail(const std::string& cause) const;

 private:
  std::string_view unread_;
  std::string_view line_;
  std::string file_name_;
  char comment_;
  int64_t line_number_;
};

/// Such as "1 view" or "3 views".
std::string counted(size_t count, const std::string& thing);

}  // namespace penumbra::internal
