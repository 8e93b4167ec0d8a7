#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <array>
#include <cstdio>
#include <iostream>

#include "bench/bench.h"
#include "bench/embree.h"
#include "penumbra/error.h"

namespace penumbra::internal::bench {
namespace {

struct Options {
  std::filesystem::path data;
  std::string device = "auto";
  int threads = 0;
  bool json = false;
  std::vector<std::string> filters;
};

void declare(CLI::App& program, Options& options) {
  program.add_option("FILTER", options.filters, "Run only the workloads whose name contains one of these");
  program.add_option("--data", options.data,
                     "A folder with meshes/spot.obj and meshes/stanford-bunny.obj (default: generated meshes of about "
                     "the same sizes)");
  program.add_flag("--json", options.json, "Print one object from workload name to milliseconds");
  program.add_option("--device", options.device, "auto, cpu, cuda or cuda:N")->take_last();
  program.add_option("--threads", options.threads, "CPU threads (default: all)")
      ->check(CLI::Range(1, INT32_MAX))
      ->take_last();
  program.footer("Example:\n  penumbra-bench --json --device cpu \"point to face, bunny\"");
}

std::vector<Row> chosen_rows(const std::vector<std::string>& filters) {
  std::vector<Row> rows = all_rows();
  if (filters.empty()) return rows;
  std::erase_if(rows, [&](const Row& row) {
    return std::ranges::none_of(filters,
                                [&](const std::string& part) { return row.name.find(part) != std::string::npos; });
  });
  if (rows.empty()) throw ArgumentError("no workload's name contains '" + filters.front() + "'");
  return rows;
}

/// Four significant digits, or a dash for 0.
std::string figure(double value) { return value == 0 ? "-" : fmt::format("{:.{}g}", value, value < 1e4 ? 4 : 6); }

void print_line(std::FILE* table, const std::string& name, const std::array<std::string, 4>& cells) {
  fmt::print(table, "{:48} {:>9} {:>7} {:>9}  {}\n", name, cells[0], cells[1], cells[2], cells[3]);
  std::fflush(table);
}

double run_row(Bench& bench, const Row& row, std::FILE* table) {
  bench.device().reset_peak_bytes();
  const double milliseconds = row.run(bench);
  const double mebibytes = std::ceil(static_cast<double>(bench.device().peak_bytes()) / 0x1p20);
  const std::optional<double> embree = bench.device().is_cuda() ? std::nullopt : time_embree(bench, row.name);
  print_line(table, row.name, {figure(milliseconds), figure(mebibytes), figure(embree.value_or(0)), row.path});
  return milliseconds;
}

int run(const Options& options) {
  const std::vector<Row> rows = chosen_rows(options.filters);
  Bench bench(Device::open(options.device, options.threads), options.data);
  std::FILE* table = options.json ? stderr : stdout;
  fmt::print(table, "{} ({}), {} meshes. Times are milliseconds.\n", bench.device().name(),
             bench.device().description(), options.data.empty() ? "generated" : "real");
  print_line(table, "Workload", {"Time", "MiB", "Embree", "Called as"});

  std::vector<std::string> entries;
  int failures = 0;
  for (const Row& row : rows) {
    try {
      const double milliseconds = run_row(bench, row, table);
      entries.push_back(fmt::format("\n  {:?}: {:g}", row.name, milliseconds));
    } catch (const Error& error) {
      std::cerr << "penumbra-bench: " << row.name << ": " << error.what() << '\n';
      ++failures;
    }
  }
  if (options.json) std::cout << fmt::format("{{{}\n}}\n", fmt::join(entries, ","));
  return failures == 0 ? 0 : 1;
}

}  // namespace
}  // namespace penumbra::internal::bench

int main(int count, char** words) {
  using namespace penumbra;
  using namespace penumbra::internal;
  try {
    CLI::App program("Times Penumbra's operators, and checks each result.", "penumbra-bench");
    bench::Options options;
    bench::declare(program, options);
    try {
      program.parse(count, words);
    } catch (const CLI::Success& request) {
      return program.exit(request);
    } catch (const CLI::ParseError& error) {
      throw ArgumentError(fmt::format("{}; see --help", error.what()));
    }
    return bench::run(options);
  } catch (const std::exception& error) {
    std::cerr << "penumbra-bench: " << error.what() << '\n';
    return dynamic_cast<const ArgumentError*>(&error) != nullptr ? 2 : 1;
  }
}
