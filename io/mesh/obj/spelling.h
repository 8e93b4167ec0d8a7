// How OBJ and MTL files are spelt. tinyobjloader reads what it cannot understand as 0, so it is given only words that
// have been checked.
#pragma once

#include <string>
#include <string_view>

namespace penumbra::internal {

/// Joins each line that ends in a backslash to the next. The lines that follow keep their numbers.
void join_continued_lines(std::string& text);

/// Removes a line's first word and returns it, without a comment or the byte-order mark that joining two files leaves.
std::string_view take_keyword(std::string_view& line);

/// A name may hold a hash, as "Material #25" does, so here a comment begins only at one that stands alone.
std::string_view without_comment(std::string_view text);

/// Such as 1, -.5 or 2.e-3.
bool is_decimal(std::string_view word);

/// v, v/vt, v//vn or v/vt/vn, in whole numbers that fit an int.
bool is_corner(std::string_view word);

}  // namespace penumbra::internal
