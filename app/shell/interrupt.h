// Ctrl-C, the SIGTERM with which a scheduler ends a job, and the SIGHUP of a terminal that closes.
#pragma once

#include <atomic>
#include <exception>
#include <filesystem>

namespace penumbra::internal {

/// Ends the command with exit code 130.
class Interrupted : public std::exception {};

/// From now on an interrupt ends the program at once with exit code 130, unless an InterruptGuard lives. Call it
/// before any thread starts.
void handle_interrupts();

/// Names a folder that the program writes in, so that ending at once leaves no unfinished file there.
void tidy_on_interrupt(const std::filesystem::path& folder);

/// While one lives, the first interrupt only raises a flag, so that the command can save its work. A second one still
/// ends the program.
class InterruptGuard {
 public:
  InterruptGuard();
  InterruptGuard(const InterruptGuard&) = delete;
  InterruptGuard& operator=(const InterruptGuard&) = delete;
  ~InterruptGuard();
};

const std::atomic<bool>& interrupt_flag();

inline bool interrupted() { return interrupt_flag().load(); }

}  // namespace penumbra::internal
