#include "io/mesh/obj/mtl.h"

#include <fmt/format.h>

#include <array>
#include <map>
#include <sstream>

#include "io/mesh/cut_outs.h"
#include "io/mesh/obj/spelling.h"
#include "io/mesh/obj/tinyobjloader.h"
#include "io/text.h"

namespace penumbra::internal {
namespace {

std::string_view before_hash(std::string_view text) { return trimmed(text.substr(0, text.find('#'))); }

/// The ways to read the rest of a line as a file name, the most literal first.
std::array<std::string_view, 3> readings(std::string_view text) {
  return {text, without_comment(text), before_hash(text)};
}

/// The first reading that names a file.
std::string_view first_found(std::string_view text, const MeshSource& file) {
  for (const std::string_view name : readings(text)) {
    if (file.find(name)) return name;
  }
  return without_comment(text);
}

/// The words of the text, where a space after a backslash is part of a word.
std::vector<std::string> escaped_words(std::string_view text) {
  std::vector<std::string> words;
  for (std::string_view word = take_word(text); !word.empty(); word = take_word(text)) {
    if (words.empty() || !words.back().ends_with('\\')) {
      words.emplace_back(word);
    } else {
      words.back().back() = ' ';
      words.back() += word;
    }
  }
  return words;
}

/// The names on an mtllib line, each of which ends at a word that ends in ".mtl".
std::vector<std::string> library_names(std::string_view line) {
  std::vector<std::string> names;
  bool is_open = false;
  for (const std::string& word : escaped_words(without_comment(line))) {
    is_open ? names.back() += " " + word : names.emplace_back(word);
    is_open = !lower_case(word).ends_with(".mtl") && !word.ends_with('"');
  }
  return names;
}

/// tinyobjloader would take the file name for a number that an option omits, and -cc for the start of the name.
std::string with_full_options(std::string_view text) {
  const std::map<std::string_view, std::string_view> defaults{
      {"-o", " 0 0 0"}, {"-s", " 1 1 1"}, {"-t", " 0 0 0"}, {"-mm", " 0 1"}};
  std::string full;
  std::string_view rest = text;
  for (std::string_view word = take_word(rest); !word.empty(); word = take_word(rest)) {
    if (word == "-cc") {
      full += text.substr(0, word.data() - text.data());
      take_word(rest);
      text = rest;
    } else if (const auto option = defaults.find(word); option != defaults.end()) {
      std::string_view omitted = option->second;
      for (std::string_view ahead = rest; !omitted.empty() && is_decimal(take_word(ahead)); take_word(omitted))
        rest = ahead;
      (full += text.substr(0, text.size() - rest.size())) += omitted;
      text = rest;
    }
  }
  return full += text;
}

/// The three numbers of a color, of which a file may give one for all.
std::string full_color(std::string_view words, const LineReader& lines) {
  const std::string_view red = take_word(words);
  const auto color = words.empty() ? std::array{red, red, red} : std::array{red, take_word(words), take_word(words)};
  for (const std::string_view word : color) {
    if (!is_decimal(word)) lines.fail(why_not_a_number(word));
  }
  return fmt::format("{}", fmt::join(color, " "));
}

struct Definition : tinyobj::material_t {
  std::filesystem::path file;
};

bool names_a_picture(const std::string& keyword) {
  constexpr std::array others{"bump", "disp", "decal", "norm", "refl"};
  return keyword.starts_with("map_") || std::ranges::find(others, keyword) != others.end();
}

class Library {
 public:
  explicit Library(const MeshSource& source) : source_(source) {}

  /// An mtllib line names one file, perhaps with spaces, or several.
  void read_files(std::string_view line) {
    ++lines_;
    const auto read_some = [&](std::vector<std::string>& names) {
      return std::erase_if(names, [&](const std::string& name) { return read_if_found(name); }) > 0;
    };
    std::vector<std::string> missing = library_names(line);
    if (missing.size() < 2 || !read_some(missing)) {
      if (std::ranges::any_of(readings(line), [&](std::string_view name) { return read_if_found(name); })) return;
      missing = escaped_words(before_hash(line));
      if (!read_some(missing)) missing = {std::string(without_comment(line))};
    }
    for (const std::string& name : missing) {
      source_.warn(fmt::format("the material file {} is missing; its faces get the default colour", in_quotes(name)));
      incomplete_ = true;
    }
  }

