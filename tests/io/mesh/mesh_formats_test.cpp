#include <sstream>

#include "geometry/mesh/shapes.h"
#include "io/binary.h"
#include "io/files.h"
#include "io/image/image_file.h"
#include "io/npy.h"
#include "io/text.h"
#include "tests/support/mesh_text.h"

namespace penumbra::internal {
namespace {

using test::check_refused;
using test::decoded_mesh;

const std::vector<Vec3d> two_points{{1, 2, 3}, {4, 5.5, -6}};

std::string ply_header(const std::string& format, const std::string& vertices, const std::string& rest = "") {
  return "ply\nformat " + format + " 1.0\nelement vertex " + vertices +
         "\nproperty float x\nproperty float y\nproperty float z\n" + rest + "end_header\n";
}

const std::string one_ply_face = "element face 1\nproperty list uchar int vertex_indices\n";

double largest_corner_difference(const Mesh& a, const Mesh& b) {
  double largest = 0;
  for (size_t face = 0; face < a.faces.size(); ++face) {
    for (int k = 0; k < 3; ++k)
      largest = max(largest, length(a.positions[a.faces[face][k]] - b.positions[b.faces.at(face)[k]]));
  }
  return largest;
}

/// A glTF file whose mesh is one triangle, with a texture, under the given nodes.
struct GltfSample {
  test::TemporaryFolder folder;

  GltfSample() {
    std::string buffer;
    for (const float value : {0.F, 0.F, 0.F, 1.F, 0.F, 0.F, 0.F, 1.F, 0.F, 0.F, 0.F, 1.F, 0.F, 0.F, 0.25F})
      append_bytes(buffer, value);
    folder.write("the data.bin", buffer);
    folder.write("a b.png", encode_png(Image8(1, 1, 4, 255)));
  }

  [[nodiscard]] test::DecodedMesh with(const std::string& nodes, const std::string& count = "3") const {
    return decoded_mesh(folder / "a.gltf", R"({"asset": {"version": "2.0"}, "scenes": [{"nodes": [0]}], "nodes": )" +
                                               nodes + R"(,
      "buffers": [{"uri": "the%20data.bin", "byteLength": 60}], "bufferViews": [{"buffer": 0, "byteLength": 60}],
      "accessors": [{"bufferView": 0, "componentType": 5126, "type": "VEC3", "count": )" +
                                               count + R"(},
                    {"bufferView": 0, "byteOffset": 36, "componentType": 5126, "type": "VEC2", "count": 3}],
      "images": [{"uri": "a%20b.png"}], "textures": [{"source": 0}],
      "materials": [{"pbrMetallicRoughness": {"baseColorFactor": [1, 0.5, 0, 1], "baseColorTexture": {"index": 0}}}],
      "meshes": [{"primitives": [{"attributes": {"POSITION": 0, "TEXCOORD_0": 1}, "material": 0}]}]})");
  }
};

}  // namespace

TEST_CASE("Every sample mesh gives its listed triangles, vertices and bounds", "[host][data]") {
  int files = 0;
  for (const char* folder : {"data/obj", "data/formats"}) {
    std::istringstream table(read_text(test::data_path(folder) / "expected.tsv"));
    std::string name, notes;
    for (std::getline(table, notes); std::getline(table, name, '\t'); std::getline(table, notes), ++files) {
      CAPTURE(name);
      size_t triangles = 0, vertices = 0;
      Vec3d low{}, high{};
      table >> triangles >> low.x >> low.y >> low.z >> high.x >> high.y >> high.z >> vertices;
      Warnings warnings;
      const Mesh mesh = read_mesh(test::device(), test::data_path(folder) / name, warnings);
      CHECK(mesh.faces.size() == triangles);
      CHECK(mesh.positions.size() == vertices);
      const Box box = bounds(mesh);
      for (int axis = 0; axis < 3; ++axis) {  // The table has seven digits.
        CHECK(box.low[axis] == Approx(low[axis]).epsilon(1e-6));
        CHECK(box.high[axis] == Approx(high[axis]).epsilon(1e-6));
      }
    }
  }
  CHECK(files >= 34);
}

