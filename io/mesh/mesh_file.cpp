#include "io/mesh/mesh_file.h"

#include <fmt/format.h>

#include <array>
#include <functional>

#include "geometry/assembly/attributes.h"
#include "io/files.h"
#include "io/mesh/formats.h"
#include "io/scene/formats/colmap.h"
#include "penumbra/cause.h"

namespace penumbra::internal {
namespace {

struct Format {
  std::string_view extension;
  /// The magic number, if it has one. It outranks the extension.
  std::string_view signature;
  Mesh (*decode)(std::string bytes, const MeshSource& source);
  void (*write)(const Mesh& mesh, MeshOutput& output);
};

constexpr std::array formats{
    Format{".obj", "", decode_obj, write_obj},
    Format{".ply", "ply", decode_ply, write_ply},
    Format{".stl", "", decode_stl, write_stl},
    Format{".off", "", decode_off, write_off},
    Format{".gltf", "", decode_gltf, nullptr},
    Format{".glb", "glTF", decode_gltf, write_glb},
    Format{".npy", "\x93NUMPY", decode_npy_cloud, nullptr},
    Format{".xyz", "", decode_text_cloud, nullptr},
    Format{".pts", "", decode_text_cloud, nullptr},
    Format{".csv", "", decode_text_cloud, nullptr},
    Format{".tsv", "", decode_text_cloud, nullptr},
    Format{".asc", "", decode_text_cloud, nullptr},
    Format{".txt", "", decode_text_cloud, nullptr},
};

const Format* format_named_by(const std::filesystem::path& path) {
  const auto* format = std::ranges::find(formats, lower_case_extension(path), &Format::extension);
  return format == formats.end() ? nullptr : format;
}

const Format& input_format(std::string_view bytes, const MeshSource& source) {
  static constexpr Format colmap{"", "", decode_colmap_cloud, nullptr};
  if (is_colmap_cloud(bytes, source.path)) return colmap;
  for (const Format& format : formats) {
    if (!format.signature.empty() && bytes.starts_with(format.signature)) return format;
  }
  const Format* format = format_named_by(source.path);
  if (format == nullptr) {
    source.fail("is not a known kind of mesh or point cloud; use .obj, .ply, .stl, .off, .gltf, .glb, .xyz or .npy");
  }
  return *format;
}

const Format& output_format(const std::filesystem::path& path) {
  const Format* format = format_named_by(path);
  if (format == nullptr || format->write == nullptr) {
    throw ArgumentError(path.string() +
                        ": cannot write a mesh with this extension; use .glb, .obj, .ply, .stl or .off");
  }
  return *format;
}

/// False for NaN too. Devices compute in float, so larger numbers count as infinite.
template <Vector V>
bool is_finite(const V& v) {
  for (int k = 0; k < V::size; ++k) {
    if (!(std::abs(v[k]) <= std::numeric_limits<float>::max())) return false;
  }
  return true;
}

void check_positions(const Mesh& mesh, const std::filesystem::path& path) {
  const auto bad = std::ranges::find_if_not(mesh.positions, is_finite<Vec3d>);
  if (bad == mesh.positions.end()) return;
  throw Error(fmt::format("{}: vertex {} (counting from 0) has a coordinate that is NaN, infinite or beyond 3.4e38",
                          path.string(), bad - mesh.positions.begin()));
}

/// Scanners write NaN where they got no return.
void drop_non_finite_points(Mesh& cloud, const MeshSource& source) {
  if (std::ranges::all_of(cloud.positions, has_finite_coordinates)) return;
  std::vector<int32_t> kept;
  for (int32_t i = 0; i < std::ssize(cloud.positions); ++i) {
    if (has_finite_coordinates(cloud.positions[i])) kept.push_back(i);
  }
  source.warn_non_finite_points(std::ssize(cloud.positions) - std::ssize(kept), std::ssize(kept));
  const auto compact = [&](auto& values) {
    if (values.empty()) return;
    for (size_t i = 0; i < kept.size(); ++i) values[i] = values[kept[i]];
    values.resize(kept.size());
  };
  compact(cloud.positions);
  compact(cloud.colors);
  compact(cloud.normals);
  cloud.vertex_properties = gather(cloud.vertex_properties, kept);
}

/// Drops the attributes that cannot be used, and the indices of those that no face has.
void drop_unusable_attributes(Mesh& mesh, const MeshSource& source) {
  const auto is_absent = [](const Face& face) { return face.x < 0; };
  if (!std::ranges::all_of(mesh.normals, is_finite<Vec3f>)) {
    source.warn("some normals are not numbers, so the file's normals are not used");
    mesh.normals = {};
    mesh.normal_faces = {};
  }
  if (!mesh.normal_faces.empty() && std::ranges::all_of(mesh.normal_faces, is_absent)) mesh.normals = {};
  if (mesh.normals.empty() || (mesh.normal_faces == mesh.faces && mesh.normals.size() == mesh.positions.size())) {
    mesh.normal_faces = {};
  }
  if (!std::ranges::all_of(mesh.uvs, is_finite<Vec2f>)) {
    source.warn("some texture coordinates are not numbers, and are taken as 0");
    std::ranges::replace_if(mesh.uvs, std::not_fn(is_finite<Vec2f>), Vec2f{});
  }
  if (std::ranges::all_of(mesh.uv_faces, is_absent)) {
    mesh.uvs = {};
    mesh.uv_faces = {};
  }
  if (std::ranges::all_of(mesh.face_materials, [](int32_t material) { return material < 0; })) {
    mesh.materials = {};
    mesh.face_materials = {};
  }
}

}  // namespace

Mesh decode_mesh(const Device& device, std::string bytes, const std::filesystem::path& path, Warnings& warnings,
                 std::span<const std::filesystem::path> assets, std::vector<std::filesystem::path>* named_files) {
  MeshContext context{{path, assets}};
  const MeshSource source{{path, warnings}, context, device.threads()};
  if (bytes.empty()) source.fail("the file is empty, so it has no points or faces");
  if (bytes.starts_with("version https://git-lfs"))
    source.fail("is a Git LFS pointer; run 'git lfs pull' to get the file");
  const Format& format = input_format(bytes, source);
  Mesh mesh = format.decode(std::move(bytes), source);
  if (format.decode == decode_colmap_cloud) source.leave_out("the points' ids, errors and tracks");
  if (mesh.positions.empty()) source.fail("is empty: it has no points or vertices");
  source.check_counts(std::ssize(mesh.positions), std::ssize(mesh.faces));
  if (mesh.faces.empty()) drop_non_finite_points(mesh, source);
  check_positions(mesh, path);
  drop_unusable_attributes(mesh, source);
  decode_textures(mesh, source);
  mesh.left_out.assign(context.left_out.begin(), context.left_out.end());
  if (!context.undrawn.empty()) {
    warnings.push_back({fmt::format("{}: these are not applied: {}", path.string(), fmt::join(context.undrawn, ", ")),
                        Cause::features_not_drawn});
  }
  if (!context.needs_pbr.empty() && !has_gloss_or_metal(mesh)) {
    warnings.push_back({fmt::format("{}: these are applied only by pbr and traced shading: {}", path.string(),
                                    fmt::join(context.needs_pbr, ", ")),
                        Cause::features_need_pbr});
  }
  if (named_files != nullptr) std::ranges::copy(context.assets.located(), std::back_inserter(*named_files));
  return mesh;
}

Mesh read_mesh(const Device& device, const std::filesystem::path& path, Warnings& warnings,
               std::span<const std::filesystem::path> assets, std::vector<std::filesystem::path>* named_files) {
  return decode_mesh(device, read_file(path), path, warnings, assets, named_files);
}

Warnings write_mesh(const Device& device, const std::filesystem::path& path, const Mesh& mesh, MeshEncoding encoding,
                    const KeptFiles& is_kept) {
  const Format& format = output_format(path);
  check_mesh(mesh, "mesh");
  check_positions(mesh, path);
  if (encoding == MeshEncoding::lossy && format.write != write_glb) encoding = MeshEncoding::binary;
  Warnings warnings;
  MeshOutput output({path, warnings}, encoding, is_kept, device.threads());
  format.write(mesh, output);
  // The name of a whole mesh is no great loss.
  if (format.write != write_obj && mesh.groups.size() > 1)
    output.warn("this format holds no groups; write .obj to keep them");
  output.commit();
  if (!mesh.left_out.empty())
    output.warn(fmt::format("these were in the mesh's own file, and are left out: {}", fmt::join(mesh.left_out, ", ")));
  return warnings;
}

void check_mesh_output(const std::filesystem::path& path) {
  output_format(path);
  check_writable(path);
}

}  // namespace penumbra::internal
