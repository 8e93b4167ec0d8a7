// What goes wrong, and what is worth knowing, as values that each front end words in its own terms.
#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

namespace penumbra {

/// Listed in <penumbra/cause.h>.
enum class Cause : int;

struct Notice {
  /// One line: the file and the line or key where there is one, what is wrong, and any remedy that holds for every
  /// caller.
  std::string text;
  Cause cause{};
  /// The argument or option concerned, as these headers spell it. May be empty.
  std::string argument{};
  /// The number of the view concerned.
  std::optional<int> view{};

  /// The text, after the argument's name if there is one.
  [[nodiscard]] std::string message() const { return argument.empty() ? text : argument + ": " + text; }
  bool operator==(const Notice&) const = default;
};

/// Input that was usable, but not as its author may expect. Functions append to the list that they are given.
using Warnings = std::vector<Notice>;

/// Bad input or a failure. `what()` is the notice's message.
class Error : public std::runtime_error {
 public:
  explicit Error(Notice notice)
      : std::runtime_error(notice.message()), notice_(std::make_shared<Notice>(std::move(notice))) {}
  explicit Error(std::string text, Cause cause = {}) : Error(Notice{std::move(text), cause}) {}

  [[nodiscard]] const Notice& notice() const { return *notice_; }

 private:
  /// Shared, so that copying the exception cannot throw.
  std::shared_ptr<const Notice> notice_;
};

/// Arguments or options that cannot be used as given.
class ArgumentError : public Error {
 public:
  using Error::Error;
  ArgumentError(std::string argument, std::string text, Cause cause = {})
      : Error(Notice{std::move(text), cause, std::move(argument)}) {}
};

}  // namespace penumbra