TEST_CASE("The textured sample meshes find their textures", "[host][data]") {
  for (const char* name : {"obj/assimp/spider.obj", "obj/trimesh/fuze.obj", "formats/Duck.glb"}) {
    CAPTURE(name);
    Warnings warnings;
    const Mesh mesh = read_mesh(test::device(), test::data_path("data") / name, warnings);
    CHECK((warnings.empty() && !mesh.uv_faces.empty() && !mesh.face_materials.empty()));
    CHECK(std::ranges::all_of(mesh.face_materials, [&](int32_t i) { return mesh.materials.at(i).texture != nullptr; }));
  }
}

TEST_CASE("Each format keeps a mesh's detail far from the origin, or says that it cannot", "[host]") {
  const test::TemporaryFolder folder;
  for (const double distance : {0.0, 5e6}) {
    Mesh mesh = icosphere(1);
    for (Vec3d& position : mesh.positions) position.x += distance;
    for (const std::string name : {"a.obj", "a.PLY", "a.off", "a.stl"}) {
      for (const MeshEncoding encoding : {MeshEncoding::binary, MeshEncoding::big_endian, MeshEncoding::text}) {
        CAPTURE(distance, name, encoding);
        const bool is_lossy = distance > 0 && name == "a.stl" && encoding != MeshEncoding::text;
        CHECK(write_mesh(test::device(), folder / name, mesh, encoding).size() == (is_lossy ? 1 : 0));
        const Mesh copy = decoded_mesh(name, read_file(folder / name));
        CHECK((largest_corner_difference(mesh, copy) < 1e-7) != is_lossy);
        if (name != "a.stl") CHECK(copy.faces == mesh.faces);
      }
    }
  }
  CHECK_THROWS_AS(check_mesh_output(folder / "a.glb"), ArgumentError);
}

TEST_CASE("PLY keeps colours, normals, UVs and textures in each encoding", "[host]") {
  const test::TemporaryFolder folder;
  const Mesh mesh{.positions = {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}},
                  .faces = {{0, 1, 2}, {2, 1, 0}},
                  .colors = {{1, 0, 0}, {0, 0.2F, 0}, {0, 0, 1}},
                  .normals = {{0, 0, 1}, {0, 0.6F, 0.8F}, {1, 0, 0}},
                  .uvs = {{0.1F, 0.2F}, {0.3F, 0.4F}, {0.5F, 0.6F}},
                  .uv_faces = {{0, 1, 2}, {-1, -1, -1}},
                  .materials = {{.texture = std::make_shared<Image8>(2, 2, 4, 9)}},
                  .face_materials = {0, -1}};
  for (const MeshEncoding encoding : {MeshEncoding::binary, MeshEncoding::big_endian, MeshEncoding::text}) {
    write_mesh(test::device(), folder / "a b.ply", mesh, encoding);
    const auto copy = decoded_mesh(folder / "a b.ply", read_file(folder / "a b.ply"));
    CHECK((copy.colors == mesh.colors && copy.normals == mesh.normals && copy.warnings.empty()));
    CHECK((copy.uvs == mesh.uvs && copy.uv_faces == mesh.uv_faces));
    REQUIRE(copy.face_materials == mesh.face_materials);
    CHECK(*copy.materials[0].texture == *mesh.materials[0].texture);
  }
  CHECK(write_mesh(test::device(), folder / "a.stl", mesh).size() == 1);
  write_mesh(test::device(), folder / "a.off", mesh);
  CHECK(decoded_mesh("a.off", read_file(folder / "a.off")).colors == mesh.colors);
}

