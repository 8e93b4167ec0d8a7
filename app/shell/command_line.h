// How a command says what it takes. Options are plain data here; only command_line.cpp sees the parser.
#pragma once

#include <deque>
#include <filesystem>
#include <functional>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace penumbra::internal {

/// One option, flag or positional argument. The setters chain.
struct Option {
  enum class Arity { flag, one, comma_list, many };

  /// "-o,--output" for an option, "MESH" for a positional argument.
  std::string names;
  std::string help;
  Arity arity = Arity::one;
  /// What the help shows in place of the value.
  std::string value_name;
  /// Takes the values as typed. Throws ArgumentError with the cause; the option's name is put before it.
  std::function<void(const Option&, const std::vector<std::string>&)> store;
  bool is_required = false;
  double low = -std::numeric_limits<double>::infinity();
  double high = std::numeric_limits<double>::infinity();
  bool must_be_positive = false;
  /// Whether the user gave it. Known once the line is parsed.
  bool given = false;

  Option& required();
  Option& shown_as(std::string name);
  /// Numbers must lie in [lowest, highest].
  Option& range(double lowest, double highest = std::numeric_limits<double>::infinity());
  Option& positive();
  /// The last of `names`.
  [[nodiscard]] std::string name() const;
};

/// These throw ArgumentError unless all of `text` is a value that `option` allows. Numbers are finite.
void parse_value(const Option& option, const std::string& text, std::string& value);
void parse_value(const Option& option, const std::string& text, std::filesystem::path& value);
void parse_value(const Option& option, const std::string& text, int& value);
void parse_value(const Option& option, const std::string& text, int64_t& value);
void parse_value(const Option& option, const std::string& text, double& value);
void parse_value(const Option& option, const std::string& text, float& value);

template <class T>
void parse_value(const Option& option, const std::string& text, std::optional<T>& value) {
  parse_value(option, text, value.emplace());
}

/// Words and what they mean. The default comes first.
template <class T>
using Choices = std::vector<std::pair<std::string, T>>;

/// A command's options. Each is bound to a variable, which keeps its value unless the option is given.
class Options {
 public:
  /// T is any type that `parse_value` takes.
  template <class T>
  Option& add(const std::string& names, T& value, const std::string& help) {
    return append(names, help, Option::Arity::one, value_name<T>(),
                  [&value](const Option& option, const auto& texts) { parse_value(option, texts.back(), value); });
  }

  /// Values joined by commas for an option; one or more words for a positional argument.
  template <class T>
  Option& list(const std::string& names, std::vector<T>& values, const std::string& help) {
    const auto arity = names.starts_with('-') ? Option::Arity::comma_list : Option::Arity::many;
    return append(names, help, arity, value_name<T>(), [&values](const Option& option, const auto& texts) {
      values.clear();
      for (const std::string& text : texts) parse_value(option, text, values.emplace_back());
    });
  }

  Option& flag(const std::string& names, bool& value, const std::string& help);

  /// One of some words. T may be a std::optional.
  template <class T>
  Option& choice(const std::string& names, T& value, const std::type_identity_t<Choices<T>>& choices,
                 const std::string& help) {
    return words(names, help, Option::Arity::one, words_of(choices),
                 [&value, choices](const std::vector<size_t>& chosen) { value = choices[chosen.back()].second; });
  }

  /// Several of some words, joined by commas. Repeats are dropped.
  template <class T>
  Option& choice_list(const std::string& names, std::vector<T>& values, const std::type_identity_t<Choices<T>>& choices,
                      const std::string& help) {
    return words(names, help, Option::Arity::comma_list, words_of(choices),
                 [&values, choices](const std::vector<size_t>& chosen) {
                   values.clear();
                   for (const size_t index : chosen) values.push_back(choices[index].second);
                 });
  }

  /// A value with a syntax of its own. `parse` throws ArgumentError with the cause.
  Option& custom(const std::string& names, const std::string& shown_as,
                 const std::function<void(const std::string&)>& parse, const std::string& help);

  /// A line for the end of the help: what follows "penumbra", and what it does.
  void example(const std::string& arguments, const std::string& effect);

  /// Whether the user gave the option whose last name is `name`, such as "--output".
  [[nodiscard]] bool given(const std::string& name) const;

  std::deque<Option>& all() { return options_; }
  [[nodiscard]] const std::string& examples() const { return examples_; }

 private:
  template <class T>
  static const char* value_name() {
    if constexpr (std::is_same_v<T, std::filesystem::path>) return "FILE";
    return std::is_same_v<T, std::string> ? "TEXT" : "N";
  }

  template <class T>
  static std::vector<std::string> words_of(const Choices<T>& choices) {
    std::vector<std::string> result(choices.size());
    for (size_t i = 0; i < choices.size(); ++i) result[i] = choices[i].first;
    return result;
  }

  Option& append(const std::string& names, const std::string& help, Option::Arity arity, const std::string& shown_as,
                 decltype(Option::store) store);
  Option& words(const std::string& names, const std::string& help, Option::Arity arity,
                const std::vector<std::string>& known, const std::function<void(const std::vector<size_t>&)>& store);

  /// A deque, so that references stay good as it grows.
  std::deque<Option> options_;
  std::string examples_;
};

struct Subcommand {
  std::string name;
  std::string summary;
  Options options;
};

/// Stores the arguments through the options of the subcommand that they name, and returns its index. Returns nothing
/// after printing the help or the version. Throws ArgumentError.
std::optional<size_t> parse_command_line(int argc, const char* const* argv, std::deque<Subcommand>& subcommands);

}  // namespace penumbra::internal
