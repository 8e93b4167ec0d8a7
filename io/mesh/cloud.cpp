// Point clouds that are tables of numbers: a row for each point.
#include <array>

#include "io/files.h"
#include "io/mesh/formats.h"
#include "io/npy.h"
#include "io/text.h"

namespace penumbra::internal {
namespace {

/// The three columns of a vector.
using Columns = std::array<size_t, 3>;

Columns columns_from(size_t first) { return {first, first + 1, first + 2}; }

Vec3d vector_in(const double* row, const Columns& columns) {
  return {row[columns[0]], row[columns[1]], row[columns[2]]};
}

/// Tells normals from colors, in columns without names, by their values. Anything else is left out.
void adopt(Mesh& cloud, std::vector<Vec3f> vectors) {
  constexpr float rounding = 0.02F;
  const auto is_unit = [](const Vec3f& v) { return std::abs(length(v) - 1) < rounding; };
  const auto is_normal = [&](const Vec3f& v) { return is_unit(v) || v == Vec3f{}; };
  const auto is_color = [](const Vec3f& v) {
    const bool whole = v == map([](float value) { return std::floor(value); }, v);
    return std::min({v.x, v.y, v.z}) >= 0 && std::max({v.x, v.y, v.z}) <= (whole ? UINT16_MAX : 1);
  };
  if (cloud.normals.empty() && std::ranges::all_of(vectors, is_normal) && std::ranges::any_of(vectors, is_unit)) {
    cloud.normals = std::move(vectors);
  } else if (cloud.colors.empty() && std::ranges::all_of(vectors, is_color)) {
    cloud.colors = std::move(vectors);
  }
}

/// Gathers rows into a cloud.
class Table {
 public:
  /// `names` is the row above the numbers, if there is one. PTS has an intensity before its color.
  Table(size_t width, const std::vector<std::string>& names, bool is_pts) : width_(width) {
    const auto named = [&](const std::array<std::string_view, 3>& wanted) -> std::optional<Columns> {
      Columns columns{};
      for (int k = 0; k < 3; ++k) columns[k] = std::ranges::find(names, wanted[k]) - names.begin();
      return names.size() == width && std::ranges::max(columns) < width ? std::optional(columns) : std::nullopt;
    };
    if (const auto position = named({"x", "y", "z"})) {
      position_ = *position;
      normal_ = named({"nx", "ny", "nz"});
      color_ = named({"r", "g", "b"}) ? named({"r", "g", "b"}) : named({"red", "green", "blue"});
    } else if (is_pts && width == 7) {
      color_ = columns_from(4);
    } else if (width == 6 || width == 9) {
      unnamed_.resize(width / 3 - 1);
    }
  }

  [[nodiscard]] size_t width() const { return width_; }
  [[nodiscard]] const Columns& position_columns() const { return position_; }

  void add(const double* row) {
    cloud_.positions.push_back(vector_in(row, position_));
    if (normal_) cloud_.normals.push_back(cast<float>(vector_in(row, *normal_)));
    if (color_) cloud_.colors.push_back(cast<float>(vector_in(row, *color_)));
    for (size_t i = 0; i < unnamed_.size(); ++i)
      unnamed_[i].push_back(cast<float>(vector_in(row, columns_from(3 + 3 * i))));
  }

  Mesh cloud() && {
    for (std::vector<Vec3f>& vectors : unnamed_) adopt(cloud_, std::move(vectors));
    scale_colors(cloud_.colors);
    return std::move(cloud_);
  }

