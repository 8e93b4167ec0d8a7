// What a material keeps on its way from one file to another.
#include <nlohmann/json.hpp>

#include "compute/runtime/system.h"
#include "geometry/assembly/attributes.h"
#include "geometry/mesh/shapes.h"
#include "io/binary.h"
#include "io/files.h"
#include "io/image/image_file.h"
#include "penumbra/asset.h"
#include "penumbra/cause.h"
#include "tests/support/mesh_text.h"

namespace penumbra::internal {
namespace {

using nlohmann::json;
using test::decoded_mesh;
using Role = Material::Role;

const std::string triangle = "v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 0 1\nusemtl a\nf 1/1 2/2 3/3\n";

std::string png_of(uint8_t red, uint8_t green, uint8_t blue) {
  Image8 image(1, 1, 3);
  image.values = {red, green, blue};
  return encode_png(image);
}

/// A folder with the images a.jpg, b.png and c.png, in which one material is read and written.
struct Folder : test::TemporaryFolder {
  std::string jpeg = encode_jpeg(Image8(8, 8, 4, 200)), packed = png_of(10, 20, 30), normals = png_of(128, 128, 255);
  /// Of the last `save`, one to a line.
  std::string warnings;

  Folder() {
    write("a.jpg", jpeg);
    write("b.png", packed);
    write("c.png", normals);
  }

