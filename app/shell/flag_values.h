// What the value of a flag may be. Each check says what is wrong, and CLI11 puts the flag's name before that.
#pragma once

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <cmath>
#include <limits>
#include <ranges>
#include <string>
#include <vector>

#include "penumbra/vec.h"

namespace penumbra::internal {

constexpr double unbounded = std::numeric_limits<double>::infinity();

/// Finite and decimal. CLI11 alone would take "nan", and read the view "0010" as 8.
template <class T>
T parse_decimal(const std::string& text, double low = -unbounded, double high = unbounded) {
  T value{};
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), end, value);
  if (error == std::errc::result_out_of_range) throw CLI::ValidationError(fmt::format("'{}' is out of range", text));
  const auto number = static_cast<double>(value);
  if (error != std::errc{} || stop != end || !std::isfinite(number)) {
    const char* hint = text.find(',') != std::string::npos ? "; write decimals with a point" : "";
    throw CLI::ValidationError(std::is_integral_v<T> ? fmt::format("'{}' is not a whole number", text)
                                                     : fmt::format("'{}' is not a number{}", text, hint));
  }
  if (number >= low && number <= high) return value;
  throw CLI::ValidationError(high == unbounded ? fmt::format("must be at least {}, not {}", low, text)
                                               : fmt::format("must be from {} to {}, not {}", low, high, text));
}

/// For `transform`.
template <class T = int>
auto whole(double low = -unbounded, double high = unbounded) {
  return [=](const std::string& text) { return fmt::to_string(parse_decimal<T>(text, low, high)); };
}

/// For `transform`. CLI11 reads through long double, which rounds twice unless the digits are hexadecimal.
inline std::string real(const std::string& text) { return fmt::format("{:a}", parse_decimal<double>(text)); }

inline std::string positive(const std::string& text) {
  if (parse_decimal<double>(text) <= 0) throw CLI::ValidationError("must be positive, not " + text);
  return real(text);
}

/// Two whole numbers on either side of one of `separators`.
inline std::pair<int, int> parse_pair(const std::string& text, const char* separators, const char* example, int low,
                                      int high) {
  const size_t split = text.find_first_of(separators);
  if (split == std::string::npos) throw CLI::ValidationError(fmt::format("'{}' is not of the form {}", text, example));
  return {parse_decimal<int>(text.substr(0, split), low, high), parse_decimal<int>(text.substr(split + 1), low, high)};
}

inline Vec4f parse_color(const std::string& text) {
  if (text == "transparent") return {0, 0, 0, 0};
  if (text == "black") return {0, 0, 0, 1};
  if (text == "white") return {1, 1, 1, 1};
  std::string digits = text.substr(text.starts_with('#') ? 1 : 0);
  if (digits.size() == 6) digits += "ff";
  uint32_t bits = 0;
  const char* end = digits.data() + digits.size();
  if (digits.size() != 8 || std::from_chars(digits.data(), end, bits, 16).ptr != end) {
    throw CLI::ValidationError(
        fmt::format("'{}' is not transparent, black, white, RRGGBB or RRGGBBAA in hexadecimal", text));
  }
  const auto channel = [bits](int shift) { return static_cast<float>((bits >> shift) & UINT8_MAX) / UINT8_MAX; };
  return {channel(24), channel(16), channel(8), channel(0)};
}

/// For `each`. It is checked here so that a mistyped name is bad usage even for a command that needs no device.
inline void check_device_name(const std::string& name) {
  const std::string prefix = "cuda:";
  const bool numbered = name.starts_with(prefix) && name.size() > prefix.size() &&
                        name.find_first_not_of("0123456789", prefix.size()) == std::string::npos;
  if (numbered || name == "auto" || name == "cpu" || name == "cuda") return;
  throw CLI::ValidationError(fmt::format("'{}' is not auto, cpu, cuda or cuda:N", name));
}

/// For `each`. A script's unset variable must not pass for a file that was not asked for.
inline void check_named(const std::string& path) {
  if (path.empty()) throw CLI::ValidationError("the name is empty");
}

/// Calls `take` with each item between commas. CLI11's own splitting would read "1,,2" as "1,2".
inline auto items(const std::function<void(const std::string&)>& take) {
  return [take](const std::string& text) {
    for (const std::string& item : CLI::detail::split(text + ',', ',')) take(CLI::detail::trim_copy(item));
  };
}

template <class T>
using Words = std::vector<std::pair<std::string, T>>;

template <class T>
T meaning_of(const std::string& word, const Words<T>& words) {
  for (const auto& [known, meaning] : words) {
    if (known == word) return meaning;
  }
  throw CLI::ValidationError(fmt::format("'{}' is not one of {}", word, fmt::join(std::views::keys(words), ", ")));
}

/// Makes the option store the meaning of one of the words. The default comes first.
template <class T>
CLI::Option* one_of(CLI::Option* option, T& value, const std::type_identity_t<Words<T>>& words) {
  return option->type_name(fmt::format("{}", fmt::join(std::views::keys(words), "|")))
      ->each([&value, words](const std::string& word) { value = meaning_of(word, words); });
}

/// The same for several, joined by commas. Repeats are dropped.
template <class T>
CLI::Option* some_of(CLI::Option* option, std::vector<T>& values, const std::type_identity_t<Words<T>>& words) {
  return option->type_name(fmt::format("{}", fmt::join(std::views::keys(words), ",")))
      ->take_all()
      ->each(items([&values, words](const std::string& word) {
        const T meaning = meaning_of(word, words);
        if (std::ranges::count(values, meaning) == 0) values.push_back(meaning);
      }));
}

}  // namespace penumbra::internal
