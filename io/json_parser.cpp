#include "io/json_parser.h"

#include <nlohmann/json.hpp>

#include "io/limits.h"
#include "io/text.h"

namespace penumbra::internal {
namespace {

/// The length of the string that `text` starts with, quotes included.
size_t string_length(std::string_view text) {
  size_t end = 1;
  while (end < text.size() && text[end] != '"') end += text[end] == '\\' ? 2 : 1;
  return std::min(end + 1, text.size());
}

/// The length of the comment that `text` starts with, or 0.
size_t comment_length(std::string_view text) {
  if (text.starts_with('#') || text.starts_with("//")) return std::min(text.find('\n'), text.size());
  const size_t end = text.starts_with("/*") ? text.find("*/", 2) : std::string_view::npos;
  return end == std::string_view::npos ? 0 : end + 2;
}

/// Strict JSON with the same lines.
std::string without_extensions(std::string_view text) {
  constexpr std::string_view no_break_space = "\xC2\xA0";
  std::string strict;
  size_t last_mark = 0;
  while (!text.empty()) {
    size_t taken = comment_length(text);
    if (taken > 0) {
      strict += ' ' + std::string(std::ranges::count(text.substr(0, taken), '\n'), '\n');
    } else if (text.starts_with(no_break_space)) {
      taken = no_break_space.size();
      strict += ' ';
    } else if (text.starts_with("NaN") || text.starts_with("Infinity") || text.starts_with("-Infinity")) {
      taken = text.find(text[0] == 'N' ? 'N' : 'y', 1) + 1;
      last_mark = strict.size();
      strict += '"' + std::string(text.substr(0, taken)) + '"';
    } else {
      taken = text[0] == '"' ? string_length(text) : 1;
      if ((text[0] == ']' || text[0] == '}') && !strict.empty() && strict[last_mark] == ',') strict[last_mark] = ' ';
      if (static_cast<unsigned char>(text[0]) > ' ') last_mark = strict.size();
      strict += text.substr(0, taken);
    }
    text.remove_prefix(taken);
  }
  return strict;
}

/// Builds a Json from the parser's events.
class Builder {
 public:
  Builder(std::string_view text, const std::string& file_name) : text_(text), file_name_(file_name) {}

  Json result;

  bool null() { return add({}); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(int64_t value) { return add(value); }
  bool number_unsigned(uint64_t value) { return add(value); }
  bool number_float(double value, const std::string& /*digits*/) { return add(value); }
  bool string(std::string& value) { return add(std::move(value)); }
  static bool binary(nlohmann::json::binary_t& /*value*/) { return false; }
  bool start_array(size_t /*size*/) { return open(Json::list()); }
  bool start_object(size_t /*size*/) { return open(Json::object()); }
  bool end_array() { return close(); }

  bool key(std::string& key) {
    open_.back().key = std::move(key);
    return true;
  }

  bool end_object() {
    const std::vector<std::string>& keys = open_.back().value.keys();
    std::vector<std::string_view> sorted(keys.begin(), keys.end());
    std::ranges::sort(sorted);
    if (const auto twice = std::ranges::adjacent_find(sorted); twice != sorted.end()) {
      throw Error(file_name_ + ": the key " + in_quotes(*twice) + " comes twice in one object; remove one");
    }
    return close();
  }

  [[noreturn]] bool parse_error(size_t position, const std::string& token, const nlohmann::json::exception& error) {
    const std::string_view before = text_.substr(0, std::min(position, text_.size() + 1) - 1);
    throw Error(file_name_ + ":" + std::to_string(std::ranges::count(before, '\n') + 1) +
                ": broken JSON: " + explain(error.what(), token, text_.substr(before.size())));
  }

 private:
  struct Open {
    Json value;
    std::string key;
  };

  static std::string explain(std::string_view message, std::string_view token, std::string_view rest) {
    const auto says = [&](std::string_view words) { return message.find(words) != std::string_view::npos; };
    if (rest.empty()) return "the file ends too soon; a bracket or a quote is not closed";
    if (says("overflow")) return in_quotes(token) + " is too large a number";
    if (says("backslash") || says("hex digits")) return "a backslash in a string must be doubled; write paths with /";
    if (says("invalid string")) return "a string is not closed on its line, or holds a control character";
    if (rest.starts_with('\'') || rest.starts_with("\xE2\x80")) return "strings need straight double quotes";
    if (says("object key") && says("unexpected number")) return "a number with a decimal comma; use decimal points";
    const size_t cause = message.find(" - ");
    std::string text(cause == std::string_view::npos ? message : message.substr(cause + 3));
    if (says("; last read"))
      text = text.substr(0, text.find("; last read")) + " at " + in_quotes(rest.substr(0, rest.find('\n')));
    return text;
  }

  bool add(Json value) {
    if (open_.empty()) {
      result = std::move(value);
    } else if (Open& parent = open_.back(); parent.value.kind() == Json::Kind::object) {
      parent.value.set(std::move(parent.key), std::move(value));
    } else {
      parent.value.push(std::move(value));
    }
    return true;
  }

  bool open(Json value) {
    if (open_.size() == limits::json_depth) {
      throw Error(file_name_ + ": JSON nesting is deeper than the limit of " + std::to_string(limits::json_depth));
    }
    open_.push_back({std::move(value)});
    return true;
  }

  bool close() {
    Json value = std::move(open_.back().value);
    open_.pop_back();
    return add(std::move(value));
  }

  std::string_view text_;
  const std::string& file_name_;
  std::vector<Open> open_;
};

}  // namespace

Json parse_json(std::string_view text, const std::string& file_name) {
  const std::string strict = without_extensions(as_utf8(text));
  Builder builder(strict, file_name);
  nlohmann::json::sax_parse(strict, &builder);
  return std::move(builder.result);
}

}  // namespace penumbra::internal