  /// A triangle whose textures 0 to 2 are those images. Accessor 1 is two floats a vertex, and accessor 2 four.
  [[nodiscard]] test::DecodedMesh gltf(const std::string& material, const std::string& attributes = "",
                                       const std::string& root = "") const {
    std::string buffer;
    for (const float value : {0.F, 0.F, 0.F, 1.F, 0.F, 0.F, 0.F, 1.F, 0.F, 0.25F, 0.5F, 0.75F})
      append_bytes(buffer, value);
    write("data.bin", buffer);
    return decoded_mesh(*this / "in.gltf", "{" + root + R"("asset": {"version": "2.0"}, "nodes": [{"mesh": 0}],
      "buffers": [{"uri": "data.bin", "byteLength": 48}], "bufferViews": [{"buffer": 0, "byteLength": 48}],
      "accessors": [{"bufferView": 0, "componentType": 5126, "type": "VEC3", "count": 3},
                    {"bufferView": 0, "byteOffset": 24, "componentType": 5126, "type": "VEC2", "count": 3},
                    {"bufferView": 0, "componentType": 5126, "type": "VEC4", "count": 3}],
      "images": [{"uri": "a.jpg"}, {"uri": "b.png"}, {"uri": "c.png"}],
      "samplers": [{"magFilter": 9728, "minFilter": 9984, "wrapS": 33071}],
      "textures": [{"source": 0}, {"source": 1, "sampler": 0}, {"source": 2}],
      "meshes": [{"primitives": [{"material": 0, "attributes": {)" +
                                               attributes + R"("POSITION": 0, "TEXCOORD_0": 0}}]}],
      "materials": [)" + material + "]}");
  }

  [[nodiscard]] test::DecodedMesh obj(const std::string& statements) const {
    write("in.mtl", "newmtl a\n" + statements);
    return decoded_mesh(*this / "in.obj", "mtllib in.mtl\n" + triangle);
  }

  test::DecodedMesh save(const Mesh& mesh, const std::string& name) {
    warnings.clear();
    for (const Notice& notice : write_mesh(test::device(), *this / name, mesh))
      warnings += notice.text.substr(notice.text.find(": ") + 2) + '\n';
    return decoded_mesh(*this / name, read_file(*this / name));
  }

  json glb(const Mesh& mesh) {
    save(mesh, "out.glb");
    const std::string bytes = read_file(*this / "out.glb");
    return json::parse(bytes.substr(20, load_bytes<uint32_t>(&bytes[12])));
  }
};

const Material::Map& map_of(const Mesh& mesh, Role role) {
  const Material::Map* map = find_map(mesh.materials.at(0), role);
  REQUIRE(map != nullptr);
  return *map;
}

TEST_CASE("A texture's location never reaches an output", "[host]") {
  Folder folder;
  // An APP1 segment: a directory that links to the GPS directory at 26, which has a latitude.
  std::string segment(
      "\xFF\xE1\0\x34"
      "Exif\0\0II*\0",
      14);
  append_bytes(segment, std::array<uint16_t, 20>{8, 0, 1, 0x8825, 4, 1, 0, 26, 0, 0, 0, 1, 2, 5, 3, 0, 0, 0, 0, 0});
  if (GENERATE(false, true)) segment = std::string("\xFF\xE1\0\x19", 4) + "exif:GPSLatitude=\"1,2N\"";
  folder.write("located.jpg", std::string(folder.jpeg).insert(2, segment));
  for (const char* name : {"out.glb", "out.obj", "out.ply"}) {
    const Mesh copy = folder.save(folder.obj("map_Kd located.jpg\n"), name);
    CHECK(folder.warnings.find("GPS location") != std::string::npos);
    CHECK(*copy.materials.at(copy.face_materials.at(0)).texture == decode_rgba(folder.jpeg, "a.jpg"));
  }
  for (const auto& entry : std::filesystem::directory_iterator(folder.path()))
    CHECK((read_file(entry).find(segment) != std::string::npos) == (entry.path().filename() == "located.jpg"));
}

TEST_CASE("A HEIC texture is written as PNG", "[host]") {
  const std::string heic = read_file("tests/io/image/files/exif-film.heic");
  CHECK(image_extension(heic) == ".heic");
  if (os::library_symbol("libheif.so.1", "heif_context_alloc") == nullptr) return;
  Folder folder;
  folder.write("photo.heic", heic);
  folder.save(folder.obj("map_Kd photo.heic\n"), "out.obj");
  CHECK(read_file(folder / "out_texture.png").starts_with("\x89PNG"));
}

TEST_CASE("A glTF material and its images pass through GLB unchanged", "[host]") {
  Folder folder;
  const std::string material =
      R"({"name": "brass", "alphaMode": "BLEND", "doubleSided": true, "emissiveFactor": [0.1, 0.2, 0.3],
    "pbrMetallicRoughness": {"baseColorFactor": [0.9, 0.6, 0.3, 0.7], "baseColorTexture": {"index": 0},
                             "metallicFactor": 0.8, "roughnessFactor": 0.2, "metallicRoughnessTexture": {"index": 1}},
    "normalTexture": {"index": 2, "scale": 0.4}, "occlusionTexture": {"index": 1, "strength": 0.6}, "emissiveTexture": {"index": 0},
    "extensions": {"KHR_materials_unlit": {}, "KHR_materials_sheen": {"sheenColorFactor": [0.1, 0.5, 0.9]},
                   "KHR_materials_clearcoat": {"clearcoatFactor": 0.3, "clearcoatNormalTexture": {"index": 2, "scale": 0.5}}}})";
  const Mesh mesh = folder.gltf(material);
  const json written = folder.glb(mesh);
  CHECK(written["materials"][0] == json::parse(material));
  CHECK(written["extensionsUsed"] == json{"KHR_materials_clearcoat", "KHR_materials_sheen", "KHR_materials_unlit"});
  CHECK(written["samplers"][1] == json{{"magFilter", 9728}, {"minFilter", 9984}, {"wrapS", 33071}, {"wrapT", 10497}});
  CHECK(folder.warnings.empty());
  const test::DecodedMesh copy = folder.save(mesh, "out.glb");
  CHECK((*map_of(copy, Role::color).file == folder.jpeg && *map_of(copy, Role::metallic).file == folder.packed));
  CHECK((written["images"].size() == 3 && *copy.materials[0].texture == *mesh.materials[0].texture));
  CHECK(copy.warnings.at(0).cause == Cause::features_not_drawn);

  for (
      const char* plain :
      {R"({"alphaMode": "MASK", "alphaCutoff": 0.3, "pbrMetallicRoughness": {"baseColorFactor": [0.1, 0.2, 0.3, 0.7]}})",
       R"({"pbrMetallicRoughness": {"roughnessFactor": 0.5}})"})
    CHECK(folder.glb(folder.gltf(plain, R"("COLOR_0": 0,)"))["materials"][0] == json::parse(plain));
}

TEST_CASE("A texture that was changed is written, and not the file that it came from", "[host]") {
  Folder folder;
  Mesh mesh =
      folder.gltf(R"({"pbrMetallicRoughness": {"baseColorFactor": [0.5, 1, 1, 1], "baseColorTexture": {"index": 0}}})");
  const std::string name = GENERATE("out.glb", "out.obj", "out.ply");
  CHECK(*folder.save(mesh, name).materials.back().texture == *mesh.materials[0].texture);
  mesh.materials[0].texture = std::make_shared<Image8>(8, 8, 4, 255);
  CHECK(*folder.save(mesh, name).materials.back().texture == *mesh.materials[0].texture);
  mesh.materials[0].texture = nullptr;
  CHECK(folder.save(mesh, name).materials.back().texture == nullptr);
}

TEST_CASE("Each glTF map keeps its own UVs", "[host]") {
  Folder folder;
  const Mesh given = folder.gltf(
      R"({"pbrMetallicRoughness": {"baseColorTexture": {"index": 0, "extensions": {"KHR_texture_transform": {"scale": [2, 2]}}}},
    "normalTexture": {"index": 2, "extensions": {"KHR_texture_transform": {"scale": [4, 8], "offset": [0.5, 0.25]}}},
    "occlusionTexture": {"index": 1, "texCoord": 1}})",
      R"("TEXCOORD_1": 1,)");
  for (const Mesh& mesh : {given, Mesh(folder.save(given, "out.glb"))}) {
    const Material::Map& normal = map_of(mesh, Role::normal);
    // The third corner is at (0, 1) in the file, whose v runs down.
    CHECK((mesh.uvs.at(2) == Vec2f{0, -1} && mesh.uvs[2] * normal.scale + normal.offset == Vec2f{0.5F, -7.25F}));
    CHECK(map_of(mesh, Role::occlusion).uv_set == 1);
    CHECK(find_property(mesh, "texture_v1")->bytes ==
          make_property("", VertexProperty::Type::float32, std::vector{0.0, 0.75, 0.25}).bytes);
  }
  CHECK(folder.warnings.empty());
}

TEST_CASE("An MTL material and its images pass through OBJ unchanged", "[host]") {
  Folder folder;
  const std::string statements =
      "Kd 1 0 0\nmap_Kd -blendu off #.jpg\nmap_d #2.png\nKs 0.5 0.25 0.5\nNs 200\nKe 0 2 0\nd 0.75\nPr 0.3\nPm 1\n"
      "Ka 0.2 0.2 0.2\nNi 1.45\nillum 4\nmap_Ks -clamp on -o 0.5 0 0 -s 2 3 1 #2.png\nmap_Bump -bm 0.5 #3.png\ndisp "
      "-mm 0 2 #2.png\n";
  const auto with = [&](const std::vector<std::string>& names) {
    std::string text = statements;
    for (size_t at = text.find('#'); at != std::string::npos; at = text.find('#'))
      text.replace(at, text.find('\n', at) - at, names[text[at + 1] == '.' ? 0 : text[at + 1] - '1']);
    return text;
  };
  folder.save(folder.obj(with({"a.jpg", "b.png", "c.png"})), "out.obj");
  CHECK(read_file(folder / "out.mtl") ==
        "newmtl a\n" + with({"out_texture.jpg", "out_texture2.png", "out_texture3.png"}) + "\n");
  CHECK((read_file(folder / "out_texture.jpg") == folder.jpeg &&
         read_file(folder / "out_texture2.png") == folder.packed));
  CHECK(folder.warnings.empty());
}

TEST_CASE("Materials convert between MTL and glTF, and what cannot is named", "[host]") {
  Folder folder;
  const Mesh from_obj =
      folder.obj("Ks 1 1 1\nNs 30\nKe 0 4 2\nNi 1.5\nmap_Pm -imfchan b b.png\nbump c.png\nmap_Ns b.png\n");
  const json material = folder.glb(from_obj)["materials"][0];
  CHECK(material["pbrMetallicRoughness"]["roughnessFactor"] == 0.5);
  CHECK(material["emissiveFactor"] == json{0, 1, 0.5});
  CHECK(material["extensions"]["KHR_materials_emissive_strength"]["emissiveStrength"] == 4);
  CHECK(folder.warnings ==
        "this format cannot hold: 'Ni', shininess maps, specular colours (Ks), the options of MTL maps\n");
  const Mesh in_glb = folder.save(from_obj, "out.glb");
  CHECK(decode_rgba(*map_of(in_glb, Role::metallic).file, "").values == std::vector<uint8_t>{255, 255, 30, 255});
  CHECK((in_glb.materials[0].metallic == 1 && *map_of(in_glb, Role::normal).file == folder.normals));
  folder.glb(folder.obj("bump b.png\n"));
  CHECK(folder.warnings == "this format cannot hold: bump maps\n");

  const Mesh from_gltf =
      folder.gltf(R"({"pbrMetallicRoughness": {"roughnessFactor": 0.2, "metallicRoughnessTexture": {"index": 2}},
    "occlusionTexture": {"index": 0}, "extensions": {"KHR_materials_ior": {"ior": 1.2}}})");
  const Mesh in_obj = folder.save(from_gltf, "out.obj");
  CHECK(folder.warnings == "this format cannot hold: 'KHR_materials_ior', occlusion maps\n");
  CHECK((in_obj.materials[0].roughness == 0.2F &&
         decode_rgba(*map_of(in_obj, Role::roughness).file, "").values[2] == 128));
  folder.save(from_gltf, "out.ply");
  CHECK(folder.warnings ==
        "this format cannot hold: 'KHR_materials_ior', metallic maps, metalness, occlusion maps, roughness, roughness "
        "maps\n");
}