  /// The number of the material that a usemtl line names, or -1.
  [[nodiscard]] int32_t number_of(const MaterialUse& use) {
    const std::string_view line = use.name;
    for (const std::string_view name : readings(line)) {
      const auto found = numbers_.find(as_utf8(name));
      if (found == numbers_.end()) continue;
      const auto later = found->second.upper_bound(use.libraries_before);
      return (later == found->second.begin() ? later : std::prev(later))->second;
    }
    if (!incomplete_ && !line.empty() && line != no_material_name) {
      source_.warn(fmt::format("no material file defines {}; such faces get the default colour",
                               in_quotes(without_comment(line))));
      incomplete_ = true;
    }
    return -1;
  }

  [[nodiscard]] const std::vector<Definition>& definitions() const { return definitions_; }

 private:
  /// Of materials, by name.
  using Numbers = std::map<std::string, int32_t>;

  bool read_if_found(std::string_view name) {
    const auto file = source_.find(name);
    if (!file) return false;
    const auto [entry, is_new] = files_.try_emplace(*file);
    if (is_new) entry->second = read(*file);
    for (const auto& [material, number] : entry->second) numbers_[material].try_emplace(lines_, number);
    return true;
  }

  /// The lines that matter, spelt as the library needs them. It would lose a material without a name, so each name
  /// gets a mark before it.
  [[nodiscard]] static std::string prepared(const MeshSource& file) {
    const std::string text = read_text(file.path);
    constexpr std::array<std::string_view, 9> others{"d",        "Tr",   "Ke",   "map_Ke",  "bump",
                                                     "map_bump", "norm", "disp", "map_disp"};
    std::string result;
    for (LineReader lines(text, file.path.string(), 0); lines.next_line();) {
      const std::string keyword = lower_case(lines.word());
      const std::string_view rest = lines.rest();
      if (keyword == "newmtl" || (result.empty() && (keyword == "kd" || keyword == "map_kd")))
        result += fmt::format("newmtl ={}\nKd -1 -1 -1\n", keyword == "newmtl" ? rest : "");
      if (names_a_picture(keyword)) note_picture(rest, file);
      if (keyword == "map_kd") {
        result += fmt::format("map_Kd {}\n", with_full_options(rest));
      } else if (keyword == "map_d" && !result.empty()) {
        result += fmt::format("map_d {}\n", with_full_options(rest));
      } else if (keyword == "kd" && (rest.starts_with("spectral") || rest.starts_with("xyz"))) {
        file.warn("only RGB colours are read; other materials get the default colour");
      } else if (keyword == "kd") {
        result += fmt::format("Kd {}\n", full_color(before_hash(rest), lines));
      } else if (keyword == "tr" && parse_number(rest) == 1.0) {
        continue;  // MeshLab writes this for what is opaque.
      } else if (const auto* other = std::ranges::find(others, keyword, lower_case);
                 other != others.end() && !result.empty()) {
        result += fmt::format("{} {}\n", *other, rest);
      }
    }
    return result;
  }

  /// Adds it to the named files, whether or not it is ever read.
  static void note_picture(std::string_view text, const MeshSource& file) {
    std::string picture;
    tinyobj::texture_option_t options{};
    tinyobj::ParseTextureNameAndOption(&picture, &options, with_full_options(text).c_str());
    std::ignore = first_found(picture, file);
  }

  Numbers read(const std::filesystem::path& file) {
    Numbers numbers;
    std::istringstream text(prepared({file, source_.warnings, source_.named_files}));
    std::map<std::string, int> unused;
    std::vector<tinyobj::material_t> materials;
    tinyobj::LoadMtl(&unused, &materials, &text, nullptr, nullptr);
    for (tinyobj::material_t& material : materials) {
      if (material.name.empty()) continue;
      const std::string line = material.name.substr(1);
      const auto number = static_cast<int32_t>(definitions_.size());
      material.name = as_utf8(without_comment(line));
      numbers[material.name] = number;
      numbers.try_emplace(as_utf8(before_hash(line)), number);
      definitions_.push_back({std::move(material), file});
    }
    return numbers;
  }

