// Prepares JSON, as people type it and as Python writes it, for a strict parser.
#pragma once

#include <string>
#include <string_view>

#include "penumbra/error.h"

namespace penumbra::internal {

/// The same lines without comments and trailing commas, and with NaN and infinities in quotes. Throws if an object has
/// a key twice, or the nesting is past the limit.
std::string strict_json(std::string_view text, const std::string& file_name);

/// The error for strict text in which a parser gave up at the index `at`.
Error broken_json(std::string_view text, size_t at, const std::string& file_name);

/// Whether the word is NaN or an infinity, as Python or C prints them.
bool spells_non_finite(std::string_view word);

}  // namespace penumbra::internal
