#include "tests/support/command.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

#include "penumbra/error.h"
#include "tests/support/test.h"

namespace penumbra::internal::test {
namespace {

std::vector<char*> pointers_to(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1, nullptr);
  std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
  return pointers;
}

pid_t start(std::vector<std::string> arguments, std::vector<std::string> environment, const TemporaryFolder& streams) {
  const std::filesystem::path binary = std::filesystem::read_symlink("/proc/self/exe").parent_path() / "penumbra";
  arguments.insert(arguments.begin(), binary.string());
  for (char** line = environ; *line != nullptr; ++line) environment.emplace_back(*line);
  posix_spawn_file_actions_t actions{};
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, (streams / "out").c_str(), O_WRONLY | O_CREAT, S_IRWXU);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, (streams / "err").c_str(), O_WRONLY | O_CREAT, S_IRWXU);
  pid_t process = 0;
  const int error = posix_spawn(&process, binary.c_str(), &actions, nullptr, pointers_to(arguments).data(),
                                pointers_to(environment).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw Error("cannot run " + binary.string());
  return process;
}

}  // namespace

bool CommandResult::failed_with(int code, const std::vector<std::string>& parts) const {
  const size_t start = err.find("penumbra: error: ");
  if (exit_code != code || start == std::string::npos || err.find('\n', start) != err.size() - 1) return false;
  return std::ranges::all_of(parts,
                             [&](const std::string& part) { return err.find(part, start) != std::string::npos; });
}

CommandResult run_command(std::vector<std::string> arguments, const CommandSetting& setting) {
  const bool names_command = !arguments.empty() && !arguments[0].starts_with('-') && arguments[0] != "help";
  if (names_command && std::ranges::find(arguments, "--device") == arguments.end()) {
    arguments.insert(arguments.begin() + 1, {"--device", device().name()});
  }
  const TemporaryFolder streams;
  const pid_t process = start(std::move(arguments), setting.environment, streams);
  int status = 0;
  bool watching = static_cast<bool>(setting.interrupt_when);
  while (waitpid(process, &status, watching ? WNOHANG : 0) == 0) {
    if (setting.interrupt_when(contents_of(streams / "err"))) {
      kill(process, setting.signal);
      watching = false;
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
  return {.exit_code = WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status),
          .out = contents_of(streams / "out"),
          .err = contents_of(streams / "err")};
}

std::string contents_of(const std::filesystem::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

}  // namespace penumbra::internal::test