  const MeshSource& source_;
  std::map<std::filesystem::path, Numbers> files_;
  std::vector<Definition> definitions_;
  /// By name, and then by the count of mtllib lines when it was defined.
  std::map<std::string, std::map<size_t, int32_t>> numbers_;
  size_t lines_ = 0;
  /// Whether a warning has said that some faces lack their material.
  bool incomplete_ = false;
};

constexpr const char* translucency = "transparency (d, Tr, map_d)";

void note_unapplied(const Definition& material, Unapplied& unapplied) {
  const auto note = [&](bool is_there, const char* name) {
    if (is_there) unapplied.insert(name);
  };
  const auto is_positive = [](double value) { return value > 0; };
  const tinyobj::texture_option_t& options = material.diffuse_texopt;
  note(material.dissolve < 1, translucency);
  note(std::ranges::any_of(material.emission, is_positive) || !material.emissive_texname.empty(),
       "emissive colours (Ke)");
  note(!material.bump_texname.empty() || !material.normal_texname.empty(), "bump and normal maps");
  note(!material.displacement_texname.empty(), "displacement maps");
  note(options.brightness != 0 || options.contrast != 1, "a texture's -mm");
  note(std::ranges::any_of(options.turbulence, is_positive), "a texture's -t");
  note(options.imfchan != 'm', "a texture's -imfchan");
  note(lower_case(options.colorspace).starts_with("lin"), "a texture's -colorspace");
}

/// Reads the textures that faces use, each once.
void read_textures(Mesh& mesh, const std::vector<Definition>& definitions, const MeshSource& source) {
  std::vector<bool> used(definitions.size());
  for (const int32_t material : mesh.face_materials) {
    if (material >= 0) used[material] = true;
  }
  std::map<std::filesystem::path, std::shared_ptr<const Image8>> textures;
  Unapplied unapplied;
  for (size_t i = 0; i < definitions.size(); ++i) {
    if (!used[i]) continue;
    note_unapplied(definitions[i], unapplied);
    const auto picture = [&](const std::string& line) -> std::shared_ptr<const Image8> {
      if (line.empty()) return nullptr;
      const MeshSource file{definitions[i].file, source.warnings};
      const std::string_view name = first_found(line, file);
      const auto [entry, is_new] = textures.try_emplace(file.path.parent_path() / name);
      if (is_new) entry->second = file.read_texture(name);
      return entry->second;
    };
    Material& material = mesh.materials[i];
    material.texture = picture(definitions[i].diffuse_texname);
    if (const std::shared_ptr<const Image8> opacity = picture(definitions[i].alpha_texname)) {
      // Some exporters name the color's own picture, whether or not that has alpha.
      if (opacity != material.texture) take_alpha_from(material, *opacity);
      if (!cut_out_clear_parts(material)) unapplied.insert(translucency);
    }
    if (definitions[i].diffuse_texopt.clamp) material.wrap_u = material.wrap_v = Material::Wrap::clamp;
  }
  source.note_unapplied(unapplied);
}

/// Materials may share UVs, so a face whose texture is scaled or moved gets new ones.
void transform_uvs(Mesh& mesh, const std::vector<Definition>& definitions) {
  for (size_t face = 0; face < mesh.uv_faces.size(); ++face) {
    if (mesh.face_materials[face] < 0 || mesh.uv_faces[face].x < 0) continue;
    const tinyobj::texture_option_t& options = definitions[mesh.face_materials[face]].diffuse_texopt;
    const Vec2f scale = cast<float>(Vec2d{options.scale[0], options.scale[1]});
    const Vec2f offset = cast<float>(Vec2d{options.origin_offset[0], options.origin_offset[1]});
    if (scale == Vec2f{1, 1} && offset == Vec2f{}) continue;
    for (int k = 0; k < 3; ++k) {
      mesh.uvs.push_back(mesh.uvs[mesh.uv_faces[face][k]] * scale + offset);
      mesh.uv_faces[face][k] = static_cast<int32_t>(mesh.uvs.size() - 1);
    }
  }
}

}  // namespace

void apply_materials(Mesh& mesh, std::span<const std::string_view> library_lines, std::span<const MaterialUse> uses,
                     const MeshSource& source) {
  if (library_lines.empty() && uses.empty()) return;
  Library library(source);
  for (const std::string_view line : library_lines) library.read_files(line);
  for (const Definition& definition : library.definitions()) {
    std::vector color{cast<float>(Vec3d{definition.diffuse[0], definition.diffuse[1], definition.diffuse[2]})};
    scale_colors(color);
    mesh.materials.push_back({.name = definition.name, .color = color[0]});
  }

  int32_t current = uses.empty() && mesh.materials.size() == 1 ? 0 : -1;
  for (const MaterialUse& use : uses) {
    mesh.face_materials.resize(use.first_face, current);
    current = library.number_of(use);
  }
  mesh.face_materials.resize(mesh.faces.size(), current);
  read_textures(mesh, library.definitions(), source);
  transform_uvs(mesh, library.definitions());
}

}  // namespace penumbra::internal
