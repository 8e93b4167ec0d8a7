#include "app/shell/interrupt.h"

#include <unistd.h>

#include <csignal>
#include <string_view>

#include "app/shell/exit_code.h"

namespace penumbra::internal {
namespace {

std::atomic<bool> raised = false;
std::atomic<int> guards = 0;

void on_interrupt(int /*signal*/) {
  if (guards > 0 && !raised.exchange(true)) return;
  constexpr std::string_view message = "\npenumbra: interrupted\n";
  [[maybe_unused]] const auto written = write(STDERR_FILENO, message.data(), message.size());
  _exit(static_cast<int>(ExitCode::interrupted));
}

}  // namespace

void handle_interrupts() {
  struct sigaction action{};
  action.sa_handler = on_interrupt;
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

InterruptGuard::InterruptGuard() { ++guards; }
InterruptGuard::~InterruptGuard() { --guards; }

const std::atomic<bool>& interrupt_flag() { return raised; }

}  // namespace penumbra::internal
