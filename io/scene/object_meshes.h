#pragma once

#include <filesystem>
#include <functional>
#include <map>

#include "geometry/assembly/assembly.h"
#include "io/files.h"

namespace penumbra::internal {

/// Calls `read` once for each file that the objects name, however they spell it.
inline Assembly read_assembly(const std::vector<SceneObject>& objects,
                              const std::function<Mesh(const std::filesystem::path&)>& read) {
  Assembly assembly;
  RealPaths real;
  std::map<std::filesystem::path, int32_t> numbers;
  for (const SceneObject& object : objects) {
    const auto [entry, is_new] = numbers.try_emplace(real.of_file(object.mesh), numbers.size());
    if (is_new) assembly.meshes.push_back(read(object.mesh));
    assembly.mesh_of.push_back(entry->second);
  }
  return assembly;
}

}  // namespace penumbra::internal
