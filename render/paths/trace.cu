#include "render/paths/traced_mesh.cuh"

namespace penumbra::internal {
namespace {

MaterialValues checked_values(const TracedMesh& mesh, const MeshValues& given, int channels, const char* argument) {
  using enum MaterialValues::Kind;
  MaterialValues values{given.values.data(), {given.width, given.height}, none, channels};
  if (given.width != 0 || given.height != 0) {
    require(given.width > 0 && given.height > 0 && int64_t{given.width} * given.height <= INT32_MAX, argument,
            "a texture must have from 1 to 2^31 texels");
    require_size(argument, given.values.size(), int64_t{given.width} * given.height * channels);
    require(!mesh.uv_faces.empty() || mesh.drawing.mesh.faces.empty(), argument, "is a texture, and there are no UVs");
    values.kind = texture;
  } else if (given.values.size() == channels) {
    values.kind = constant;
  } else if (!given.values.empty()) {
    require_size(argument, given.values.size(), mesh.drawing.mesh.positions.size() * channels);
    values.kind = vertices;
  }
  return values;
}

MeshWorld checked_world(Lease& lease, const TracedMesh& mesh) {
  const Drawing<float>& drawing = mesh.drawing;
  require(!drawing.per_view && drawing.ranges.empty(), "mesh.drawing", "all views must see the same mesh");
  require_size_or_none("mesh.normals", mesh.normals.size(), drawing.mesh.positions.size());
  require_size_or_none("mesh.uv_faces", mesh.uv_faces.size(), drawing.mesh.faces.size());
  require(!mesh.base_color.values.empty() || drawing.mesh.positions.empty(), "mesh.base_color", "is empty");
  MeshWorld world{.normals = mesh.normals,
                  .uvs = mesh.uvs,
                  .uv_faces = mesh.uv_faces,
                  .uv_rows = {mesh.uvs.size(), fault_of(lease.device(), "mesh.uv_faces: an index is out of range")},
                  .material = {checked_values(mesh, mesh.base_color, 3, "mesh.base_color"),
                               checked_values(mesh, mesh.metallic, 1, "mesh.metallic"),
                               checked_values(mesh, mesh.roughness, 1, "mesh.roughness"),
                               checked_values(mesh, mesh.emissive, 3, "mesh.emissive")}};
  world.mesh = drawing.checked ? drawing.mesh : checked(lease, drawing.mesh);
  world.tree = RayTree::of(lease, world.mesh);
  return world;
}

struct TracePixels : TracedPixels {
  Images<Vec3f> image;

  PENUMBRA_HD void operator()(int64_t thread) const {
    PathRun run{};
    NoTape tape;
    if (const int64_t pixel = pixel_of(thread, run); pixel >= 0)
      image[pixel] = run.end > 0 ? follow_paths(world, lighting, run, tape) / static_cast<float>(run.end) : Vec3f{};
  }
};

}  // namespace

TracedPixels::TracedPixels(Lease& lease, const TracedMesh& mesh, const Lights& lights,
                           Images<const Fragment<float>> seen, const TraceOptions& given)
    : cameras(mesh.drawing.cameras),
      fragments(seen),
      faces{mesh.drawing.mesh.faces.size(), fault_of(lease.device(), "fragments: a face is out of range")},
      options(given) {
  // Leaves a tenth of a metal's paths to say what less metal would give.
  constexpr float most_specular_share = 0.9F;
  require(options.paths >= 1 && options.paths <= TraceOptions::most_paths, "options.paths", "must be from 1 to 2^20");
  require(options.bounces >= 0 && options.bounces <= TraceOptions::most_bounces, "options.bounces",
          "must be from 0 to 16");
  require_images("fragments", fragments, {static_cast<int>(cameras.size()), seen.extent.height, seen.extent.width});
  const Sources sources = Sources::of(lights, seen.extent.views);
  world = checked_world(lease, mesh);
  lighting = {sources, EnvironmentSampler::of(lease, sources, options.paths, options.seed), options.bounces,
              most_specular_share};
}

}  // namespace penumbra::internal

namespace penumbra {

using namespace internal;

void trace(const Device& device, const TracedMesh& mesh, const Lights& lights, ImagesIn<Fragment<float>> fragments,
           ImagesOut<Vec3f> image, Scratch& scratch, const TraceOptions& options) {
  require_images("image", image, fragments.extent);
  Lease lease(device, scratch);
  const TracedPixels pixels(lease, mesh, lights, fragments, options);
  for_each_run(device, "trace", pixels.threads(), TracePixels{pixels, image});
  throw_fault(device);
}

}  // namespace penumbra
