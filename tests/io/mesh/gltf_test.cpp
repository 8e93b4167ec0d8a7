#include "geometry/mesh/faces.h"
#include "geometry/mesh/mesh_statistics.h"
#include "io/binary.h"
#include "io/files.h"
#include "io/image/image_file.h"
#include "tests/support/mesh_text.h"

namespace penumbra::internal {
namespace {

using test::check_refused;
using test::decoded_mesh;

/// A glTF file whose mesh is one triangle, with a texture. Its accessors are 0 the corners, 1 their UVs, 2 the joints
/// (0, 1, 0, 0) of each, 3 their weights, and 4 a sparse change that lifts the second corner by 1.
struct Sample {
  std::string nodes = R"([{"mesh": 0}])";
  std::string count = "3";
  /// Each of these is further members of an object, and ends in a comma.
  std::string attributes, primitive, mesh, material, texture, root;

  [[nodiscard]] test::DecodedMesh read() const {
    const test::TemporaryFolder folder;
    std::string buffer;
    for (const double value :
         std::vector<double>{0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0.25, 1, 0, 0, 0, 0.5, 0.5, 0, 0, 0, 1, 0, 0})
      append_bytes(buffer, static_cast<float>(value));
    for (int k = 0; k < 3; ++k) append_bytes(buffer, uint32_t{0x100});
    folder.write("the data.bin", buffer);
    folder.write("a b.png", encode_png(Image8(1, 1, 4, 255)));
    return decoded_mesh(folder / "a.gltf", "{" + root + R"("asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}],
      "buffers": [{"uri": "the%20data.bin", "byteLength": 120}], "bufferViews": [{"buffer": 0, "byteLength": 120}],
      "accessors": [{"bufferView": 0, "componentType": 5126, "type": "VEC3", "count": )" +
                                               count + R"(},
        {"bufferView": 0, "byteOffset": 36, "componentType": 5126, "type": "VEC2", "count": 3},
        {"bufferView": 0, "byteOffset": 108, "componentType": 5121, "type": "VEC4", "count": 3},
        {"bufferView": 0, "byteOffset": 60, "componentType": 5126, "type": "VEC4", "count": 3},
        {"componentType": 5126, "type": "VEC3", "count": 3, "sparse": {"count": 1,
          "values": {"bufferView": 0, "byteOffset": 4},
          "indices": {"bufferView": 0, "byteOffset": 109, "componentType": 5121}}}],
      "images": [{"uri": "a%20b.png"}], "textures": [{)" +
                                               texture + R"("source": 0}],
      "materials": [{)" + material + R"(
        "pbrMetallicRoughness": {"baseColorFactor": [1, 0.5, 0, 1], "baseColorTexture": {"index": 0}}}],
      "meshes": [{)" + mesh + R"("primitives": [{)" +
                                               primitive + R"("material": 0,
        "attributes": {)" + attributes + R"("POSITION": 0, "TEXCOORD_0": 1}}]}], "nodes": )" +
                                               nodes + "}");
  }

  [[nodiscard]] std::string error() const {
    return test::error_of([&] { std::ignore = read(); });
  }
};

test::DecodedMesh stored(const std::string& name) {
  return decoded_mesh(name, read_file("tests/io/mesh/samples/" + name));
}

}  // namespace

TEST_CASE("glTF nodes place, mirror and share a textured mesh", "[host]") {
  const auto mesh = Sample{R"([{"translation": [10, 0, 0], "rotation": [0, 0, 0.7071068, 0.7071068], "scale": [2, 3, 1],
    "mesh": 0, "children": [1, 2]}, {"mesh": 0, "matrix": [-1,0,0,0, 0,1,0,0, 0,0,1,0, 0,0,5,1]},
    {"mesh": 0, "extensions": {"KHR_node_visibility": {"visible": false}}}])"}
                        .read();
  CHECK(test::relative_error(test::flatten(mesh.positions),
                             {10, 0, 0, 10, 2, 0, 7, 0, 0, 10, 0, 5, 10, -2, 5, 7, 0, 5}) < 1e-7);
  CHECK(mesh.faces == std::vector<Face>{{0, 1, 2}, {3, 5, 4}});
  CHECK((mesh.uvs.at(2) == Vec2f{0, 0.75F} && mesh.warnings.empty()));
  REQUIRE((mesh.materials.size() == 1 && mesh.materials[0].texture));
  CHECK(mesh.materials[0].texture->values == std::vector<uint8_t>{255, 188, 0, 255});
}

