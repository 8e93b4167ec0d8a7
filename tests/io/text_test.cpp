#include "io/text.h"

#include "tests/support/test.h"

namespace penumbra::internal {
namespace {

using namespace std::string_literals;

TEST_CASE("Wide text is decoded to its last character, with or without a mark", "[host]") {
  CHECK(decode_text("v\0t\0"s) == "vt");
  CHECK(decode_text("v\0\0\0\x00\xF6\x01\0"s) == "v😀");
  CHECK(decode_text("\0\0\0v\0\0\0t"s) == "vt");
  CHECK(decode_text("\0\0\xFE\xFF\0\0\x20\xAC"s) == "€");
  CHECK(decode_text("v\0t\0\0\0w\0"s) == "vt\0w"s);
  CHECK(decode_text("\xFF\xFEv\0\x3D\xD8"s) == "v\uFFFD");
  CHECK(decode_text("caf\xE9") == "caf\xE9");
}

TEST_CASE("A long quotation is cut between characters", "[host]") {
  const std::string start = "é" + std::string(97, 'a');
  CHECK(in_quotes(start + "€uro") == "'" + start + "...'");
}

TEST_CASE("What only resembles UTF-8 is Latin-1", "[host]") {
  CHECK(as_utf8("\xC3") == "Ã");
  CHECK(as_utf8("\xC0\xA9") == "À©");
  CHECK(as_utf8("\xED\xA1\xBD") == "í¡½");
}

}  // namespace
}  // namespace penumbra::internal
