#include "io/mesh/obj/spelling.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "io/text.h"

namespace penumbra::internal {
namespace {

/// Removes the digits that the word begins with. Returns how many digits there were.
size_t take_digits(std::string_view& word, bool may_have_sign) {
  if (may_have_sign && (word.starts_with('-') || word.starts_with('+'))) word.remove_prefix(1);
  size_t count = 0;
  while (count < word.size() && word[count] >= '0' && word[count] <= '9') ++count;
  word.remove_prefix(count);
  return count;
}

bool take_mark(std::string_view& word, char mark) {
  const bool found = word.starts_with(mark);
  if (found) word.remove_prefix(1);
  return found;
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
  std::string_view word = take_word(line);
  if (const size_t hash = word.find('#'); hash != std::string::npos) {
    word = word.substr(0, hash);
    line = {};
  }
  return word;
}

std::string_view without_comment(std::string_view text) {
  std::string_view rest = text;
  for (std::string_view word = take_word(rest); !word.empty(); word = take_word(rest)) {
    if (word == "#") return trimmed(text.substr(0, word.data() - text.data()));
  }
  return text;
}

bool is_decimal(std::string_view word) {
  size_t digits = take_digits(word, true);
  if (take_mark(word, '.')) digits += take_digits(word, false);
  if ((take_mark(word, 'e') || take_mark(word, 'E')) && take_digits(word, true) == 0) return false;
  return digits > 0 && word.empty();
}

bool is_corner(std::string_view word) {
  constexpr size_t most_digits = 9;
  for (int part = 0; part < 3; ++part) {
    if (part == 1 && take_mark(word, '/')) continue;
    const size_t digits = take_digits(word, true);
    if (digits == 0 || digits > most_digits) return false;
    if (!take_mark(word, '/')) return word.empty();
  }
  return false;
}

}  // namespace penumbra::internal
