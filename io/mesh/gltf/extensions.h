// The JSON of glTF's extensions, in which whatever is missing, at any level, is null.
#pragma once

#include "io/mesh/gltf/tinygltf.h"

namespace penumbra::internal {

constexpr const char* unlit_extension = "KHR_materials_unlit";

inline const tinygltf::Value& member(const tinygltf::Value& object, const char* key) {
  static const tinygltf::Value null;
  return object.Has(key) ? object.Get(key) : null;
}

inline tinygltf::Value extension(const tinygltf::ExtensionMap& extensions, const char* name) {
  const auto found = extensions.find(name);
  return found == extensions.end() ? tinygltf::Value() : found->second;
}

inline int index_or(const tinygltf::Value& value, int fallback) {
  return value.IsInt() ? value.GetNumberAsInt() : fallback;
}

}  // namespace penumbra::internal
