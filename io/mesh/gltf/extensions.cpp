#include "io/mesh/gltf/extensions.h"

#include <map>

namespace penumbra::internal {

ExtensionSupport support_for(std::string_view extension) {
  constexpr ExtensionSupport applied{true, true, true}, kept{true, true, false}, ignored{true, false, true};
  // A file that does not require one of these holds the plain data too.
  constexpr ExtensionSupport redundant{false, true, true};
  static const std::map<std::string_view, ExtensionSupport> table{
      {"EXT_mesh_gpu_instancing", applied},
      {"EXT_meshopt_compression", applied},
      {webp_extension, applied},
      {"KHR_draco_mesh_compression", redundant},
      {"KHR_lights_punctual", ignored},
      {"KHR_materials_anisotropy", kept},
      {"KHR_materials_clearcoat", kept},
      {"KHR_materials_diffuse_transmission", kept},
      {"KHR_materials_dispersion", kept},
      {emissive_strength_extension, applied},
      {"KHR_materials_ior", applied},
      {"KHR_materials_iridescence", kept},
      {specular_glossiness_extension, applied},
      {"KHR_materials_sheen", kept},
      {"KHR_materials_specular", applied},
      {"KHR_materials_transmission", kept},
      {unlit_extension, kept},
      {"KHR_materials_variants", {.is_known = true}},
      {"KHR_materials_volume", kept},
      {"KHR_mesh_quantization", applied},
      {"KHR_meshopt_compression", redundant},
      {"KHR_node_visibility", applied},
      {texture_transform_extension, applied},
      {"KHR_xmp", ignored},
      {"KHR_xmp_json_ld", ignored},
  };
  const auto found = table.find(extension);
  return found != table.end() ? found->second : ExtensionSupport{};
}

}  // namespace penumbra::internal