TEST_CASE("What a glTF file has and a mesh cannot is named when it is written", "[host]") {
  Folder folder;
  const auto mesh = folder.gltf(R"({"extras": {"id": 1}})", R"("TANGENT": 2, "TEXCOORD_1": 1,)",
                                R"("skins": [{"joints": [0]}], "extensionsUsed": ["KHR_lights_punctual"],)");
  CHECK(mesh.warnings.empty());
  folder.glb(mesh);
  CHECK(folder.warnings.ends_with(
      "left out: 'KHR_lights_punctual', extras, skins, the attribute 'TANGENT', the attribute 'TEXCOORD_1'\n"));
}

TEST_CASE("The alpha of glTF vertex colours is kept, and named where it would show", "[host]") {
  Folder folder;
  CHECK(folder.gltf("{}", R"("COLOR_0": 2,)").warnings.empty());
  const auto mesh = folder.gltf(R"({"alphaMode": "MASK"})", R"("COLOR_0": 2,)");
  CHECK(mesh.warned("the vertex colours' alpha"));
  const VertexProperty alphas = make_property("alpha", VertexProperty::Type::float32, std::vector{1.0, 1.0, 0.75});
  for (const char* name : {"out.glb", "out.ply"})
    CHECK(folder.save(mesh, name).vertex_properties.at(0).bytes == alphas.bytes);
  folder.save(mesh, "out.obj");
  CHECK(folder.warnings.starts_with("this format cannot hold the vertices' 'alpha'"));
}

