#include <array>
#include <charconv>
#include <cstdio>
#include <iomanip>
#include <iostream>
#include <span>
#include <sstream>

#include "bench/bench.h"
#include "bench/embree.h"
#include "penumbra/error.h"

namespace penumbra::internal::bench {
namespace {

constexpr const char* usage = R"(Times Penumbra's operators beside their peers, and checks each result.

Usage: penumbra-bench [--data DIR] [--json] [--device D] [--threads N] [FILTER...]

  --data DIR    A folder with meshes/spot.obj and meshes/stanford-bunny.obj.
                Without it, generated meshes of about the same sizes are used.
  --json        Print one object from workload name to milliseconds.
  --device D    auto, cpu, cuda or cuda:N.
  --threads N   CPU threads. The default is all.
  FILTER        Run only the workloads whose name contains one of these.

Examples:
  penumbra-bench
  penumbra-bench --json --device cpu "point to face, bunny"
)";

struct Options {
  std::filesystem::path data;
  std::string device = "auto";
  int threads = 0;
  bool json = false;
  bool help = false;
  std::vector<std::string> filters;
};

int thread_count(const std::string& text) {
  int count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc{} || end != text.data() + text.size() || count < 1) {
    throw ArgumentError("--threads needs a whole number from 1, not '" + text + "'");
  }
  return count;
}

Options parse(std::span<char*> words) {
  Options options;
  for (size_t i = 0; i < words.size(); ++i) {
    const std::string word = words[i];
    const std::string name = word.substr(0, word.find('='));
    const auto value = [&]() -> std::string {
      if (name != word) return word.substr(name.size() + 1);
      if (++i == words.size()) throw ArgumentError(name + " needs a value");
      return words[i];
    };
    if (name == "--data") {
      options.data = value();
    } else if (name == "--device") {
      options.device = value();
    } else if (name == "--threads") {
      options.threads = thread_count(value());
    } else if (word == "--json") {
      options.json = true;
    } else if (word == "--help" || word == "-h") {
      options.help = true;
    } else if (word.starts_with('-')) {
      throw ArgumentError("unknown option " + word + "; see --help");
    } else {
      options.filters.push_back(word);
    }
  }
  return options;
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
std::string figure(double value) {
  if (value == 0) return "-";
  std::ostringstream text;
  text << std::setprecision(value < 1e4 ? 4 : 6) << value;
  return text.str();
}

void print_line(std::FILE* table, const std::string& name, const std::array<std::string, 6>& cells) {
  std::fprintf(table, "%-48s %9s  %-11s %8s %8s %8s %7s\n", name.c_str(), cells[0].c_str(), cells[1].c_str(),
               cells[2].c_str(), cells[3].c_str(), cells[4].c_str(), cells[5].c_str());
  std::fflush(table);
}

double run_row(Bench& bench, Row row, std::FILE* table) {
  bench.device().reset_peak_bytes();
  const double milliseconds = row.run(bench);
  const double mebibytes = std::ceil(static_cast<double>(bench.device().peak_bytes()) / 0x1p20);
  if (const auto embree = bench.device().is_cuda() ? std::nullopt : time_embree(bench, row.name)) {
    row.peer = {"Embree", embree->milliseconds};
    row.target = embree->milliseconds / embree->target_ratio;
  }
  print_line(table, row.name,
             {figure(milliseconds), row.peer.name, figure(row.peer.milliseconds),
              figure(row.peer.milliseconds / milliseconds), figure(row.target), figure(mebibytes)});
  return milliseconds;
}

int run(const Options& options) {
  const std::vector<Row> rows = chosen_rows(options.filters);
  Bench bench(Device::open(options.device, options.threads), options.data);
  std::FILE* table = options.json ? stderr : stdout;
  std::fprintf(
      table, "%s (%s), %s meshes. Times are milliseconds; peers and targets are for an H100, but for Embree's.\n",
      bench.device().name().c_str(), bench.device().description().c_str(), options.data.empty() ? "generated" : "real");
  print_line(table, "Workload", {"Time", "Peer", "Its time", "Ratio", "Target", "MiB"});

  std::ostringstream json;
  int failures = 0;
  for (const Row& row : rows) {
    try {
      const double milliseconds = run_row(bench, row, table);
      json << (json.view().empty() ? "\n  " : ",\n  ") << std::quoted(row.name) << ": " << milliseconds;
    } catch (const Error& error) {
      std::cerr << "penumbra-bench: " << row.name << ": " << error.what() << '\n';
      ++failures;
    }
  }
  if (options.json) std::cout << '{' << json.view() << "\n}\n";
  return failures == 0 ? 0 : 1;
}

}  // namespace
}  // namespace penumbra::internal::bench

int main(int count, char** words) {
  using namespace penumbra;
  using namespace penumbra::internal;
  try {
    const bench::Options options = bench::parse({words + 1, words + count});
    if (!options.help) return bench::run(options);
    std::cout << bench::usage;
    return 0;
  } catch (const std::exception& error) {
    std::cerr << "penumbra-bench: " << error.what() << '\n';
    return dynamic_cast<const ArgumentError*>(&error) != nullptr ? 2 : 1;
  }
}
