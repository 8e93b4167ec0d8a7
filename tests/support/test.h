// What every test file includes.
//
// The test program runs on one back end, named by PENUMBRA_TEST_DEVICE (default cpu), so one body tests both. A test
// tagged [data] reads the folder PENUMBRA_TEST_DATA, and is skipped by name without it. One tagged [host] uses no
// device, and runs with the CPU alone; one tagged [gpu] would take minutes there, and is skipped by name.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "compute/runtime/buffer.h"
#include "tests/support/catch.h"

namespace penumbra::internal::test {

/// The back end under test.
const Device& device();

/// A path under PENUMBRA_TEST_DATA, such as "data/meshes/spot.obj".
std::filesystem::path data_path(const std::filesystem::path& relative);

/// A new folder that is removed with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  std::filesystem::path operator/(const std::filesystem::path& name) const { return path_ / name; }
  /// Writes a file, and the folders above it, and returns its path.
  std::filesystem::path write(const std::filesystem::path& name, const std::string& bytes) const;

 private:
  std::filesystem::path path_;
};

/// The message of the Error that `action` throws; empty if it throws none.
std::string error_of(const std::function<void()>& action);

/// The largest difference over the largest size in `expected`. Infinite if the counts differ or a value is not finite.
double relative_error(const std::vector<double>& actual, const std::vector<double>& expected);

/// The central differences of `function` by each element of `at`.
std::vector<double> finite_differences(const std::function<double(const std::vector<double>&)>& function,
                                       std::vector<double> at, double step = 1e-6);

/// Scalars or vectors as one list of doubles.
template <class T>
std::vector<double> flatten(const std::vector<T>& values) {
  std::vector<double> flat;
  for (const T& value : values) {
    if constexpr (std::is_arithmetic_v<T>) {
      flat.push_back(static_cast<double>(value));
    } else {
      for (int k = 0; k < T::size; ++k) flat.push_back(static_cast<double>(value[k]));
    }
  }
  return flat;
}

/// The reverse of `flatten`.
template <class T>
std::vector<T> unflatten(const std::vector<double>& flat) {
  if constexpr (std::is_arithmetic_v<T>) {
    return {flat.begin(), flat.end()};
  } else {
    std::vector<T> values(flat.size() / T::size);
    for (size_t i = 0; i < flat.size(); ++i) {
      values[i / T::size][static_cast<int>(i % T::size)] = static_cast<typename T::Scalar>(flat[i]);
    }
    return values;
  }
}

}  // namespace penumbra::internal::test
