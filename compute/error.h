#pragma once

#include <stdexcept>
#include <string>
#include <vector>

namespace penumbra {

/// Bad input or a failure. The message is one line: the file, the line or key, the cause and any remedy.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Options that cannot be used as given.
class UsageError : public Error {
 public:
  using Error::Error;
};

/// One-line notes about input that was usable but not as its author may expect. The command prints them.
using Warnings = std::vector<std::string>;

}  // namespace penumbra
