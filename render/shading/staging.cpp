#include "render/shading/staging.h"

#include <numeric>

#include "geometry/assembly/attributes.h"

namespace penumbra::internal {
namespace {

/// Floats are finest near zero, so the frame's centre is the point of the box that is nearest the origin. A power of
/// two for a scale rounds nothing.
Frame working_frame(const Box& box) {
  if (box.empty()) return {};
  const Vec3d sides = box.high - box.low;
  const double longest = max(sides.x, max(sides.y, sides.z));
  return {min(max(Vec3d{}, box.low), box.high), longest > 0 ? std::ldexp(1.0, std::ilogb(longest)) : 1};
}

/// A cloud's colors, like those of a model from photos, hold their light already.
Shading shading_of(const Mesh& mesh, std::span<const Mesh> all, const Look& look) {
  const auto is_baked = [](const Mesh& one) { return one.faces.empty() ? !one.colors.empty() : one.baked_light; };
  const bool unlit = mesh.faces.empty() ? is_baked(mesh) : is_baked(mesh) && std::ranges::all_of(all, is_baked);
  if (look.shading || unlit) return look.shading.value_or(Shading::unlit);
  return has_physical_light(look) || has_gloss_or_metal(mesh) ? Shading::pbr : Shading::smooth;
}

Instance instance_of(const ShadedAssembly& assembly, const Posed& posed, const Camera& camera) {
  const int32_t mesh = assembly.mesh_of[posed.object];
  const Frame& own = assembly.meshes[mesh].frame();
  Affine to_world{posed.transform.linear, assembly.world.to_local(posed.transform(own.centre))};
  for (Vec3d& row : to_world.linear.rows) row *= own.scale / assembly.world.scale;
  const Affine to_model = to_world.inverted();
  const double scale = std::cbrt(std::fabs(determinant(to_world.linear)));
  Mat3d normal_matrix = transposed(to_model.linear);
  for (Vec3d& row : normal_matrix.rows) row *= scale;

  const Box box{own.to_local(assembly.boxes[mesh].low), own.to_local(assembly.boxes[mesh].high)};
  const Vec3d centre = to_world(box.centre());
  double radius = 0;
  for (const Vec3d& corner : moved_corners(box, to_world)) radius = max(radius, length(corner - centre));
  return {.to_world = to_world,
          .to_model = to_model,
          .normal_matrix = in_floats(normal_matrix),
          .eye = cast<float>(camera.orthographic ? to_model.linear * camera.rotation[2] : to_model(camera.eye())),
          .centre = centre,
          .radius = radius,
          .scale = static_cast<float>(scale),
          .model = mesh};
}

}  // namespace

std::vector<DirectionalLight> default_lights() {
  return {{.direction = {0.45, 0.55, 0.70}, .color = {0.88F, 0.85F, 0.79F}},
          {.direction = {-0.80, -0.15, 0.58}, .color = {0.17F, 0.20F, 0.25F}},
          {.direction = {-0.62, 0.45, -0.64}, .color = {0.34F, 0.37F, 0.42F}}};
}

ShadedAssembly::ShadedAssembly(const Device& device, std::span<const Mesh> given,
                               std::vector<int32_t> meshes_of_objects, const Look& look)
    : mesh_of(std::move(meshes_of_objects)), first_faces(first_numbers(given, mesh_of)) {
  // Tiles of one surface meet without cracks only in one frame. A mesh this many times smaller needs its own.
  constexpr double most_coarsening = 64;
  Box all;
  for (const Mesh& mesh : given) {
    const Box& box = boxes.emplace_back(bounds(mesh));
    all = {min(all.low, box.low), max(all.high, box.high)};
  }
  world = working_frame(all);
  std::vector<Model> host_models;
  for (const Mesh& mesh : given) {
    const Frame own = working_frame(boxes[meshes.size()]);
    const Frame& frame = own.scale * most_coarsening < world.scale ? own : world;
    host_models.push_back(
        meshes.emplace_back(device, mesh, frame, shadings.emplace_back(shading_of(mesh, given, look))).model());
  }
  models = upload(device, host_models);
  device_first_faces = upload(device, first_faces);

  std::vector<ShadedLight> host_lights;
  for (const DirectionalLight& light : look.lights.value_or(default_lights()))
    host_lights.push_back({cast<float>(-normalized(light.direction)), light.color});
  lights = upload(device, host_lights);
  lighting = {lights, look.ambient.value_or(default_ambient), !look.lights};
  casts_shadows = look.shadows && !host_lights.empty() && std::ranges::any_of(host_models, &Model::is_lit);
  if (casts_shadows && host_lights.size() > most_shadowing_lights)
    throw ArgumentError("options.look.lights", "at most 32 can cast shadows");
}

Staging::Staging(const Device& device, const ShadedAssembly& assembly, std::span<const Camera> cameras,
                 std::span<const Arrangement> arrangements)
    : assembly_(&assembly), cameras_(cameras), arrangements_(arrangements), first_places_(assembly.meshes.size() + 1) {
  for (const Arrangement& arrangement : arrangements) {
    for (const Posed& posed : arrangement) ++first_places_[assembly.mesh_of[posed.object] + 1];
  }
  std::partial_sum(first_places_.begin(), first_places_.end(), first_places_.begin());
  std::vector<int32_t> next = first_places_;
  const size_t objects = assembly.mesh_of.size();
  std::vector<int32_t> places(cameras.size() * objects, -1);
  host_instances_.resize(first_places_.back());
  copies_.resize(host_instances_.size());
  std::vector<Mat3f> rotations;
  for (int32_t view = 0; view < std::ssize(cameras); ++view) {
    rotations.push_back(in_floats(cameras[view].rotation));
    for (const Posed& posed : arrangements[view]) {
      const int32_t place = next[assembly.mesh_of[posed.object]]++;
      places[view * objects + posed.object] = place;
      host_instances_[place] = instance_of(assembly, posed, cameras[view]);
      copies_[place] = {view, assembly.first_faces[posed.object]};
      faces_ += assembly.first_faces[posed.object + 1] - assembly.first_faces[posed.object];
    }
  }
  places_ = upload(device, places);
  instances_ = upload(device, host_instances_);
  placed_cameras_ = upload(device, placed_cameras({}));
  rotations_ = upload(device, rotations);
}

std::vector<PlacedCamera> Staging::placed_cameras(const Vec2d& offset) const {
  std::vector<PlacedCamera> placed;
  placed.reserve(copies_.size());
  for (size_t place = 0; place < copies_.size(); ++place) {
    const auto [view, first_face] = copies_[place];
    const Affine& to_world = host_instances_[place].to_world;
    Camera camera = shifted(cameras_[view], offset);
    camera.translation += camera.rotation * to_world.shift;
    camera.rotation = camera.rotation * to_world.linear;
    placed.push_back({projection_of<float>(camera), view, first_face});
  }
  return placed;
}

Shader Staging::shader() const {
  return {.models = assembly_->models,
          .first_faces = assembly_->device_first_faces,
          .places = places_,
          .instances = instances_,
          .cameras = placed_cameras_,
          .rotations = rotations_,
          .lighting = assembly_->lighting};
}

}  // namespace penumbra::internal
