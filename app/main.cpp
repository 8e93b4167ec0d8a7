// Runs one command, and turns whatever goes wrong into one line and an exit code.
#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <iostream>

#include "app/shell/command.h"
#include "app/shell/interrupt.h"
#include "app/shell/remedies.h"

namespace penumbra::internal {
namespace {

/// Far beyond any machine, yet few enough to start.
constexpr int most_threads = 1024;

/// Checked here, so that a mistyped name is bad usage even for a command that needs no device.
std::string checked_device_name(const std::string& name) {
  const std::string prefix = "cuda:";
  const bool numbered = name.starts_with(prefix) && name.size() > prefix.size() &&
                        name.find_first_not_of("0123456789", prefix.size()) == std::string::npos;
  if (numbered || name == "auto" || name == "cpu" || name == "cuda") return name;
  throw ArgumentError("'" + name + "' is not auto, cpu, cuda or cuda:N");
}

void declare_common(Options& options, CommonOptions& common) {
  options.custom(
      "--device", "auto|cpu|cuda[:N]",
      [&common](const std::string& name) { common.device = checked_device_name(name); },
      "Where to compute; auto is the first GPU if there is one");
  options.add("--threads", common.threads, "How many threads to use (default: all)").range(1, most_threads);
  options.flag("-q,--quiet", common.quiet, "Print only results, warnings and errors");
}

ExitCode run(int argc, const char* const* argv) {
  std::vector<CommandEntry>& entries = command_list();
  std::ranges::sort(entries, {}, &CommandEntry::name);
  CommonOptions common;
  std::deque<Subcommand> subcommands;
  for (const CommandEntry& entry : entries) {
    Options& options = subcommands.emplace_back(Subcommand{entry.name, entry.summary}).options;
    entry.command->declare(options);
    declare_common(options, common);
  }
  ExitCode code = ExitCode::done;
  if (const std::optional<size_t> chosen = parse_command_line(argc, argv, subcommands)) {
    Command& command = *entries[*chosen].command;
    Session session(common, command.uses_device());
    code = command.run(session, subcommands[*chosen].options);
  }
  if (!std::cout.flush() || std::fflush(stdout) != 0) throw Error("cannot write to standard output");
  return code;
}

ExitCode fail(const std::string& message, ExitCode code = ExitCode::failure) {
  print_line("penumbra: error: " + message);
  return code;
}

ExitCode run_and_report(int argc, const char* const* argv) {
  constexpr const char* out_of_memory = "out of memory: use smaller images, fewer views or a lighter mesh";
  try {
    return run(argc, argv);
  } catch (const Interrupted&) {
    print_line("penumbra: interrupted");
    return ExitCode::interrupted;
  } catch (const ArgumentError& error) {
    return fail(worded(error.notice()), ExitCode::usage);
  } catch (const Error& error) {
    return fail(worded(error.notice()));
  } catch (const std::bad_alloc&) {
    return fail(out_of_memory);
  } catch (const std::length_error&) {
    return fail(out_of_memory);
  } catch (const std::exception& error) {
    return fail(error.what());
  }
}

}  // namespace
}  // namespace penumbra::internal

int main(int argc, char** argv) {
  penumbra::internal::handle_interrupts();
  // Passing the limit on a file's size then fails the write, as a full disk does, instead of killing the program.
  std::signal(SIGXFSZ, SIG_IGN);
  // One stream needs one connection, and each further one lengthens the start of the context.
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "1", 0);
  return static_cast<int>(penumbra::internal::run_and_report(argc, argv));
}