 private:
  size_t width_;
  Columns position_ = columns_from(0);
  std::optional<Columns> normal_, color_;
  std::vector<std::vector<Vec3f>> unnamed_;
  Mesh cloud_;
};

/// What is left of the line, without its comment. A spreadsheet's error value begins with a hash too, and is kept.
std::string_view content_of(const LineReader& lines) {
  const std::string_view line = lines.rest();
  const size_t hash = min(line.find('#'), line.size());
  for (const std::string_view error : {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NUM!", "#NAME?", "#NULL!"}) {
    if (line.substr(hash).starts_with(error)) return line;
  }
  return trimmed(line.substr(0, hash));
}

/// ' ' stands for any white space. Commas part fields only where nothing else does, so that decimal commas are noticed.
char separator_of(std::string_view line) {
  for (const char separator : {';', '|'}) {
    if (line.find(separator) != std::string::npos) return separator;
  }
  int words = 0;
  for (std::string_view rest = line, word = take_word(rest); !word.empty(); word = take_word(rest), ++words) {
    if (word.starts_with(',') || word.ends_with(',')) return ',';
  }
  return words < 3 && line.find(',') != std::string::npos ? ',' : ' ';
}

/// Without quotes, and without the empty fields that spreadsheets add at the end.
void split(std::string_view line, char separator, std::vector<std::string_view>& fields) {
  fields.clear();
  while (!line.empty()) {
    std::string_view field = separator == ' ' ? take_word(line) : line.substr(0, line.find(separator));
    if (separator != ' ') line.remove_prefix(min(field.size() + 1, line.size()));
    field = trimmed(field);
    if (field.size() > 1 && field.starts_with('"') && field.ends_with('"')) field = field.substr(1, field.size() - 2);
    fields.push_back(field);
  }
  while (!fields.empty() && fields.back().empty()) fields.pop_back();
}

/// Whether a field is a number or a failed attempt at one, which is to be an error and not taken for a title.
bool is_numeric(std::string_view field) {
  const std::string word = lower_case(field.substr(field.starts_with('-') ? 1 : 0));
  return word == "nan" || word == "inf" ||
         (!word.empty() && word.find_first_not_of("0123456789.,+-e") == std::string::npos);
}

/// Reads up to the first row of numbers, which it leaves in `lines`. Returns the names in the line above it.
std::vector<std::string> skip_titles(LineReader& lines, const MeshSource& source) {
  std::vector<std::string> names;
  std::vector<std::string_view> fields;
  while (lines.next_filled_line()) {
    std::string_view line = content_of(lines);
    const bool is_remark = line.starts_with("//");
    if (is_remark) line.remove_prefix(2);
    split(line, separator_of(line), fields);
    const int64_t numbers = std::ranges::count_if(fields, is_numeric), words = std::ssize(fields) - numbers;
    const bool is_row =
        numbers >= 2 && (numbers > words || is_numeric(fields[0]) || std::ranges::count(names, "x") > 0);
    if (is_row && !is_remark) return names;
    if (fields.empty()) continue;
    names.clear();
    for (const std::string_view field : fields) names.push_back(lower_case(field));
  }
  source.fail("is empty: it has no points, which are rows of x, y and z");
}

}  // namespace

Mesh decode_text_cloud(std::string bytes, const MeshSource& source) {
  const std::string text = decode_text(std::move(bytes));
  LineReader lines(text, source.path.string(), 0);
  const std::vector<std::string> names = skip_titles(lines, source);
  const char separator = separator_of(content_of(lines));
  const bool is_pts = lower_case_extension(source.path) == ".pts";
  std::vector<std::string_view> fields;
  split(content_of(lines), separator, fields);
  if (fields.size() < 3) lines.fail("a point needs x, y and z, and this line has two fields");
  const bool has_names = std::ranges::count(names, "x") > 0 && names.size() >= fields.size();
  Table table(has_names ? names.size() : fields.size(), names, is_pts);

  std::vector<double> row(table.width());
  do {
    split(content_of(lines), separator, fields);
    if (fields.empty() || (is_pts && fields.size() == 1)) continue;  // In PTS, a count comes before each scan.
    if (has_names && fields.size() < row.size()) fields.resize(row.size());
    if (fields.size() != row.size()) {
      lines.fail("there are " + std::to_string(fields.size()) + " fields, and the first point has " +
                 std::to_string(row.size()));
    }
    for (size_t k = 0; k < row.size(); ++k) row[k] = parse_number(fields[k]).value_or(std::nan(""));
    for (const size_t k : table.position_columns()) {
      if (std::isnan(row[k])) lines.fail(why_not_a_number(fields[k]));
    }
    table.add(row.data());
  } while (lines.next_filled_line());
  return std::move(table).cloud();
}

Mesh decode_npy_cloud(std::string bytes, const MeshSource& source) {
  const NpyArray array = decode_npy(std::string(std::move(bytes)), source.path.string());
  if (array.values.empty()) return {};
  constexpr int64_t most_columns = 9;
  if (array.shape.size() < 2 || array.shape.back() < 3 || array.shape.back() > most_columns) {
    source.fail("has the shape " + shape_text(array.shape) + ", and a point cloud needs (N, 3), a row for each point");
  }
  Table table(array.shape.back(), {}, false);
  for (size_t start = 0; start < array.values.size(); start += table.width()) table.add(&array.values[start]);
  return std::move(table).cloud();
}

}  // namespace penumbra::internal
