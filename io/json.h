// Writing JSON. nlohmann's header is slow to compile, so include this from .cpp files only.
#pragma once

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

#include "io/text.h"
#include "penumbra/vec.h"

namespace penumbra {
namespace internal {

/// Members keep their order.
using Json = nlohmann::ordered_json;

/// UTF-8, with a final newline. An outer object, and a list of objects in it, have one entry a line. A number that is
/// not finite is null, and bytes that are not UTF-8 become U+FFFD.
std::string json_text(const Json& json);

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

}  // namespace internal

/// A float keeps its own shortest digits: 0.1F is written as 0.1.
template <internal::Vector V>
void to_json(internal::Json& json, const V& vector) {
  for (int k = 0; k < V::size; ++k) {
    if constexpr (std::is_same_v<typename V::Scalar, double>) {
      json.push_back(vector[k]);
    } else {
      json.push_back(internal::or_null(internal::parse_number(fmt::to_string(vector[k]))));
    }
  }
}

inline void to_json(internal::Json& json, const Mat3d& matrix) { json = {matrix[0], matrix[1], matrix[2]}; }

}  // namespace penumbra
