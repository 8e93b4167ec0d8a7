#include "geometry/polygons/polygons.h"
#include "io/files.h"
#include "io/image/image_file.h"
#include "tests/support/mesh_text.h"

namespace penumbra::internal {
namespace {

using test::check_refused;
using test::decoded_mesh;

const std::string square_vertices = "v -0.4 -0.4 2\nv 0.4 -0.4 2\nv 0.4 0.4 2\nv -0.4 0.4 2\n";
const std::string two_faces = "f 1 2 3\nf 1 3 4\n";

bool is_square(const Mesh& mesh) {
  return local_positions(mesh) ==
             std::vector<Vec3f>{{-0.4F, -0.4F, 2}, {0.4F, -0.4F, 2}, {0.4F, 0.4F, 2}, {-0.4F, 0.4F, 2}} &&
         mesh.faces == std::vector<Face>{{0, 1, 2}, {0, 2, 3}};
}

std::string png(uint8_t value) { return encode_png(Image8(2, 2, 4, value)); }

}  // namespace

TEST_CASE("OBJ files as people type them give the same square", "[host]") {
  const std::string typed =
      "\xEF\xBB\xBFv\t-.4  -4e-1 +2 # first\r\n  v .4 -.4 2. 1\r\nv 0.4 \\\r\n 0.4 \\ \r\n2\r\nv -.4 .4 2\r\n";
  std::string utf16 = "\xFF\xFE";
  for (const char c : square_vertices + two_faces) (utf16 += c) += '\0';
  for (const std::string& text : {typed + "# C:\\models\\\r\nf -4 -3 -2 -1 # a quad",
                                  square_vertices + "g a\ns off\nf 1/ 2// 3 4\n", two_faces + square_vertices, utf16}) {
    CAPTURE(text);
    const auto mesh = decoded_mesh("SQUARE.OBJ", text);
    CHECK(is_square(mesh));
    CHECK(mesh.warnings.empty());
  }
}

TEST_CASE("A bad OBJ line is an error with its number", "[host]") {
  check_refused("a.obj", square_vertices + "f 0 1 2\n", "line 5: a face has the vertex index 0");
  check_refused("a.obj", square_vertices + "f 1 \\\n2 3\nf 1 2 5\n", "line 7: a face has the vertex index 5");
  check_refused("a.obj", square_vertices + "f -5 1 2\n", "line 5: a face has the vertex index -5");
  check_refused("a.obj", square_vertices + "f 1 2 4294967299\n", "line 5: '4294967299' is not a corner");
  check_refused("a.obj", square_vertices + "f 1,2,3\n", "line 5: '1,2,3' is not a corner");
  check_refused("a.obj", "\nv 0,5 1 2\n", "line 2: '0,5' has a decimal comma");
  check_refused("a.obj", "v 0 nan 2\nf 1 1 1\n", "line 1: 'nan' is not a finite number");
  check_refused("a.obj", "v 0 1.2.3 4\n", "line 1: '1.2.3' is not a number");
  check_refused("a.obj", "v 0 1\n", "line 1: a number is missing");
  check_refused("a.obj", "v 0 1 1e200\n", "vertex 0");
  check_refused("a.obj", "# nothing\n", "is empty");
  check_refused("a.obj", "", "the file is empty");
}

TEST_CASE("What an OBJ file lacks or cannot draw gives a warning", "[host]") {
  for (const auto& [lines, warning] : std::vector<std::pair<std::string, std::string>>{
           {"f 1//1 2//2 3//3 4//4\n", "normals (vn)"},
           {"vn nan nan nan\nf 1//1 2//1 3//1 4//1\n", "normals are not numbers"},
           {"mtllib my scan.mtl\nusemtl a\n" + two_faces, "'my scan.mtl' is missing"},
           {"usemtl a\n" + two_faces, "no material file defines 'a'"},
           {"l 1 2\n" + two_faces, "line 5: 'l'"},
           {"f 1 2\n" + two_faces, "fewer than three corners"}}) {
    CAPTURE(lines);
    const auto mesh = decoded_mesh("absent/a.obj", square_vertices + lines);
    CHECK((is_square(mesh) && mesh.normals.empty() && mesh.materials.empty()));
    CHECK(mesh.warned(warning));
  }
}

TEST_CASE("OBJ vertex colours run to 1 or to 255, and a file without faces is a cloud", "[host]") {
  const std::vector<Vec3f> colors{{1, 0, 0.2F}, Material{}.color};
  CHECK(decoded_mesh("a.obj", "v 0 0 0 1 0 0.2\nv 1 1 1\n").colors == colors);
  const Mesh cloud = decoded_mesh("a.obj", "v 0 0 0 255 0 51\nvn 0 0 1\nv 1 1 1\nvn 0 1 0\n");
  CHECK((cloud.colors == colors && cloud.faces.empty() && cloud.normals.at(1) == Vec3f{0, 1, 0}));
}

TEST_CASE("A concave OBJ polygon keeps each corner's UV", "[host]") {
  const Mesh mesh =
      decoded_mesh("a.obj", "v 0 0 0\nv 2 1 0\nv 4 0 0\nv 2 4 0\nvt 0 0\nvt 0 1\nvt 1 1\nvt 1 0\nf 1/4 2/3 3/2 4/1\n");
  REQUIRE(mesh.faces.size() == 2);
  for (size_t i = 0; i < 2; ++i) {
    const Face face = mesh.faces[i];
    CHECK(cross(mesh.positions[face.y] - mesh.positions[face.x], mesh.positions[face.z] - mesh.positions[face.x]).z >
          0);
    CHECK(mesh.uv_faces[i] == Face{3, 3, 3} - face);
  }
}

TEST_CASE("Indices, materials and line numbers carry across a long OBJ file", "[host]") {
  const test::TemporaryFolder folder;
  folder.write("a.mtl", "newmtl a\nnewmtl b\n");
  constexpr int quads = 12'000;
  std::string text = "mtllib a.mtl\nusemtl a\n";
  for (int i = 0; i < quads; ++i) text += square_vertices + "f -4 -3 -2 -1\n";
  text += "usemtl b\nvt 0 1\nf 1/1 -2/-1 -1/1\n";
  const Mesh mesh = decoded_mesh(folder / "a.obj", text);
  REQUIRE(mesh.faces.size() == 2 * quads + 1);
  int wrong = 0;
  for (int i = 0; i < quads; ++i) wrong += mesh.faces[2 * i + 1] != Face{4 * i, 4 * i + 2, 4 * i + 3} ? 1 : 0;
  CHECK(wrong == 0);
  CHECK(std::ranges::count(mesh.face_materials, 0) == 2 * quads);
  CHECK((mesh.face_materials.back() == 1 && mesh.uv_faces.back() == Face{0, 0, 0} && mesh.uv_faces[0].x == -1));
  check_refused("a.obj", text + "v 1 2 x\n", "line " + std::to_string(5 * quads + 6) + ": 'x' is not a number");
}

TEST_CASE("OBJ faces get their materials and textures", "[host]") {
  const test::TemporaryFolder folder;
  folder.write("Maps/first one.png", png(10));
  folder.write("second.png", png(20));
  folder.write("my scan.mtl",
               "newmtl Material #1\r\nKd 0.5\r\nmap_Kd -bm 1 maps\\First One.png # wood\r\n"
               "newmtl Material #2\r\nmap_Kd -s 2 3 -o 0.5 C:\\Users\\me\\second.png\r\n"
               "newmtl lost # a note\r\nKd 0 1 0\r\nmap_Kd lost.png\r\n");
  const std::string face = "f 1/1 2/1 3/1\n";
  const auto mesh = decoded_mesh(folder / "a.obj", "mtllib my scan.mtl # note\nvt 1 1\n" + square_vertices + face +
                                                       "usemtl Material #2\n" + face + "usemtl Material #1 # note\n" +
                                                       face + "usemtl lost\n" + face);
  REQUIRE(mesh.face_materials == std::vector<int32_t>{-1, 1, 0, 2});
  REQUIRE((mesh.materials[0].texture && mesh.materials[1].texture));
  CHECK((mesh.materials[0].texture->values[0] == 10 && mesh.materials[1].texture->values[0] == 20));
  CHECK(mesh.materials[0].color == Vec3f{0.5F, 0.5F, 0.5F});
  CHECK((mesh.uvs[mesh.uv_faces[1].x] == Vec2f{2.5F, 3} && mesh.uvs[mesh.uv_faces[2].x] == Vec2f{1, 1}));
  CHECK((!mesh.materials[2].texture && mesh.materials[2].color == Vec3f{0, 1, 0}));
  CHECK(mesh.warned("'lost.png' is missing"));

  folder.write("one.mtl", "newmtl only\nKd 1 0 0\n");
  CHECK(decoded_mesh(folder / "a.obj", "mtllib one.mtl\n" + square_vertices + two_faces).face_materials ==
        std::vector<int32_t>{0, 0});
  folder.write("comma.mtl", "newmtl only\nKd 0,5 0 0\n");
  CHECK(test::error_of([&] {
          decoded_mesh(folder / "a.obj", "mtllib comma.mtl\n" + square_vertices + two_faces);
        }).find("comma.mtl: line 2: '0,5' has a decimal comma") != std::string::npos);
}

TEST_CASE("A texture's options are applied or named", "[host]") {
  const test::TemporaryFolder folder;
  folder.write("a b.png", png(10));
  const auto with = [&](const std::string& lines) {
    folder.write("a.mtl", "newmtl a\n" + lines);
    return decoded_mesh(folder / "a.obj", "mtllib a.mtl\nvt 2 0\n" + square_vertices + "f 1/1 2/1 3/1\n");
  };
  const auto mesh = with("d 1\nKe 0 0 0\nMAP_KD -cc on -blendu off -clamp on -mm 0 -o 1 a b.png\n");
  REQUIRE(mesh.materials.at(0).texture);
  CHECK((mesh.materials[0].wrap_v == Material::Wrap::clamp && mesh.uvs.back() == Vec2f{3, 0} && mesh.warnings.empty()));
  CHECK(write_mesh(test::device(), folder / "b.obj", mesh).empty());
  CHECK(read_file(folder / "b.mtl").find("map_Kd -clamp on -cc on -blendu off -mm 0 b_texture.png\n") !=
        std::string::npos);
  CHECK(write_mesh(test::device(), folder / "b.ply", mesh).at(0).text.ends_with("so the texture repeats"));
  CHECK(with("map_Kd -mm 0.2 0.5 a b.png\n").warned("not applied: a texture's -mm"));
  CHECK(with("disp a b.png\n").warned("not applied: displacement maps"));
  CHECK(with("d 0.5\n").warned("only by pbr and traced shading: transparency"));
  CHECK(with("d 0.5\nPr 0.5\n").warnings.empty());
}

TEST_CASE("A material is sought in the latest mtllib line's files, from left to right", "[host]") {
  const test::TemporaryFolder folder;
  folder.write("parts/red one.mtl", "newmtl paint\nKd 1 0 0\n");
  folder.write("green.mtl", "newmtl paint\nKd 0 1 0\nnewmtl other\nKd 0 0 1\n");
  const auto colors = [&](const std::string& lines) {
    const auto mesh = decoded_mesh(folder / "a.obj", square_vertices + lines);
    CHECK(mesh.warnings.empty());
    return std::vector{mesh.materials.at(mesh.face_materials.at(0)).color,
                       mesh.materials.at(mesh.face_materials.at(1)).color};
  };
  const std::string paint = "usemtl paint\nf 1 2 3\n";
  CHECK(colors("mtllib parts/red one.mtl parts/green.mtl\n" + paint + "usemtl other\nf 1 2 3\n") ==
        std::vector<Vec3f>{{1, 0, 0}, {0, 0, 1}});
  CHECK(colors("mtllib parts/red one.mtl\n" + paint + "mtllib green.mtl\n" + paint) ==
        std::vector<Vec3f>{{1, 0, 0}, {0, 1, 0}});
}

TEST_CASE("A written OBJ keeps polygons, objects and groups", "[host]") {
  const test::TemporaryFolder folder;
  const std::string vertices = "v 0 0 0\nv 2 1 0\nv 4 0 0\nv 2 4 0\nvt 0 0\nvt 0 1\n";
  const std::string faces =
      "f 1 2 3\no Part #1\ng left arm\nf 1/2 2/1 3/1 4/2\nf 4 3 2\ng right\nf 2 3 4 4 1\n"
      "g left arm\nf 1 2 3\no B\nf 3 4 1 2\n";
  Mesh mesh = decoded_mesh("a.obj", vertices + "g unused\ng\n" + faces);
  const auto written = [&] {
    write_mesh(test::device(), folder / "a.obj", mesh);
    return read_file(folder / "a.obj");
  };
  CHECK(written() == vertices + faces);
  CHECK(mesh.face_groups == std::vector{-1, 0, 0, 0, 1, 1, 1, 0, 2, 2});
  CHECK(write_mesh(test::device(), folder / "a.ply", mesh).at(0).text.ends_with("write .obj to keep them"));

  mesh.face_groups.back() = 1;
  mesh.groups[1].name = "a\nv 9 9 9\\";
  const Mesh parted = decoded_mesh("a.obj", written());
  CHECK((parted.polygon_sizes == std::vector{3, 4, 3, 5, 3, 3, 3} && parted.faces == mesh.faces));
  CHECK(parted.groups.at(1).name == "a_v 9 9 9_");
  mesh.polygon_sizes.back() = 5;
  CHECK_THROWS_AS(written(), ArgumentError);
  forget_polygons(mesh);
  CHECK(decoded_mesh("a.obj", written()).polygon_sizes.empty());
}

TEST_CASE("A written OBJ keeps everything, whatever the names", "[host]") {
  const test::TemporaryFolder folder;
  Mesh mesh = decoded_mesh(
      "a.obj", square_vertices + "vt 0.1 0.2\nvt 0.3 0.4\nvn 0 0 1\nf 1/2/1 2/1/1 3/1/1\nf 1//1 3//1 4//1\nf 4 2 1\n");
  mesh.colors = {{1, 0, 0}, {0.1F, 0.2F, 0.3F}, {0, 0, 1}, {0, 1, 0}};
  mesh.materials = {{.name = "a\nv 9 9 9", .texture = std::make_shared<Image8>(3, 2, 4, 77)},
                    {.name = "a\nv 9 9 9", .color = {0, 1, 1}}};
  mesh.face_materials = {0, -1, 1};
  const std::filesystem::path path = folder / "-my é #1\n.obj";
  CHECK(write_mesh(test::device(), path, mesh).empty());

  const auto copy = decoded_mesh(path, read_file(path));
  CHECK(copy.warnings.empty());
  CHECK((local_positions(copy) == local_positions(mesh) && copy.faces == mesh.faces && copy.colors == mesh.colors));
  CHECK((copy.uvs == mesh.uvs && copy.uv_faces == mesh.uv_faces));
  CHECK((copy.normals == mesh.normals && copy.normal_faces == mesh.normal_faces));
  REQUIRE(copy.face_materials == mesh.face_materials);
  REQUIRE(copy.materials[0].texture);
  CHECK((*copy.materials[0].texture == *mesh.materials[0].texture && copy.materials[1].color == Vec3f{0, 1, 1}));
}

}  // namespace penumbra::internal