TEST_CASE("PLY steps over what it does not know, and reads strips", "[host]") {
  const auto mesh =
      decoded_mesh("misnamed.obj",
                   "ply\r\nformat ascii 1.0\r\nelement camera 1\r\nproperty list uchar float lens\r\n"
                   "element vertex 4\r\nproperty double z\r\nproperty float quality\r\nproperty int x\r\n"
                   "property float y\r\nelement tristrips 1\r\nproperty list int int vertex_indices\r\n"
                   "end_header\r\n2 7 7\r\n3 nan 1 2\r\n\r\n0 0 0 0\r\n0 0 0 0\r\n0 0 0 0\r\n5 0 1 2 3 -1");
  CHECK((mesh.positions[0] == Vec3d{1, 2, 3} && mesh.warnings.empty()));
  CHECK(mesh.faces == std::vector<Face>{{0, 1, 2}, {2, 1, 3}});
  CHECK(decoded_mesh("a.ply", "\xEF\xBB\xBF" + ply_header("ascii", "2") + "1 2 3\n4 5.5 -6\n").positions == two_points);
  CHECK(decoded_mesh("a.ply", ply_header("ascii", "1") + "1 2 3\n4 5 6\n").warned("more data than the header lists"));
}

TEST_CASE("A damaged mesh file is refused before its counts are believed", "[host]") {
  const std::string binary = "binary_little_endian", three = "0 0 0\n1 0 0\n0 1 0\n";
  check_refused("a.ply", ply_header("ascii", "0"), "is empty");
  check_refused("a.ply", ply_header("ascii", "2") + "1 2 3\n4 nan 6\n", "line 9: a coordinate is NaN");
  check_refused("a.ply", ply_header(binary, "1") + std::string(12, '\xFF'),
                "'vertex' record 0 (counting from 0): a coordinate is NaN");
  check_refused("a.ply", ply_header("ascii", "1") + "1,5 2 3\n", "line 8: '1,5' has a decimal comma");
  check_refused("a.ply", ply_header("ascii", "2") + "1.000 2.000 3.000\n4 5",
                "is truncated: it ends after 1 of its 2 'vertex'");
  check_refused("a.ply", ply_header(binary, "1", one_ply_face) + std::string(12, '\0') + "\3abcd", "is truncated");
  check_refused("a.ply", ply_header(binary, "500000000") + "abc", "is truncated");
  check_refused("a.ply", ply_header(binary, "9000000000000000000"), "has 9000000000000000000 vertices, and the limit");
  check_refused("a.ply", ply_header("ascii", "3", one_ply_face) + three + "3 0 1 3\n",
                "line 13: a face has the vertex index 3");
  check_refused("a.ply", "ply\nformat ascii 1.0\nelement ver", "is truncated");
  check_refused("a.stl", std::string(80, ' ') + std::string(4, '\xFF'), "is truncated");
  check_refused("a.stl", "solid a\nfacet normal 0 0 1\nouter loop\nvertex 0 0 0\n", "is truncated");
  check_refused("a.off", "OFF\n3 200000001 0\n", "has 200000001 triangles, and the limit");
  check_refused("a.off", "OFF\n500000000 1 0\n" + three, "is truncated");
  check_refused("a.off", "OFF\n3 1 0\n" + three + "3 0 1 -1\n", "line 6: a face has the vertex index -1");
  check_refused("a.glb", std::string("glTF\2\0\0\0\xFF\xFF\xFF\x7F\xFF\xFF\xFF\x7FJSON", 20), "is truncated");
  check_refused("a.fbx", "Kaydara", "is not a known kind");
}

TEST_CASE("OFF and ASCII STL are read in their dialects", "[host]") {
  const std::string body = "0 0 0\n1 0 0 # note\n0 1 0\n3 0 1 2 255 0 0\n";
  for (const std::string header : {"OFF\n# note\n3 1 0\n", "OFF3 1 0\n", "OFF 3 1\n", "3 1 0\n"}) {
    const Mesh mesh = decoded_mesh("a.off", header + body);
    CHECK((mesh.faces == std::vector<Face>{{0, 1, 2}} && mesh.materials.at(0).color == Vec3f{1, 0, 0}));
  }
  const std::string solid =
      "SOLID a vertex\r\nFACET NORMAL nan 0 1 OUTER LOOP VERTEX 0 0 0 VERTEX 1 0 0\r\nVERTEX 0 1 0\r\nENDLOOP "
      "ENDFACET\r\nENDSOLID\r\n";
  CHECK(decoded_mesh("a.stl", solid + solid).faces == std::vector<Face>{{0, 1, 2}, {3, 4, 5}});
}

