#include <unistd.h>

#include <csignal>
#include <fstream>

#include "io/npy.h"
#include "tests/support/command.h"
#include "tests/support/test.h"

namespace penumbra::internal::test {
namespace {

namespace fs = std::filesystem;

/// Whether the command that this process runs has begun to fill a file in the folder, named or not.
bool is_writing_in(const fs::path& folder) {
  std::error_code error;
  for (const fs::directory_entry& process : fs::directory_iterator("/proc")) {
    std::string id, name, state;
    pid_t parent = 0;
    std::ifstream(process.path() / "stat") >> id >> name >> state >> parent;
    if (parent != getpid()) continue;
    for (fs::directory_iterator file(process.path() / "fd", error), end; !error && file != end; file.increment(error)) {
      std::error_code closed;
      if (fs::read_symlink(*file, closed).parent_path() == folder && fs::file_size(*file, closed) > 0 && !closed)
        return true;
    }
  }
  return false;
}

TEST_CASE("an interrupted convert leaves the earlier file, and no other", "[host]") {
  const TemporaryFolder folder;
  constexpr int64_t points = 3'000'000;
  write_npy(folder / "cloud.npy", {points, 3}, std::vector<float>(3 * points, 0.123F));
  const fs::path output = fs::canonical(folder.write("out/cloud.ply", "earlier"));
  const auto writing = [&](const std::string&) { return is_writing_in(output.parent_path()); };
  // The command would take on a SIGHUP that is ignored here.
  const sighandler_t earlier = std::signal(SIGHUP, SIG_DFL);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) {
    const CommandResult result =
        run_command({"convert", folder / "cloud.npy", "-o", output, "--encoding", "ascii", "--threads", "1"},
                    {.interrupt_when = writing, .signal = signal});
    CHECK(result.exit_code == 130);
    CHECK((contents_of(output) == "earlier"));
    CHECK(std::distance(fs::directory_iterator(output.parent_path()), {}) == 1);
  }

  std::signal(SIGHUP, SIG_IGN);
  const CommandResult under_nohup =
      run_command({"convert", folder / "cloud.npy", "-o", output}, {.interrupt_when = writing, .signal = SIGHUP});
  std::signal(SIGHUP, earlier);
  CHECK(under_nohup.exit_code == 0);
}

}  // namespace
}  // namespace penumbra::internal::test