TEST_CASE("A damaged glTF file is refused", "[host]") {
  CHECK(Sample{R"([{"children": [0]}])"}.error().ends_with("is its own ancestor"));
  CHECK(Sample{R"([{"mesh": 1}])"}.error().ends_with("meshes[1] is used but missing"));
  CHECK(Sample{.count = "500000000"}.error().ends_with("runs past the end of bufferViews[0]"));
  check_refused("a.gltf", R"({"asset": {"version": "2.0"}, "extensionsRequired": ["KHR_draco_mesh_compression"]})",
                "needs 'KHR_draco_mesh_compression'");
  check_refused("a.gltf", R"({"asset": {"version": "1.0"}})", "is not glTF 2.0");
  check_refused("a.gltf", "{\n\"asset\": }", "cannot be read as glTF: 'parse error at line 2");
  check_refused("a.gltf", R"({"extras": )" + std::string(100'000, '['), "JSON nesting is deeper");
}

TEST_CASE("glTF instances are placed within their node", "[host]") {
  const auto mesh = Sample{R"([{"mesh": 0, "scale": [2, 2, 2],
    "extensions": {"EXT_mesh_gpu_instancing": {"attributes": {"TRANSLATION": 0}}}}])"}
                        .read();
  CHECK(mesh.positions ==
        std::vector<Vec3d>{
            {0, 0, 0}, {2, 0, 0}, {0, 2, 0}, {2, 0, 0}, {4, 0, 0}, {2, 2, 0}, {0, 2, 0}, {2, 2, 0}, {0, 4, 0}});
  const auto cubes = stored("instanced.glb");
  CHECK((cubes.faces.size() == 36 && cubes.warnings.empty()));
}

TEST_CASE("A glTF skin follows its joints and not its node, after its morph targets", "[host]") {
  Sample sample{.primitive = R"("targets": [{"POSITION": 4}],)", .mesh = R"("weights": [0.5],)"};
  CHECK(sample.read().positions == std::vector<Vec3d>{{0, 0, 0}, {1, 0, 0.5}, {0, 1, 0}});
  sample.nodes = R"([{"mesh": 0, "skin": 0, "weights": [1], "scale": [9, 9, 9]},
                     {"translation": [10, 0, 0], "children": [2]}, {"scale": [1, 3, 3]}])";
  sample.attributes = R"("JOINTS_0": 2, "WEIGHTS_0": 3,)";
  sample.root = R"("skins": [{"joints": [1, 2]}],)";
  CHECK(sample.read().positions == std::vector<Vec3d>{{10, 0, 0}, {11, 0, 2}, {10, 3, 0}});
  sample.root = R"("skins": [{"joints": [1]}],)";
  CHECK(sample.error().ends_with("names a joint that its skin lacks"));
  CHECK(test::relative_error(test::flatten(stored("rigged.glb").positions),
                             test::flatten(stored("unrigged.glb").positions)) < 1e-5);
}

TEST_CASE("glTF vertex colours tint a texture, which keeps its wrap modes", "[host]") {
  const auto mesh = Sample{.attributes = R"("COLOR_0": 0,)",
                           .texture = R"("sampler": 0,)",
                           .root = R"("samplers": [{"wrapS": 33071, "wrapT": 33648}],)"}
                        .read();
  const Material& material = mesh.materials.at(0);
  CHECK((material.vertex_colors_tint && material.wrap_u == Material::Wrap::clamp &&
         material.wrap_v == Material::Wrap::mirror));
  CHECK(mesh.colors.at(2) == Vec3f{0, 1, 0});  // The factor is in the texture, and must not count twice.
  const test::TemporaryFolder folder;
  CHECK(write_mesh(test::device(), folder / "a.obj", mesh).at(0).text.ends_with("tint the texture"));
  CHECK_FALSE(Sample{}.read().materials.at(0).vertex_colors_tint);
}

