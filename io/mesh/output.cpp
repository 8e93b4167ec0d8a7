#include "io/mesh/output.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "compute/runtime/parallel.h"
#include "io/image/image_file.h"

namespace penumbra::internal {
namespace {

template <class... Arguments>
void append_number(std::string& text, Arguments... arguments) {
  if (!text.empty() && text.back() != '\n') text += ' ';
  std::array<char, 32> digits{};
  text.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), arguments...).ptr);
}

}  // namespace

MeshOutput::MeshOutput(const std::filesystem::path& path, MeshEncoding encoding, KeptFiles is_kept, int threads)
    : path_(path), encoding_(encoding), is_kept_(std::move(is_kept)), threads_(threads), file_(path) {}

void MeshOutput::write_records(size_t count, const std::function<void(std::string&, size_t)>& append) {
  constexpr size_t records_a_piece = 4096;
  std::vector<std::string> pieces(threads_);
  for (size_t first = 0; first < count; first += pieces.size() * records_a_piece) {
    parallel_for(threads_, std::ssize(pieces), [&](int64_t piece) {
      std::string bytes = std::move(pieces[piece]);  // Neighbours in `pieces` share a cache line.
      bytes.clear();
      const size_t begin = first + piece * records_a_piece;
      for (size_t i = begin; i < min(count, begin + records_a_piece); ++i) append(bytes, i);
      pieces[piece] = std::move(bytes);
    });
    for (const std::string& piece : pieces) file_.write(piece);
  }
}

std::string MeshOutput::write_beside(const std::string& ending, std::string_view bytes) {
  std::string name = path_.stem().string() + ending;
  std::ranges::replace_if(
      name, [](char c) { return static_cast<uint8_t>(c) < ' ' || c == '#' || c == '\\' || c == '"'; }, '_');
  if (name[0] == '-' || name[0] == ' ') name[0] = '_';
  const std::string stem = name.substr(0, name.size() - ending.size()) + path_.extension().string();
  for (int attempt = 1; is_kept_ && is_kept_(path_.parent_path() / name); ++attempt)
    name = attempt == 1 ? stem + ending : fmt::format("{}-{}{}", stem, attempt, ending);
  others_.emplace_back(path_.parent_path() / name).write(bytes);
  return name;
}

std::string MeshOutput::write_texture(const Image8& texture) {
  const auto [entry, is_new] = texture_names_.try_emplace(&texture);
  const std::string number = texture_names_.size() > 1 ? std::to_string(texture_names_.size()) : "";
  if (is_new) entry->second = write_beside(fmt::format("_texture{}.png", number), encode_png(texture));
  return entry->second;
}

void MeshOutput::warn(const std::string& note) {
  const std::string text = path_.string() + ": " + note;
  if (std::ranges::count(warnings_, text, &Notice::text) == 0) warnings_.push_back({text});
}

void MeshOutput::fail(const std::string& cause) const { throw Error(path_.string() + ": " + cause); }

Warnings MeshOutput::commit() {
  for (OutputFile& other : others_) other.commit();
  file_.commit();
  return std::move(warnings_);
}

int position_digits(const Mesh& mesh) {
  constexpr int double_digits = std::numeric_limits<double>::max_digits10;
  const Box box = bounds(mesh);
  if (box.empty()) return float_digits;
  const double size = length(box.high - box.low);
  const double distance = length(box.centre());
  if (distance <= size) return float_digits;
  return static_cast<int>(min<double>(float_digits + std::ceil(std::log10(distance / size)), double_digits));
}

void append_text(std::string& text, int64_t value) { append_number(text, value); }

void append_text(std::string& text, float value) { append_number(text, value); }

void append_text(std::string& text, const Vec3f& vector) {
  for (int k = 0; k < 3; ++k) append_number(text, vector[k]);
}

void append_text(std::string& text, const Vec3d& position, int digits) {
  for (int k = 0; k < 3; ++k) append_number(text, position[k], std::chars_format::general, digits);
}

std::vector<bool> clamped_textures(const Mesh& mesh, bool format_clamps, MeshOutput& output) {
  constexpr float rounding = 1e-4F;
  std::vector<std::array<bool, 2>> leaves(mesh.materials.size());
  for (size_t face = 0; face < mesh.uv_faces.size(); ++face) {
    if (material_of(mesh, face) == nullptr || mesh.uv_faces[face].x < 0) continue;
    for (int k = 0; k < 3; ++k) {
      const Vec2f uv = mesh.uvs[mesh.uv_faces[face][k]];
      for (int axis = 0; axis < 2; ++axis)
        leaves[mesh.face_materials[face]][axis] |= std::abs(uv[axis] - 0.5F) > 0.5F + rounding;
    }
  }
  std::vector<bool> clamped;
  bool loses_wrap = false;
  for (const Material& material : mesh.materials) {
    const auto looks_like = [&, &shows = leaves[clamped.size()]](Material::Wrap wrap) {
      return !material.texture || ((!shows[0] || material.wrap_u == wrap) && (!shows[1] || material.wrap_v == wrap));
    };
    const bool repeats = looks_like(Material::Wrap::repeat),
               clamps = format_clamps && looks_like(Material::Wrap::clamp);
    loses_wrap |= !repeats && !clamps;
    clamped.push_back(!repeats && clamps);
  }
  if (loses_wrap) output.warn("this format cannot hold a texture's wrap mode, so the texture repeats");
  if (std::ranges::any_of(mesh.materials, &Material::vertex_colors_tint))
    output.warn("this format cannot say that the vertex colours tint the texture");
  return clamped;
}

void warn_of_groups(const Mesh& mesh, MeshOutput& output) {
  if (mesh.groups.size() > 1) output.warn("this format holds no groups; write .obj to keep them");
}

const Material* material_of(const Mesh& mesh, size_t face) {
  return mesh.face_materials.empty() || mesh.face_materials[face] < 0 ? nullptr
                                                                      : &mesh.materials[mesh.face_materials[face]];
}

}  // namespace penumbra::internal
