// Chooses the back end, and reports by name the tests that cannot run here.
#define CATCH_CONFIG_RUNNER
#include "tests/support/test.h"
#if __has_include(<catch2/catch_session.hpp>)
#include <catch2/catch_all.hpp>
#include <catch2/internal/catch_test_case_registry_impl.hpp>
#endif

#include <cstdlib>
#include <iostream>

#include "penumbra/error.h"

namespace penumbra::internal::test {
namespace {

/// What CTest is told means "skipped".
constexpr int skipped_exit_code = 77;

std::string environment(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : otherwise;
}

std::string device_name() { return environment("PENUMBRA_TEST_DEVICE", "cpu"); }

/// Catch2 2 lists test cases, and Catch2 3 handles to them.
template <class TestCase>
const Catch::TestCaseInfo& info_of(const TestCase& test_case) {
  return test_case.getTestCaseInfo();
}

void report_skipped(Catch::Session& session, const std::string& tag, const std::string& reason) {
  for (const auto& test_case : Catch::getAllTestCasesSorted(session.config())) {
    const Catch::TestCaseInfo& info = info_of(test_case);
    const std::string tags = info.tagsAsString();
    const bool runs_here = device_name() == "cpu" || tags.find("[host]") == std::string::npos;
    if (runs_here && tags.find(tag) != std::string::npos) {
      std::cout << "skipped on " << device_name() << " (" << reason << "): " << info.name << '\n';
    }
  }
}

int run(int argc, char** argv) {
  Catch::Session session;
  if (const int status = session.applyCommandLine(argc, argv); status != 0) return status;
  if (const std::string error = error_of([] { device(); }); !error.empty()) {
    std::cout << error << '\n';
    if (!environment("PENUMBRA_REQUIRE_GPU", "").empty()) return EXIT_FAILURE;
    report_skipped(session, "", "no GPU");
    return skipped_exit_code;
  }
  std::string exclusions = device().is_cuda() ? "~[host]" : "~[gpu]";
  if (!device().is_cuda()) report_skipped(session, "[gpu]", "too slow without a GPU");
  if (!std::filesystem::exists(data_path("data"))) {
    report_skipped(session, "[data]", "no PENUMBRA_TEST_DATA");
    exclusions += "~[data]";
  }
  if (!exclusions.empty()) {
    Catch::ConfigData config = session.configData();
    config.testsOrTags.push_back(exclusions);
    session.useConfigData(config);
  }
  return session.run() == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

}  // namespace

const Device& device() {
  static const Device chosen = Device::open(device_name());
  return chosen;
}

std::filesystem::path data_path(const std::filesystem::path& relative) {
  return std::filesystem::absolute(environment("PENUMBRA_TEST_DATA", "../shared") / relative);
}

}  // namespace penumbra::internal::test

int main(int argc, char** argv) {
  try {
    return penumbra::internal::test::run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return EXIT_FAILURE;
  }
}
