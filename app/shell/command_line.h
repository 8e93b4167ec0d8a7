#pragma once

#include "app/shell/exit_code.h"

namespace penumbra::internal {

/// Runs the command that the words name, or prints the help or the version. Throws Error, ArgumentError or Interrupted.
ExitCode run_command_line(int argc, const char* const* argv);

}  // namespace penumbra::internal