TEST_CASE("Only faces that lie back to back are single-sided in GLB", "[host]") {
  Folder folder;
  // A quad whose sides are cut along different diagonals, and a lone triangle that touches it.
  const json written =
      folder.glb(decoded_mesh("a.obj", "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\nv 0 0 1\nf 1 2 3 4\nf 4 3 2 1\nf 1 2 5\n"));
  const json& primitives = written["meshes"][0]["primitives"];
  REQUIRE(primitives.size() == 2);
  for (const json& primitive : primitives) {
    const json& indices = written["accessors"][primitive["indices"].get<int>()];
    CHECK(indices["count"] ==
          (written["materials"][primitive["material"].get<int>()].value("doubleSided", false) ? 3 : 12));
    CHECK(indices["componentType"] == 5123);
  }
}

TEST_CASE("GLB keeps the vertices of a mesh that needs none split", "[host]") {
  Folder folder;
  // The first has creases, and the second is smooth.
  for (const Mesh& mesh : std::vector<Mesh>{
           decoded_mesh("a.obj", "v 0 0 0\nv 1 0 0\nv 9 9 9\nv 0 1 0\nv 0 0 1\nf 4 2 1\nf 1 2 5\n"), icosphere(2)}) {
    const Mesh copy = folder.save(mesh, "out.glb");
    CHECK((local_positions(copy) == local_positions(mesh) && copy.faces == mesh.faces));
    CHECK(copy.normals.empty() == (mesh.faces.size() == 2));
  }
}

TEST_CASE("GLB has 32-bit indices where 16 are too few", "[host]") {
  Folder folder;
  Mesh mesh;
  for (int32_t first = 0; first <= UINT16_MAX; first += 3) {
    mesh.positions.insert(mesh.positions.end(), {{0, 0, 1.0 * first}, {1, 0, 1.0 * first}, {0, 1, 1.0 * first}});
    mesh.faces.push_back({first, first + 1, first + 2});
  }
  CHECK(folder.save(mesh, "out.glb").faces == mesh.faces);
}

TEST_CASE("Simplifying keeps a material and the vertices' properties, and unwrapping drops only the maps") {
  Folder folder;
  Mesh ball = icosphere(2);
  ball.materials = folder.obj("Pr 0.3\nKs 1 1 1\nmap_Ke a.jpg\nnorm c.png\n").materials;
  ball.face_materials.assign(ball.faces.size(), 0);
  ball.left_out = {"skins"};
  std::vector<double> heights;
  heights.reserve(ball.positions.size());
  for (const Vec3d& position : ball.positions) heights.push_back(position.y);
  ball.vertex_properties = {make_property("height", VertexProperty::Type::float64, heights)};
  const Mesh simple = simplify(test::device(), ball, 100);
  check_mesh(simple, "simple");
  CHECK((simple.materials.at(0).maps.size() == 2 && simple.left_out == ball.left_out));
  for (size_t i = 0; i < simple.positions.size(); ++i) {
    const double height =
        visit_value(simple.vertex_properties.at(0), i, [](auto value) { return static_cast<double>(value); });
    CHECK(height == Approx(simple.positions[i].y).margin(0.4));
  }
  const Mesh unwrapped = unwrap(test::device(), simple, 256);
  check_mesh(unwrapped, "unwrapped");
  const Material& material = unwrapped.materials.at(0);
  CHECK((material.maps.empty() && material.roughness == 0.3F && material.emissive == Vec3f{}));
}

}  // namespace
}  // namespace penumbra::internal
