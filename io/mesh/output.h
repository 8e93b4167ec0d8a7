// What the mesh writers share.
#pragma once

#include <map>

#include "geometry/polygons/polygons.h"
#include "io/files.h"
#include "io/mesh/mesh_file.h"
#include "io/mesh/precision.h"
#include "io/mesh/textures.h"

namespace penumbra::internal {

/// A mesh file and its sidecar files, which are all renamed into place by `commit`.
class MeshOutput : public FileDiagnostics {
 public:
  MeshOutput(const FileDiagnostics& file, MeshEncoding chosen, KeptFiles is_kept, int thread_count)
      : FileDiagnostics(file), encoding(chosen), threads(thread_count), is_kept_(std::move(is_kept)), file_(path) {}

  const MeshEncoding encoding;
  const int threads;
  /// What the format cannot hold. `commit` warns of it.
  FeatureNames lost;

  void write(std::string_view bytes) { file_.write(bytes); }
  /// Writes what `append(bytes, index)` adds for each index below `count`, in order. It is called on many threads.
  void write_records(size_t count, const std::function<void(std::string&, size_t)>& append);

  /// Writes a file whose name is the mesh's with this suffix, and returns the name, which is safe in an OBJ line.
  /// It replaces only a file that was written for the mesh that is being replaced. Otherwise the name has the mesh's
  /// extension too, and then a number.
  std::string write_sidecar(const std::string& suffix, std::string_view bytes);
  /// Writes an image beside the mesh, once, and returns its name.
  std::string write_image(const ImageFile& image);
  /// Whether an image may go into the output byte for byte: not if it says where it was taken. Warns of that.
  [[nodiscard]] bool may_copy(const ImageFile& image) const;

  /// Whether the material's texture is still what its color and opacity maps make, so that they can stand for it.
  bool maps_make_texture(const Material& material);
  /// One file that shows the material's texture: its color map if that does, or else a new PNG or JPEG.
  ImageFile texture_file(const Material& material);

  void commit();

 private:
  [[nodiscard]] bool is_taken(const std::filesystem::path& sidecar) const;

  KeptFiles is_kept_;
  std::string purpose_ = "beside " + path.filename().string();
  OutputFile file_;
  std::map<std::filesystem::path, OutputFile> sidecars_;
  std::map<ImageFile, std::string> image_names_;
  std::map<std::pair<const Image8*, TextureRecipe>, bool> recipe_matches_;
  std::map<std::pair<const Image8*, bool>, ImageFile> encoded_textures_;
};

/// Each appends a space, unless a line or the text is just beginning, and then the numbers.
void append_text(std::string& text, int64_t value);
void append_text(std::string& text, uint64_t value);
void append_text(std::string& text, float value);
void append_text(std::string& text, double value);
void append_text(std::string& text, const Vec3d& position, int digits);
template <Vector V>
void append_text(std::string& text, const V& vector) {
  for (int k = 0; k < V::size; ++k) append_text(text, vector[k]);
}

/// The face's material, or the default one.
const Material& material_of(const Mesh& mesh, size_t face);

}  // namespace penumbra::internal