TEST_CASE("What a glTF file has and is not applied is named", "[host]") {
  const test::DecodedMesh leaf = stored("leaf.gltf");
  CHECK((leaf.warnings.empty() && leaf.materials.at(0).alpha_cutoff == 0.5F));
  // The material is glTF's default, a metal, so its shading shows these.
  CHECK(Sample{.material = R"("emissiveFactor": [1, 0, 0], "normalTexture": {"index": 0},)"}.read().warnings.empty());
  CHECK(Sample{.material = R"("extensions": {"KHR_materials_sheen": {}},)",
               .root = R"("extensionsUsed": ["KHR_materials_sheen"],)"}
            .read()
            .warned("'KHR_materials_sheen'"));
  CHECK(Sample{.root = R"("extensionsUsed": ["ACME_bend"],)"}.read().warned("'ACME_bend'"));
  CHECK(Sample{.root = R"("extensionsRequired": ["ACME_bend"],)"}.error().find("needs 'ACME_bend'") !=
        std::string::npos);
  CHECK(Sample{.root = R"("extensionsUsed": ["KHR_materials_transmission"],)"}.read().warned(
      "'KHR_materials_transmission'"));
  CHECK(Sample{.root = R"("extensionsUsed": ["KHR_mesh_quantization"],)"}.read().warnings.empty());
}

TEST_CASE("A GLB file that gltfpack compressed is read, unless it is damaged", "[host]") {
  // Made from unrigged.glb by `gltfpack -cc`, which keeps 14 bits of a position and 8 of a normal.
  const test::DecodedMesh packed = stored("packed.glb"), plain = stored("unrigged.glb");
  REQUIRE((packed.warnings.empty() && packed.faces.size() == plain.faces.size()));
  CHECK(mesh_statistics(packed).volume.value_or(0) == Approx(mesh_statistics(plain).volume.value_or(-1)).epsilon(1e-3));
  for (const Face& face : packed.faces)
    CHECK(dot(cast<double>(packed.normals.at(face.x)), normalized(face_normal(packed, face))) > 0.999);
  const std::string bytes = read_file("tests/io/mesh/samples/packed.glb");
  for (const auto& [good, bad] :
       std::vector<std::pair<std::string, std::string>>{{R"("byteLength":124)", R"("byteLength":123)"},
                                                        {R"("byteOffset":188)", R"("byteOffset":988)"},
                                                        {R"("byteStride":2,"mode")", R"("byteStride":3,"mode")"},
                                                        {R"("TRIANGLES","count":36)", R"("TRIANGLES","count":35)"},
                                                        {R"("ATTRIBUTES","count":24)", R"("","count":200000000000)"},
                                                        {"OCTAHEDRAL", "QUATERNION"}})
    check_refused("a.glb", std::string(bytes).replace(bytes.find(good), good.size(), bad), "bufferViews[");
}

TEST_CASE("A glTF image may be a WebP in a data URI, and stays one in GLB", "[host]") {
  const test::TemporaryFolder folder;
  const test::DecodedMesh mesh = stored("webp.gltf");
  REQUIRE((mesh.warnings.empty() && mesh.materials.at(0).texture));
  CHECK(mesh.materials[0].texture->values == std::vector<uint8_t>{255, 0, 0, 255});
  CHECK(write_mesh(test::device(), folder / "a.glb", mesh).empty());
  const Mesh copy = decoded_mesh("a.glb", read_file(folder / "a.glb"));
  CHECK(*copy.materials.at(0).maps.at(0).file == *mesh.materials[0].maps.at(0).file);
}

}  // namespace penumbra::internal
