// A command of the program. Its file ends with the line that lists it:
//
//   const Listed<InfoCommand> listed("info", "Describe a mesh, a cloud or cameras");
#pragma once

#include <memory>

#include "app/shell/command_line.h"
#include "app/shell/session.h"

namespace penumbra::internal {

enum class ExitCode { done = 0, failure = 1, usage = 2, far_from_targets = 3, interrupted = 130 };

class Command {
 public:
  virtual ~Command() = default;

  /// Binds options to members, and gives examples. `--device`, `--threads` and `--quiet` are added afterwards.
  virtual void declare(Options& options) = 0;
  /// Throws Error, ArgumentError or Interrupted to fail.
  virtual ExitCode run(Session& session, const Options& options) = 0;
  /// Whether to start opening the device at once.
  [[nodiscard]] virtual bool uses_device() const { return true; }
};

struct CommandEntry {
  std::string name;
  std::string summary;
  std::unique_ptr<Command> command;
};

inline std::vector<CommandEntry>& command_list() {
  static std::vector<CommandEntry> entries;
  return entries;
}

template <class T>
struct Listed {
  Listed(const char* name, const char* summary) { command_list().push_back({name, summary, std::make_unique<T>()}); }
};

}  // namespace penumbra::internal
