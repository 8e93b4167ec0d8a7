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

void MeshOutput::write_records(size_t count, const std::function<void(std::string&, size_t)>& append) {
  constexpr size_t records_per_chunk = 4096;
  std::vector<std::string> chunks(threads);
  for (size_t first = 0; first < count; first += chunks.size() * records_per_chunk) {
    parallel_for(threads, std::ssize(chunks), [&](int64_t chunk) {
      std::string bytes = std::move(chunks[chunk]);  // Neighbours in `chunks` share a cache line.
      bytes.clear();
      const size_t begin = first + chunk * records_per_chunk;
      for (size_t i = begin; i < min(count, begin + records_per_chunk); ++i) append(bytes, i);
      chunks[chunk] = std::move(bytes);
    });
    for (const std::string& chunk : chunks) file_.write(chunk);
  }
}

bool MeshOutput::is_taken(const std::filesystem::path& sidecar) const {
  // If the mesh is gone it may have been renamed, and then still uses the files that were written for it.
  std::error_code error;
  const bool in_use = is_present(path) ? is_user_file(sidecar, purpose_) : exists(symlink_status(sidecar, error));
  return in_use || (is_kept_ && is_kept_(sidecar));
}

std::string MeshOutput::write_sidecar(const std::string& suffix, std::string_view bytes) {
  std::string name = path.stem().string() + suffix;
  std::ranges::replace_if(
      name, [](char c) { return static_cast<uint8_t>(c) < ' ' || c == '#' || c == '\\' || c == '"'; }, '_');
  if (name[0] == '-' || name[0] == ' ') name[0] = '_';
  const std::string stem = name.substr(0, name.size() - suffix.size()) + path.extension().string();
  for (int attempt = 1; is_taken(path.parent_path() / name); ++attempt)
    name = attempt == 1 ? stem + suffix : fmt::format("{}-{}{}", stem, attempt, suffix);
  sidecars_.try_emplace(path.parent_path() / name, path.parent_path() / name).first->second.write(bytes);
  return name;
}

std::string MeshOutput::write_image(const ImageFile& image) {
  const auto [entry, is_new] = image_names_.try_emplace(image);
  if (!is_new) return entry->second;
  const std::string stem = "_texture" + (image_names_.size() > 1 ? std::to_string(image_names_.size()) : "");
  const std::string extension(image_extension(*image));
  // Few programs open the first two.
  if (extension == ".pnm" || extension == ".heic" || !may_copy(image))
    return entry->second = write_sidecar(stem + ".png", encode_png(decode_rgba(*image, "a texture")));
  return entry->second = write_sidecar(stem + extension, *image);
}

bool MeshOutput::may_copy(const ImageFile& image) const {
  if (!has_location(*image)) return true;
  warn("a texture holds a GPS location, so only its pixels are written, as PNG");
  return false;
}

bool MeshOutput::maps_make_texture(const Material& material) {
  const TextureRecipe recipe(material);
  if (!material.texture || recipe.empty()) return false;
  const auto [entry, is_new] = recipe_matches_.try_emplace({material.texture.get(), recipe});
  if (is_new) entry->second = recipe.texture("a colour map", "an opacity map") == *material.texture;
  return entry->second;
}

ImageFile MeshOutput::texture_file(const Material& material) {
  const TextureRecipe recipe(material);
  if (!recipe.opacity && material.color_factor == Vec3f{1, 1, 1} && maps_make_texture(material)) return recipe.color;
  const bool is_lossy = encoding == MeshEncoding::lossy && material.alpha_cutoff <= 0 && !material.blends;
  ImageFile& file = encoded_textures_[{material.texture.get(), is_lossy}];
  if (!file)
    file = std::make_shared<std::string>(is_lossy ? encode_jpeg(*material.texture) : encode_png(*material.texture));
  return file;
}

void MeshOutput::commit() {
  for (auto& [name, sidecar] : sidecars_) {
    sidecar.commit();
    stamp(name, purpose_);
  }
  file_.commit();
  if (!lost.empty()) warn(fmt::format("this format cannot hold: {}", fmt::join(lost, ", ")));
}

void append_text(std::string& text, int64_t value) { append_number(text, value); }

void append_text(std::string& text, uint64_t value) { append_number(text, value); }

void append_text(std::string& text, float value) { append_number(text, value); }

void append_text(std::string& text, double value) { append_number(text, value); }

void append_text(std::string& text, const Vec3d& position, int digits) {
  for (int k = 0; k < 3; ++k) append_number(text, position[k], std::chars_format::general, digits);
}

const Material& material_of(const Mesh& mesh, size_t face) {
  static const Material none;
  return mesh.face_materials.empty() || mesh.face_materials[face] < 0 ? none
                                                                      : mesh.materials[mesh.face_materials[face]];
}

}  // namespace penumbra::internal
