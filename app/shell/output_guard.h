// Keeps a command from writing over what it reads.
#pragma once

#include <cstdint>
#include <filesystem>
#include <set>
#include <string>
#include <unordered_set>

#include "geometry/assembly/assembly.h"
#include "io/files.h"
#include "io/mesh/mesh_file.h"
#include "io/photos/bare_photos.h"

namespace penumbra::internal {

/// Protect every input, then check or claim every output, before any work. Files are told apart by what they are, so
/// another spelling or a link is no way round. Empty paths, devices and pipes are passed over. A path costs one or
/// two system calls.
class OutputGuard {
 public:
  /// `assets` are further folders that meshes may read from.
  explicit OutputGuard(std::vector<std::filesystem::path> assets = {}) : assets_(std::move(assets)) {}

  void protect(const std::filesystem::path& input);
  void protect(const BarePhotos& photos);
  /// What `scene` was read from at `path`, and every file that its views name, whether the command reads it or not.
  void protect(const std::filesystem::path& path, const Scene& scene);
  /// Reads a mesh, and protects it with its materials, textures and buffers.
  Mesh read(const Device& device, const std::filesystem::path& path, Warnings& warnings);
  /// The same for each file that the objects name, once.
  Assembly read(const Device& device, const std::vector<SceneObject>& objects, Warnings& warnings);

  /// Throws ArgumentError if the file or folder is an input.
  void check(const std::filesystem::path& output) const;
  /// The same, and also if the file was claimed before.
  void claim(const std::filesystem::path& output);
  /// Writes a mesh whose own file has been checked. Its materials and textures replace no input and no other output.
  [[nodiscard]] Warnings write(const Device& device, const std::filesystem::path& path, const Mesh& mesh,
                               MeshEncoding encoding = MeshEncoding::binary) const;
  [[nodiscard]] bool is_input(const std::filesystem::path& path) const;

 private:
  std::vector<std::filesystem::path> assets_;
  /// Device and inode numbers.
  std::set<std::pair<uint64_t, uint64_t>> inputs_;
  mutable RealPaths real_;
  std::unordered_set<std::string> claimed_;
};

}  // namespace penumbra::internal
