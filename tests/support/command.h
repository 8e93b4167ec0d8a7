// Runs the `penumbra` binary that lies beside the test program.
#pragma once

#include <csignal>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace penumbra::internal::test {

struct CommandResult {
  /// Minus the signal's number if one ended the program.
  int exit_code = 0;
  std::string out;
  std::string err;

  /// Whether it exited with `code`, and printed one line of error, its last, which holds each of `parts`.
  [[nodiscard]] bool failed_with(int code, const std::vector<std::string>& parts) const;
};

struct CommandSetting {
  /// Lines such as "NAME=value", which win over the test's own environment.
  std::vector<std::string> environment;
  /// If set, it is asked every few milliseconds, and the program gets `signal` once it answers true.
  std::function<bool(const std::string& err_so_far)> interrupt_when;
  int signal = SIGINT;
};

/// Runs `penumbra ARGUMENTS` with no shell. `--device` names the back end under test unless the arguments have it.
CommandResult run_command(std::vector<std::string> arguments, const CommandSetting& setting = {});

/// All the bytes of a file; empty if there is none.
std::string contents_of(const std::filesystem::path& path);

}  // namespace penumbra::internal::test
