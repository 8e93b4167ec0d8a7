#include <cmath>

#include "io/files.h"
#include "io/npy.h"
#include "tests/support/mesh_text.h"

namespace penumbra::internal {
namespace {

using test::check_refused;
using test::decoded_mesh;

const std::vector<Vec3d> points{{1.5, 2.25, 3.125}, {4.5, 5.25, -6.125}, {7.5, 8.25, 9.125}};

/// The three points in a pattern, in which @ is a point's number, and X, Y and Z are its coordinates.
std::string rows(const std::string& pattern, char decimal_mark = '.') {
  const std::vector<std::vector<std::string>> spelt{
      {"1", "1.5", "2.25", "3.125"}, {"2", "4.5", "5.25", "-6.125"}, {"3", "7.5", "8.25", "9.125"}};
  std::string text;
  for (const std::vector<std::string>& row : spelt) {
    for (const char c : pattern) {
      const size_t column = std::string_view("@XYZ").find(c);
      std::string field = column == std::string::npos ? std::string(1, c) : row[column];
      if (column != std::string::npos) std::ranges::replace(field, '.', decimal_mark);
      text += field;
    }
    text += '\n';
  }
  return text;
}

std::string warnings_of(const test::DecodedMesh& cloud) {
  std::string text;
  for (const Notice& warning : cloud.warnings) text += warning.text + "\n";
  return text;
}

}  // namespace

TEST_CASE("A row whose label makes it a comment is counted in a warning", "[host]") {
  const auto cloud = decoded_mesh("a.csv", "name,x,y,z\nA,1.5,2,3\n#2,4,5,6\n# 4 of 5\nB,7,8,9\n");
  CHECK(warnings_of(cloud).find("left out: 1, beginning with line 3") != std::string::npos);
}

TEST_CASE("A table is read by its header, however that is spelt", "[host]") {
  for (const std::string& text : std::vector<std::string>{
           rows("X Y Z"),
           "# scan\n" + rows("X\tY\tZ\r\n\r"),
           rows("  X\t\tY\t\tZ # note"),
           rows("X, Y, Z"),
           "My scan\n" + rows(R"("X";"Y";"Z";)") + ";;;\n",
           "//X,Y,Z,Intensity\n3\n\n" + rows("X,Y,Z,nan"),
           "name,z,y,x\n" + rows("p@,Z,Y,X"),
           "# id x y z\n" + rows("@ X Y Z"),
           "% columns: time z y x\n% by me\n" + rows("0.5 Z Y X"),
           "ID,X (mm),Y (mm),Z (mm)\n" + rows("@,X,Y,Z"),
           "ID X [m] Y [m] Z [m]\n" + rows("@ X Y Z"),
           "t;x/mm;y/mm;z/m\n" + rows("@;X;Y;Z"),
           "t,pos_x,pos_y,pos_z,vx,vy,vz\n" + rows("@,X,Y,Z,1,2,3"),
           "t,Position (X),Position (Y),Position (Z)\n" + rows("@,X,Y,Z"),
           "\"v:0\",\"v:1\",\"v:2\",\"Points:0\",\"Points:1\",\"Points:2\"\n" + rows("7,8,9,X,Y,Z"),
           "Point #,Northing,Easting,Elevation,Code\n" + rows("p#@,Y,X,Z,top of kerb; left"),
           "Name,X,Y,Z\n" + rows(R"("kerb, ""@""",X,Y,Z)"),
           "Name X Y Z Code\n" + rows("top of kerb X Y Z near tree"),
           "Name\tNote\tX\tY\tZ\n" + rows("\tkerb no @\tX\tY\tZ"),
           ",0,1,2\n" + rows("@,X,Y,Z"),
           "x;y;z\n" + rows("X;Y;Z", ','),
           "x\ty\tz\n" + rows("X\tY\tZ", ','),
           "x,y,z\n" + rows(R"("X","Y","Z")", ','),
           "Survey 12 of 2024\nOrigin,1,2,3\n\nid,x,y,z\n-,mm,mm,mm\n" + rows("@,X,Y,Z") + "id,x,y,z\n"}) {
    CAPTURE(text);
    const auto cloud = decoded_mesh("a.tsv", text);
    CHECK(cloud.positions == points);
    CAPTURE(warnings_of(cloud));
    CHECK(cloud.warnings.empty());
  }
  CHECK(decoded_mesh("a.csv", "1.234,5;2;3\n1\u00A0000,25;\u22120,5;6\n").positions ==
        std::vector<Vec3d>{{1234.5, 2, 3}, {1000.25, -0.5, 6}});
}

TEST_CASE("A table's doubtful columns and other rows are told of", "[host]") {
  for (const auto& [text, warning] : std::vector<std::pair<std::string, std::string>>{
           {"lon,lat,alt\n" + rows("X,Y,Z"), "'lon,lat,alt', does not name x, y and z; columns 1, 2 and 3 are taken"},
           {"# a b c d\n" + rows("X Y Z 9"), "columns 1, 2 and 3"},
           {"a,b,c,sx,sy,sz\n" + rows("X,Y,Z,0.1,-0.1,0.1"), "columns 1, 2 and 3"},
           {"no,a,b,c\n" + rows("@,X,Y,Z"), "seems to number the points; columns 2, 3 and 4"},
           {rows("@ X Y Z"), "columns 2, 3 and 4"},
           {rows("p@,X,Y,Z,top of kerb"), "columns 2, 3 and 4"},
           {"x y z\n" + rows("\"row @\" X Y Z"),
            "the header has 3 names and the first row 4 fields; columns 2, 3 and 4"},
           {"Point ID X Y Z\n" + rows("@ X Y Z"), "columns 2, 3 and 4"},
           {"x y z\n3 points\n" + rows("X Y Z"), "left out: 1, beginning with line 2"},
           {"Origin 0 0 0\n" + rows("X Y Z"), "is taken for a title"},
           {"name,x,y,z\n" + rows("p@,X,Y,Z") + "Total:,13.5,15.75,6.125\nMean,4.5,5.25,2\n",
            "left out: 2, beginning with line 5"},
           {"id,x,y,z\n" + rows("@,X,Y,Z") + "Razem,13.5,15.75,6.125\n", "left out: 1, beginning with line 5"},
           {rows("X Y Z") + "Sum 13.5 15.75 6.125\nEnd of file\n", "left out: 2"},
           {"x,y,z\n#N/A,2,3\n" + rows("X,Y,Z") + "1,2,\n-inf,0,1.#QNAN\n", "3 of 6 points are left out"},
           {"nan nan nan\n" + rows("X Y Z"), "1 of 4 points are left out"}}) {
    CAPTURE(text);
    const auto cloud = decoded_mesh("a.csv", text);
    CHECK(cloud.positions == points);
    CAPTURE(warnings_of(cloud));
    CHECK(warnings_of(cloud).find(warning) != std::string::npos);
  }
  CHECK(decoded_mesh("a.pts", "5\n" + rows("X Y Z")).warned("its count of points is 5, but it has 3"));
  CHECK(decoded_mesh("a.pts", "3\n" + rows("X Y Z") + "3\n" + rows("X Y Z")).warnings.empty());
  CHECK(decoded_mesh("a.tsv", "1,234\t2\t3\n").warned("taken for decimal commas"));
  const auto square = decoded_mesh("a.csv", "name,x,y,z\nA,0,0,0\nMax,1,0,0\nC,0,1,0\nD,1,1,0\n");
  CHECK((square.positions.size() == 4 && square.warnings.empty()));
  const auto profile = decoded_mesh("a.xyz", "0 0 0 0.5\n1 0 0 0.5\n2 0 0 0.5\n");
  CHECK((profile.positions.back() == Vec3d{2, 0, 0} && profile.warned("columns 1, 2 and 3")));
}

TEST_CASE("A table's normals and colours are known by name or by value", "[host]") {
  for (const auto& [name, text] : std::vector<std::pair<std::string, std::string>>{
           {"a.xyz", "1 2 3 255 0 51 0 0.6 -0.8\nnan 0 0 nan nan nan 0 0 0\n"},
           {"a.csv", "Normal X,Normal Y,Normal Z,Blue,Green,Red,X,Y,Z\n0,0.6,-0.8,51,0,255,1,2,3\n"},
           {"a.csv",
            "RGB:0,RGB:1,RGB:2,Normals:0,Normals:1,Normals:2,Points:0,Points:1,Points:2\n255,0,51,0,0.6,-0.8,1,2,"
            "3\n"}}) {
    CAPTURE(text);
    const Mesh cloud = decoded_mesh(name, text);
    CHECK(cloud.positions == std::vector<Vec3d>{{1, 2, 3}});
    CHECK((cloud.colors == std::vector<Vec3f>{{1, 0, 0.2F}} && cloud.normals == std::vector<Vec3f>{{0, 0.6F, -0.8F}}));
  }
  CHECK(decoded_mesh("a.pts", "1\n1 2 3 -800 255 0 51\n").colors == std::vector<Vec3f>{{1, 0, 0.2F}});
  CHECK(decoded_mesh("a.csv", "x,y,z,intensity,ring,time\n1,2,3,4,5,6\n").colors.empty());
}

TEST_CASE("A broken row of a table is an error with its line", "[host]") {
  check_refused("a.xyz", "1,5 2 3\n", "line 1: '1,5' has a decimal comma");
  check_refused("a.csv", "1,5;2;3\n1.5;2;3\n", "line 2: '1.5' and the numbers before it differ");
  check_refused("a.xyz", "1 2 3\n4 5\n", "line 2: there are 2 fields");
  check_refused("a.xyz", "1 2 3\n4 5 6 7\n", "line 2: there are 4 fields");
  check_refused("a.csv", "x,y,z\n1,2,3\n4,5x,6\n", "line 3: '5x' is not a number");
  check_refused("a.csv", "name,id,x,y,z\na,1,1,2,3\nb,2,2,4,5,6\n", "line 3: there are 6 fields");
  check_refused("a.csv", "x,y,z\n1x,2,3\n4,5,6\n", "line 2: '1x' is not a number");
  check_refused("a.xyz", "x y z\n", "is empty");
  check_refused("a.xyz", "nan nan nan\n", "is empty: every point");
}

TEST_CASE("Every kind of cloud leaves out its NaN points, and counts them", "[host]") {
  const test::TemporaryFolder folder;
  const auto npy = [&](const std::vector<int64_t>& shape, const std::vector<double>& values) {
    write_npy(folder / "a.npy", shape, values);
    return read_file(folder / "a.npy");
  };
  const std::string body = "1 nan 3 0 0 0\n1 2 3 255 0 51\n-inf 0 0 0 0 0\n";
  for (const auto& [name, bytes] : std::vector<std::pair<std::string, std::string>>{
           {"a.npy", npy({1, 3, 6}, {1, std::nan(""), 3, 0, 0, 0, 1, 2, 3, 255, 0, 51, -HUGE_VAL, 0, 0, 0, 0, 0})},
           {"a.xyz", body},
           {"a.off", "COFF 3 0 0\n" + body},
           {"a.obj", "v 1 nan 3 0 0 0\nv 1 2 3 255 0 51\nv -inf 0 0 0 0 0\n"},
           {"a.ply",
            "ply\nformat ascii 1.0\nelement vertex 3\nproperty float x\nproperty float y\nproperty float z\n"
            "property uchar red\nproperty uchar green\nproperty uchar blue\nend_header\n" +
                body}}) {
    CAPTURE(name);
    const auto cloud = decoded_mesh(name, bytes);
    CHECK((cloud.positions == std::vector<Vec3d>{{1, 2, 3}} && cloud.colors == std::vector<Vec3f>{{1, 0, 0.2F}}));
    CHECK(cloud.warned("2 of 3 points are left out"));
  }
  check_refused("a.npy", npy({3, 2}, {1, 2, 3, 4, 5, 6}), "has the shape (3, 2)");
  check_refused("a.npy", npy({0, 3}, {}), "is empty");
}

}  // namespace penumbra::internal
