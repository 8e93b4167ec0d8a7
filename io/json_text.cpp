#include "io/json_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <vector>

#include "io/limits.h"
#include "io/text.h"

namespace penumbra::internal {
namespace {

constexpr std::string_view no_break_space = "\xC2\xA0";

/// The comment, string, word or single mark that `text` starts with.
std::string_view first_token(std::string_view text) {
  if (text.starts_with('#') || text.starts_with("//")) return text.substr(0, text.find('\n'));
  if (text.starts_with("/*")) return text.substr(0, std::min(text.find("*/", 2), text.size()) + 2);
  if (text.starts_with(no_break_space)) return no_break_space;
  if (text[0] != '"') return text.substr(0, std::max<size_t>(text.find_first_of(" \t\r\n,:[]{}\"#/\xC2"), 1));
  size_t end = 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  return text.substr(0, end + 1);
}

}  // namespace

bool spells_non_finite(std::string_view word) {
  if (word.starts_with('-') || word.starts_with('+')) word.remove_prefix(1);
  const std::string lower = lower_case(word);
  return lower == "nan" || lower == "nan(ind)" || lower == "inf" || lower == "infinity";
}

std::string strict_json(std::string_view text, const std::string& file_name) {
  std::string strict;
  // The keys so far within each open bracket.
  std::vector<std::set<std::string_view>> open;
  std::string_view last;
  size_t last_at = 0;
  for (std::string_view token; !text.empty(); text.remove_prefix(token.size())) {
    token = first_token(text);
    const bool is_comment = token[0] == '#' || (token[0] == '/' && token.size() > 1);
    if (is_comment || token == no_break_space || trimmed(token).empty()) {
      strict += ' ' + std::string(std::ranges::count(token, '\n'), '\n');
      continue;
    }
    if (token == "{" || token == "[") open.emplace_back();
    if (open.size() > limits::json_depth) {
      throw Error(fmt::format("{}: JSON nesting is deeper than the limit of {}", file_name, limits::json_depth));
    }
    if (token == ":" && last.starts_with('"') && !open.empty() && !open.back().insert(last).second) {
      throw Error(fmt::format("{}: the key {} comes twice in one object; remove one", file_name,
                              in_quotes(last.substr(1, last.size() - 2))));
    }
    if ((token == "}" || token == "]") && !open.empty()) {
      open.pop_back();
      if (last == ",") strict[last_at] = ' ';
    }
    last = token;
    last_at = strict.size();
    strict += spells_non_finite(token) ? fmt::format("\"{}\"", token) : std::string(token);
  }
  return strict;
}

Error broken_json(std::string_view text, size_t at, const std::string& file_name) {
  const std::string_view before = text.substr(0, at);
  const std::string_view line = text.substr(before.rfind('\n') + 1);
  const std::string_view rest = text.substr(before.size());
  // An escape is at most as long as \uD83D.
  const std::string_view nearby = before.substr(before.size() - std::min<size_t>(before.size(), 5));
  const size_t comma = before.find_last_not_of("0123456789");
  const auto is_digit = [&](size_t index) { return index < text.size() && text[index] >= '0' && text[index] <= '9'; };
  std::string cause =
      "a comma, a quote or a bracket is missing or misplaced in " + in_quotes(trimmed(line.substr(0, line.find('\n'))));
  if (rest.empty()) {
    cause = "the file ends too soon; a bracket or a quote is not closed";
  } else if (nearby.find('\\') != std::string_view::npos) {
    cause = "a backslash in a string must be doubled; write paths with /";
  } else if (rest.starts_with('\'') || rest.starts_with("\xE2\x80")) {
    cause = "strings need straight double quotes";
  } else if (comma < before.size() && text[comma] == ',' && is_digit(comma - 1) && is_digit(comma + 1)) {
    cause = "a number with a decimal comma; use decimal points";
  }
  return Error(fmt::format("{}:{}: broken JSON: {}", file_name, std::ranges::count(before, '\n') + 1, cause));
}

}  // namespace penumbra::internal
