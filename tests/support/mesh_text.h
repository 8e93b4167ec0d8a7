// For tests that give a mesh file as a string.
#pragma once

#include "io/mesh/mesh_file.h"
#include "tests/support/test.h"

namespace penumbra::internal::test {

struct DecodedMesh : Mesh {
  Warnings warnings;

  /// Whether there is exactly one warning, and it holds `part`.
  [[nodiscard]] bool warned(const std::string& part) const {
    return warnings.size() == 1 && warnings[0].text.find(part) != std::string::npos;
  }
};

inline DecodedMesh decoded_mesh(const std::filesystem::path& path, const std::string& bytes) {
  Warnings warnings;
  return {decode_mesh(test::device(), bytes, path, warnings), warnings};
}

/// Checks that the file is refused with a message that begins with its name and `start`.
inline void check_refused(const std::string& name, const std::string& bytes, const std::string& start) {
  const std::string expected = name + ": " + start;
  CHECK(error_of([&] { decoded_mesh(name, bytes); }).substr(0, expected.size()) == expected);
}

}  // namespace penumbra::internal::test
