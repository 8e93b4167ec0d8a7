#include "compute/runtime/profile.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <vector>

namespace penumbra::internal {
namespace {

class Table {
 public:
  void add(const char* name, double milliseconds) {
    const std::scoped_lock lock(mutex_);
    times_[name].push_back(milliseconds);
  }

  ~Table() {
    std::fprintf(stderr, "%-36s %8s %12s %12s\n", "launch", "calls", "total ms", "median ms");
    for (auto& [name, times] : times_) {
      std::ranges::sort(times);
      double total = 0;
      for (const double time : times) total += time;
      std::fprintf(stderr, "%-36s %8zu %12.3f %12.4f\n", name.c_str(), times.size(), total, times[times.size() / 2]);
    }
  }

 private:
  std::mutex mutex_;
  std::map<std::string, std::vector<double>> times_;
};

}  // namespace

bool profiling() {
  static const bool wanted = std::getenv("PENUMBRA_PROFILE") != nullptr;
  return wanted;
}

void profile(const Device& device, const char* name, const std::function<void()>& enqueue) {
  static Table table;
  table.add(name, time_on(device, enqueue));
}

}  // namespace penumbra::internal
