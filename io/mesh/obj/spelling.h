// tinyobjloader reads what it cannot understand as 0, so the spelling of each word is checked before it is passed on.
#pragma once

#include <string_view>

namespace penumbra::internal {

/// Removes the digits that the word begins with. Returns how many digits there were.
inline size_t take_digits(std::string_view& word, bool may_have_sign) {
  if (may_have_sign && (word.starts_with('-') || word.starts_with('+'))) word.remove_prefix(1);
  size_t count = 0;
  while (count < word.size() && word[count] >= '0' && word[count] <= '9') ++count;
  word.remove_prefix(count);
  return count;
}

inline bool take_mark(std::string_view& word, char mark) {
  const bool found = word.starts_with(mark);
  if (found) word.remove_prefix(1);
  return found;
}

/// Such as 1, -.5 or 2.e-3.
inline bool is_decimal(std::string_view word) {
  size_t digits = take_digits(word, true);
  if (take_mark(word, '.')) digits += take_digits(word, false);
  if ((take_mark(word, 'e') || take_mark(word, 'E')) && take_digits(word, true) == 0) return false;
  return digits > 0 && word.empty();
}

/// v, v/vt, v//vn or v/vt/vn, in whole numbers that fit an int.
inline bool is_corner(std::string_view word) {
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
