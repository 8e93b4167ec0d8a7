#include "compute/runtime/program.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <utility>

namespace penumbra::internal::os {
namespace {

int wait_for(int process) {
  int status = 0;
  while (waitpid(process, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

}  // namespace

Program::Program(std::vector<std::string> words) {
  // The most that Linux allows anyone. A video's frames pass through several times sooner.
  constexpr int pipe_bytes = 1 << 20;
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) return;
  fcntl(ends[0], F_SETPIPE_SZ, pipe_bytes);
  output_.reset(fdopen(ends[0], "rb"));
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  if (errors_) posix_spawn_file_actions_adddup2(&actions, fileno(errors_.get()), STDERR_FILENO);
  // This process may have blocked the signals that should end it.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  std::vector<char*> arguments(words.size() + 1);
  std::ranges::transform(words, arguments.begin(), [](std::string& word) { return word.data(); });
  if (posix_spawnp(&process_, words[0].c_str(), &actions, &attributes, arguments.data(), environ) != 0) process_ = 0;
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
}

Program::~Program() {
  if (process_ == 0) return;
  kill(process_, SIGKILL);
  wait_for(process_);
}

bool Program::read(std::span<std::byte> bytes) {
  if (!has_started()) return false;
  do {
    std::clearerr(output_.get());
    bytes = bytes.subspan(std::fread(bytes.data(), 1, bytes.size(), output_.get()));
  } while (!bytes.empty() && std::ferror(output_.get()) != 0 && errno == EINTR);
  return bytes.empty();
}

std::optional<std::string> Program::read_line() {
  std::string line;
  for (std::byte letter{}; read({&letter, 1}); line += static_cast<char>(letter)) {
    if (letter == std::byte{'\n'}) return line;
  }
  return {};
}

bool Program::finish(std::string& complaint) {
  output_.reset();
  const int status = wait_for(std::exchange(process_, 0));
  std::array<char, 256> start{};
  if (errors_ && pread(fileno(errors_.get()), start.data(), start.size() - 1, 0) > 0) complaint = start.data();
  complaint.resize(std::min(complaint.size(), complaint.find('\n')));
  return status == 0;
}

}  // namespace penumbra::internal::os
