#include "compute/runtime/arguments.h"

#include <fmt/format.h>

#include "penumbra/error.h"

namespace penumbra::internal {
namespace {

std::string to_string(Extent extent) { return fmt::format("[{}, {}, {}]", extent.views, extent.height, extent.width); }

}  // namespace

void require(bool holds, const char* argument, const char* otherwise) {
  if (!holds) throw ArgumentError(argument, otherwise);
}

void require_size(const char* argument, int64_t size, int64_t expected) {
  if (size != expected) throw ArgumentError(argument, fmt::format("has {} elements, not {}", size, expected));
}

void require_size_or_none(const char* argument, int64_t size, int64_t expected) {
  if (size != 0) require_size(argument, size, expected);
}

void require_extent(const char* argument, bool has_data, Extent extent, Extent expected) {
  // Kernels number the pixels of one view, and the rows of all views, with 32 bits.
  const bool fits = extent.views >= 0 && extent.height >= 0 && extent.width >= 0 &&
                    int64_t{extent.height} * extent.width <= INT32_MAX &&
                    int64_t{extent.views} * extent.height <= INT32_MAX && extent.pixels() < int64_t{1} << 40;
  if (!fits) throw ArgumentError(argument, fmt::format("cannot have the extent {}", to_string(extent)));
  if (extent != expected)
    throw ArgumentError(argument, fmt::format("has the extent {}, not {}", to_string(extent), to_string(expected)));
  require(has_data || extent.pixels() == 0, argument, "is empty");
}

}  // namespace penumbra::internal