TEST_CASE("Clouds are read from tables as people save them", "[host]") {
  for (const char* text :
       {"1 2 3\n4 5.5 -6", "# scan\n1\t2\t3\r\n\r\n4\t5.5\t-6\r\n", "1, 2, 3\n4, 5.5, -6\n",
        "My scan\n\"1\";\"2\";\"3\";\n;;;\n4;5.5;-6;\n", "//X,Y,Z,Intensity\n2\n1,2,3,nan\n4,5.5,-6,7\n",
        "name,z,y,x\nfirst,3,2,1\nsecond,-6,5.5,4\n"}) {
    CAPTURE(text);
    CHECK(decoded_mesh("a.xyz", text).positions == two_points);
  }
  const Mesh cloud = decoded_mesh("a.xyz", "1 2 3 255 0 51 0 0.6 -0.8\n");
  CHECK((cloud.colors.at(0) == Vec3f{1, 0, 0.2F} && cloud.normals.at(0) == Vec3f{0, 0.6F, -0.8F}));
  CHECK(decoded_mesh("a.pts", "1\n1 2 3 -800 255 0 51\n").colors == cloud.colors);
  check_refused("a.xyz", "1,5 2 3\n", "line 1: '1,5' has a decimal comma");
  check_refused("a.csv", "1,5;2;3\n", "line 1: '1,5' has a decimal comma");
  check_refused("a.xyz", "nan nan nan\n1 2 3\n", "line 1: 'nan' is not a finite number");
  check_refused("a.xyz", "1 2 3\n4 5\n", "line 2: there are 2 fields");
  check_refused("a.csv", "#N/A,2,3\n4,5,6\n", "line 1: '#N/A' is not a number");
  check_refused("a.xyz", "x y z\n", "is empty");

  const test::TemporaryFolder folder;
  const auto npy = [&](const std::vector<int64_t>& shape, const std::vector<double>& values) {
    write_npy(folder / "a.npy", shape, values);
    return read_file(folder / "a.npy");
  };
  CHECK(decoded_mesh("a.npy", npy({1, 2, 3}, test::flatten(two_points))).positions == two_points);
  check_refused("a.npy", npy({3, 2}, test::flatten(two_points)), "has the shape (3, 2)");
  check_refused("a.npy", npy({0, 3}, {}), "is empty");
  check_refused("a.npy", npy({1, 3}, {1, std::nan(""), 2}), "vertex 0");
}

TEST_CASE("glTF nodes place, mirror and share a textured mesh", "[host]") {
  const GltfSample sample;
  const auto mesh =
      sample.with(R"([{"translation": [10, 0, 0], "rotation": [0, 0, 0.7071068, 0.7071068], "scale": [2, 3, 1],
    "mesh": 0, "children": [1]}, {"mesh": 0, "matrix": [-1,0,0,0, 0,1,0,0, 0,0,1,0, 0,0,5,1]}])");
  CHECK(test::relative_error(test::flatten(mesh.positions),
                             {10, 0, 0, 10, 2, 0, 7, 0, 0, 10, 0, 5, 10, -2, 5, 7, 0, 5}) < 1e-7);
  CHECK(mesh.faces == std::vector<Face>{{0, 1, 2}, {3, 5, 4}});
  CHECK((mesh.uvs.at(2) == Vec2f{0, 0.75F} && mesh.warnings.empty()));
  REQUIRE((mesh.materials.size() == 1 && mesh.materials[0].texture));
  CHECK(mesh.materials[0].texture->values == std::vector<uint8_t>{255, 188, 0, 255});

  const auto error = [&](const std::string& nodes, const std::string& count) {
    return test::error_of([&] { std::ignore = sample.with(nodes, count); });
  };
  CHECK(error(R"([{"children": [0]}])", "3").ends_with("is its own ancestor"));
  CHECK(error(R"([{"mesh": 1}])", "3").ends_with("meshes[1] is used but missing"));
  CHECK(error(R"([{"mesh": 0}])", "500000000").ends_with("runs past the end of bufferViews[0]"));
  check_refused("a.gltf", R"({"asset": {"version": "2.0"}, "extensionsRequired": ["KHR_draco_mesh_compression"]})",
                "needs 'KHR_draco_mesh_compression'");
}

}  // namespace penumbra::internal
