#include "app/shell/interrupt.h"

#include <unistd.h>

#include <csignal>
#include <mutex>
#include <set>
#include <string_view>
#include <thread>

#include "app/shell/exit_code.h"
#include "io/files.h"

namespace penumbra::internal {
namespace {

std::atomic<bool> raised = false;
std::atomic<int> guards = 0;

struct Folders {
  std::mutex mutex;
  std::set<std::string> names;
};

/// Never destroyed, since an interrupt may come while the program ends.
Folders& folders_in_use() {
  static auto* const folders = new Folders;
  return *folders;
}

[[noreturn]] void await_interrupts(const sigset_t& signals) {
  for (int signal = 0; sigwait(&signals, &signal) != 0 || (guards > 0 && !raised.exchange(true));) {
  }
  constexpr std::string_view message = "\npenumbra: interrupted\n";
  [[maybe_unused]] const auto written = write(STDERR_FILENO, message.data(), message.size());
  Folders& folders = folders_in_use();
  const std::scoped_lock lock(folders.mutex);
  remove_unfinished_files({folders.names.begin(), folders.names.end()});
  _exit(static_cast<int>(ExitCode::interrupted));
}

}  // namespace

void handle_interrupts() {
  sigset_t signals{};
  sigemptyset(&signals);
  sigaddset(&signals, SIGINT);
  sigaddset(&signals, SIGTERM);
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  const bool under_nohup = hangup.sa_handler == SIG_IGN;
  if (!under_nohup) sigaddset(&signals, SIGHUP);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  std::thread(await_interrupts, signals).detach();
}

void tidy_on_interrupt(const std::filesystem::path& folder) {
  Folders& folders = folders_in_use();
  const std::scoped_lock lock(folders.mutex);
  folders.names.insert(folder.string());
}

InterruptGuard::InterruptGuard() { ++guards; }
InterruptGuard::~InterruptGuard() { --guards; }

const std::atomic<bool>& interrupt_flag() { return raised; }

}  // namespace penumbra::internal
