#include <sstream>

#include "geometry/mesh/shapes.h"
#include "io/files.h"
#include "io/image/image_file.h"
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
  CHECK_THROWS_AS(check_mesh_output(folder / "a.fbx"), ArgumentError);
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
  check_refused("a.ply", ply_header("ascii", "2", one_ply_face) + "1 2 3\n4 nan 6\n3 0 1 1\n",
                "line 11: a coordinate is NaN");
  check_refused("a.ply", ply_header(binary, "1", one_ply_face) + std::string(13, '\xFF'),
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

TEST_CASE("ASCII PLY records may be wrapped, if the file comes out even", "[host]") {
  for (const char* body : {"1\n2 3\n\n4 5.5 # note\n-6\n", "1 2 3 4\n5.5 -6\n"}) {
    const auto mesh = decoded_mesh("a.ply", ply_header("ascii", "2") + body);
    CHECK((mesh.positions == two_points && mesh.warnings.empty()));
  }
  check_refused("a.ply", ply_header("ascii", "2") + "1 2 3 9\n4 5 6 9\n", "line 8: there are more numbers");
  check_refused("a.ply", ply_header("ascii", "2") + "1 2\n4 5 6\n7 8 9\n", "line 8: there are fewer numbers");
}

TEST_CASE("PLY colours in shorts run to 255 or to 65,535", "[host]") {
  const std::string header =
      ply_header("ascii", "1", "property ushort red\nproperty ushort green\nproperty ushort blue\n");
  for (const char* body : {"0 0 0 255 0 51\n", "0 0 0 65535 0 13107\n"})
    CHECK(decoded_mesh("a.ply", header + body).colors == std::vector<Vec3f>{{1, 0, 0.2F}});
}

TEST_CASE("A binary STL that counts 0 is read to its end, and its colours are named", "[host]") {
  const test::TemporaryFolder folder;
  write_mesh(test::device(), folder / "a.stl", icosphere(0));
  std::string bytes = read_file(folder / "a.stl").replace(0, 5, "solid").replace(80, 4, 4, '\0');
  const auto mesh = decoded_mesh("a.stl", bytes);
  CHECK((mesh.faces.size() == 20 && largest_corner_difference(mesh, icosphere(0)) < 1e-7 && mesh.warnings.empty()));
  CHECK(decoded_mesh("a.stl", bytes.substr(0, bytes.size() - 1)).warned("may be cut short"));
  bytes.back() = '\xFC';
  CHECK(decoded_mesh("a.stl", bytes).warned("the triangles' colours"));
}

TEST_CASE("PLY and OFF keep polygons of any size", "[host]") {
  const test::TemporaryFolder folder;
  for (const int corners : {6, 300}) {
    std::string text, face = "f";
    for (int k = 0; k < corners; ++k) {  // A saw.
      text += "v " + std::to_string(k) +
              (k == 0 || k == corners - 1 ? " -1"
               : k % 2 == 0               ? " 1"
                                          : " 2") +
              " 0\nvt 0 0\n";
      face += " " + std::to_string(k + 1) + "/" + std::to_string(k + 1);
    }
    const Mesh mesh = decoded_mesh("a.obj", (text += face) += "\nf 1 2 3\n");
    for (const char* name : {"a.ply", "a.off"}) {
      write_mesh(test::device(), folder / name, mesh);
      const Mesh copy = decoded_mesh(name, read_file(folder / name));
      CHECK((copy.polygon_sizes == std::vector{corners, 3} && copy.faces == mesh.faces));
    }
  }
}

}  // namespace penumbra::internal
