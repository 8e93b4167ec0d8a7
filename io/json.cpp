#include "io/json.h"

#include <array>
#include <charconv>

namespace penumbra::internal {
namespace {

/// Enough for the shortest form of any double.
using Digits = std::array<char, 32>;

/// The length of the UTF-8 sequence that `text` starts with, or 0 if it is not a valid one (RFC 3629).
size_t sequence_length(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return 1;
  const size_t length = lead < 0xC2 ? 0 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : lead < 0xF5 ? 4 : 0;
  if (length == 0 || length > text.size()) return 0;
  // The second byte's range rules out overlong forms, surrogates and code points past U+10FFFF.
  uint8_t low = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  uint8_t high = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  for (size_t k = 1; k < length; ++k, low = 0x80, high = 0xBF) {
    const auto byte = static_cast<uint8_t>(text[k]);
    if (byte < low || byte > high) return 0;
  }
  return length;
}

void append_string(std::string& text, std::string_view value) {
  constexpr std::string_view hexadecimal = "0123456789abcdef";
  text += '"';
  while (!value.empty()) {
    const size_t length = sequence_length(value);
    const char first = value[0];
    if (length == 0) {
      text += "\\ufffd";
    } else if (first == '"' || first == '\\') {
      text += {'\\', first};
    } else if (length == 1 && first < ' ') {
      text += {'\\', 'u', '0', '0', hexadecimal[first / 16], hexadecimal[first % 16]};
    } else {
      text += value.substr(0, length);
    }
    value.remove_prefix(max<size_t>(length, 1));
  }
  text += '"';
}

void append_number(std::string& text, double value) {
  // Counts are written in full, since readers take 1e+05 for a float.
  constexpr double largest_count = 1e15;
  Digits digits;
  if (!std::isfinite(value)) {
    text += "null";
  } else if (value == std::rint(value) && std::abs(value) < largest_count) {
    text += std::to_string(static_cast<int64_t>(value));
  } else {
    text.append(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr);
  }
}

}  // namespace

Json::Json(float value) : kind_(Kind::number) {
  Digits digits;
  std::from_chars(digits.data(), std::to_chars(digits.begin(), digits.end(), value).ptr, number_);
}

Json::Json(const Mat3d& matrix) : kind_(Kind::list) {
  for (const Vec3d& row : matrix.rows) push(row);
}

Json::Json(const Json&) = default;
Json::Json(Json&&) noexcept = default;
Json& Json::operator=(const Json&) = default;
Json& Json::operator=(Json&&) noexcept = default;
Json::~Json() = default;

Json Json::object() {
  Json json;
  json.kind_ = Kind::object;
  return json;
}

Json Json::list() {
  Json json;
  json.kind_ = Kind::list;
  return json;
}

Json& Json::set(std::string key, Json value) {
  keys_.push_back(std::move(key));
  return push(std::move(value));
}

Json& Json::push(Json value) {
  items_.push_back(std::move(value));
  return *this;
}

const Json* Json::find(std::string_view key) const {
  const auto found = std::ranges::find(keys_, key);
  return found == keys_.end() ? nullptr : &items_[found - keys_.begin()];
}

std::string Json::text() const {
  std::string text;
  append_to(text, 0, true);
  return text + '\n';
}

void Json::append_to(std::string& text, int depth, bool may_break) const {
  if (kind_ == Kind::null) text += "null";
  if (kind_ == Kind::boolean) text += number_ != 0 ? "true" : "false";
  if (kind_ == Kind::number) append_number(text, number_);
  if (kind_ == Kind::string) append_string(text, string_);
  if (kind_ != Kind::list && kind_ != Kind::object) return;

  const bool is_object = kind_ == Kind::object;
  const bool breaks = may_break && !items_.empty() && (is_object ? depth == 0 : items_[0].kind_ == Kind::object);
  const auto new_line = [&](int indent) { text += '\n' + std::string(2 * indent, ' '); };
  text += is_object ? '{' : '[';
  for (size_t i = 0; i < items_.size(); ++i) {
    if (i > 0) text += breaks ? "," : ", ";
    if (breaks) new_line(depth + 1);
    if (is_object) {
      append_string(text, keys_[i]);
      text += ": ";
    }
    items_[i].append_to(text, depth + 1, breaks);
  }
  if (breaks) new_line(depth);
  text += is_object ? '}' : ']';
}

}  // namespace penumbra::internal
