// Turns the words of the command line into values.
#include <algorithm>
#include <charconv>
#include <cmath>
#include <sstream>

#include "app/shell/command_line.h"
#include "penumbra/error.h"

namespace penumbra::internal {
namespace {

std::string joined(const std::vector<std::string>& words, const std::string& separator) {
  std::string text;
  for (const std::string& word : words) text += (text.empty() ? "" : separator) + word;
  return text;
}

std::string describe_range(const Option& option) {
  std::ostringstream text;
  text.precision(std::numeric_limits<double>::digits10);
  if (std::isinf(option.high)) {
    text << "at least " << option.low;
  } else {
    text << "from " << option.low << " to " << option.high;
  }
  return text.str();
}

template <class T>
void parse_number(const Option& option, const std::string& text, T& value) {
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), end, value);
  if (error == std::errc::result_out_of_range) throw ArgumentError("'" + text + "' is out of range");
  const auto number = static_cast<double>(value);
  if (error != std::errc{} || stop != end || !std::isfinite(number)) {
    if (std::is_integral_v<T>) throw ArgumentError("'" + text + "' is not a whole number");
    const bool has_comma = text.find(',') != std::string::npos;
    throw ArgumentError("'" + text + "' is not a number" + (has_comma ? "; write decimals with a point" : ""));
  }
  if (option.must_be_positive && number <= 0) throw ArgumentError("must be positive, not " + text);
  if (number < option.low || number > option.high) {
    throw ArgumentError("must be " + describe_range(option) + ", not " + text);
  }
}

}  // namespace

Option& Option::required() {
  is_required = true;
  return *this;
}

Option& Option::shown_as(std::string name) {
  value_name = std::move(name);
  return *this;
}

Option& Option::range(double lowest, double highest) {
  low = lowest;
  high = highest;
  return *this;
}

Option& Option::positive() {
  must_be_positive = true;
  return *this;
}

std::string Option::name() const { return names.substr(names.rfind(',') + 1); }

void parse_value(const Option& /*option*/, const std::string& text, std::string& value) { value = text; }

void parse_value(const Option& /*option*/, const std::string& text, std::filesystem::path& value) {
  if (text.empty()) throw ArgumentError("the name is empty");
  value = text;
}

void parse_value(const Option& option, const std::string& text, int& value) { parse_number(option, text, value); }
void parse_value(const Option& option, const std::string& text, int64_t& value) { parse_number(option, text, value); }
void parse_value(const Option& option, const std::string& text, double& value) { parse_number(option, text, value); }
void parse_value(const Option& option, const std::string& text, float& value) { parse_number(option, text, value); }

Option& Options::append(const std::string& names, const std::string& help, Option::Arity arity,
                        const std::string& shown_as, decltype(Option::store) store) {
  return options_.emplace_back(
      Option{.names = names, .help = help, .arity = arity, .value_name = shown_as, .store = std::move(store)});
}

Option& Options::flag(const std::string& names, bool& value, const std::string& help) {
  return append(names, help, Option::Arity::flag, "", [&value](const Option&, const auto&) { value = true; });
}

Option& Options::words(const std::string& names, const std::string& help, Option::Arity arity,
                       const std::vector<std::string>& known,
                       const std::function<void(const std::vector<size_t>&)>& store) {
  const std::string shown_as = joined(known, arity == Option::Arity::one ? "|" : ",");
  return append(names, help, arity, shown_as, [known, store](const Option&, const std::vector<std::string>& texts) {
    std::vector<size_t> chosen;
    for (const std::string& text : texts) {
      const auto index = static_cast<size_t>(std::ranges::find(known, text) - known.begin());
      if (index == known.size()) throw ArgumentError("'" + text + "' is not one of " + joined(known, ", "));
      if (std::ranges::find(chosen, index) == chosen.end()) chosen.push_back(index);
    }
    store(chosen);
  });
}

Option& Options::custom(const std::string& names, const std::string& shown_as,
                        const std::function<void(const std::string&)>& parse, const std::string& help) {
  return append(names, help, Option::Arity::one, shown_as,
                [parse](const Option&, const std::vector<std::string>& texts) { parse(texts.back()); });
}

void Options::example(const std::string& arguments, const std::string& effect) {
  examples_ += "\n  penumbra " + arguments + "\n      " + effect;
}

bool Options::given(const std::string& name) const {
  const auto option = std::ranges::find(options_, name, &Option::name);
  if (option == options_.end()) throw std::logic_error("there is no option " + name);
  return option->given;
}

}  // namespace penumbra::internal
