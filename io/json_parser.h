#pragma once

#include "io/json.h"

namespace penumbra::internal {

/// The value of decoded text, in the dialect that JsonField::parse describes. Errors give the line.
Json parse_json(std::string_view text, const std::string& file_name);

}  // namespace penumbra::internal
