#include "render/physical/lit_staging.h"

#include "compute/runtime/arguments.h"
#include "render/physical/look_images.h"

namespace penumbra::internal {
namespace {

constexpr double degree = std::numbers::pi / 180;
/// From a camera's axes to those of the lights that follow it.
constexpr Mat3d facing_camera{{{1, 0, 0}, {0, -1, 0}, {0, 0, -1}}};

bool is_physical_shading(Shading shading) { return shading == Shading::pbr || shading == Shading::traced; }

Light light_of(const PointLight& given, const Frame& world, const Vec3d& origin) {
  Light light{.color = cast<float>(cast<double>(given.color) / square(world.scale)),
              .is_local = 1,
              .position = cast<float>(world.to_local(given.position) - origin),
              .direction = cast<float>(normalized(given.direction))};
  if (given.cone) {
    light.inner_cosine = static_cast<float>(std::cos(given.cone->x * degree));
    light.outer_cosine = static_cast<float>(std::cos(given.cone->y * degree));
  }
  return light;
}

Placement placement_of(const Instance& instance, const Mat3d& axes, const Vec3d& origin) {
  constexpr double slack = 1.001;
  return {.centre = cast<float>(axes * (instance.centre - origin)),
          .squared_radius = static_cast<float>(square(slack * instance.radius)),
          .to_model = in_floats(instance.to_model.linear * transposed(axes)),
          .shift = cast<float>(axes * (instance.to_world.shift - origin)),
          .to_frame = in_floats(axes * instance.to_world.linear),
          .model = instance.model};
}

/// Of the rotation alone, and coarsely, so that a camera keeps it through a file.
uint32_t seed_of(const Camera& camera) {
  constexpr double steps = 1000;
  uint32_t seed = 0;
  for (int k = 0; k < 9; ++k) seed = hashed(seed, std::lround(steps * camera.rotation[k / 3][k % 3]));
  return seed;
}

}  // namespace

bool LitAssembly::is_needed(const ShadedAssembly& assembly, const Look& look) {
  return std::ranges::any_of(assembly.shadings, is_physical_shading) || look.shows_environment || look.backdrop ||
         look.ground || look.exposure != 0 || look.tone_mapping != ToneMapping::clip;
}

LitAssembly::LitAssembly(const Device& device, const ShadedAssembly& assembly, std::span<const Mesh> meshes, Look look)
    : look_(std::move(look)), is_physical_(std::ranges::any_of(assembly.shadings, is_physical_shading)) {
  const bool uses_lights = is_physical_ || look_.ground || look_.shows_environment;
  if (!uses_lights) look_.environment.reset();
  load_images(look_);
  if (uses_lights) choose_lights(device);
  if (casts_shadows() && light_count() > most_shadowing_lights)
    throw ArgumentError("options.look.lights", "at most 32 can cast shadows");
  if (look_.backdrop) {
    const Image8& image = *look_.backdrop->image;
    require(image.width > 0 && image.height > 0 && image.channels == 4, "options.look.backdrop", "must be RGBA");
    require_size("options.look.backdrop", std::ssize(image.values), int64_t{4} * image.width * image.height);
    backdrop_ = textures_.add(device, image, true);
  }
  finishes_.reserve(meshes.size());
  for (size_t mesh = 0; mesh < meshes.size(); ++mesh)
    finishes_.push_back(is_physical_shading(assembly.shadings[mesh]) ? Finishes(device, meshes[mesh]) : Finishes());

  Lease lease(device, own_memory_);
  prepare_surroundings(lease);
  const bool casts_rays = is_traced() || look_.ground || casts_shadows() || blends();
  std::vector<LitModel> models(meshes.size());
  for (size_t mesh = 0; mesh < meshes.size(); ++mesh) {
    const Model model = assembly.meshes[mesh].model();
    models[mesh] = {finishes_[mesh].finishes(), casts_rays ? RayTree::of(lease, model.mesh) : RayTree{},
                    is_physical_shading(assembly.shadings[mesh]), model.has_holes || finishes_[mesh].blends()};
  }
  models_ = upload(device, models);
}

void LitAssembly::choose_lights(const Device& device) {
  // An environment casts no sharp shadows, so where they are asked for, the default lights take this share.
  constexpr float shadowing_share = 0.6F;
  std::optional<Environment> environment = look_.environment;
  if (look_.shows_environment && !environment) environment.emplace();
  const Vec3f ambient = look_.ambient.value_or(environment ? Vec3f{} : default_ambient);
  follows_camera_ = !look_.lights && look_.point_lights.empty() && !environment;
  const bool is_studio = follows_camera_ && !look_.ambient;
  const float share = !is_studio ? 1 : look_.shadows && !is_traced() ? shadowing_share : 0;
  if (look_.lights) directional_ = *look_.lights;
  if (follows_camera_ && share > 0) {
    directional_ = default_lights();
    for (DirectionalLight& light : directional_) light = {facing_camera * light.direction, light.color * share};
  }
  if (is_studio) {
    cube_ = resample_environment(device, nullptr, Mat3f::identity(), 1 - share, "");
  } else if (environment) {
    cube_ = environment_cube_of(device, *environment, look_.z_up, "options.look.environment");
  }
  if (!is_studio && ambient != Vec3f{}) harmonics_ = upload(device, std::vector{ambient / constant_harmonic});
}

void LitAssembly::prepare_surroundings(Lease& lease) {
  const Sources sources = Sources::of({.harmonics = harmonics_, .environment = cube_}, 1);
  if (is_traced() || look_.ground) sampler_ = EnvironmentSampler::of(lease, sources, look_.paths, 0);
  if (!is_physical_ || is_traced()) return;
  const Span<Vec4f> prefiltered = lease.take<Vec4f>(prefiltered_size(cube_.size()));
  prefilter_environment(lease.device(), cube_, prefiltered, lease.scratch());
  surroundings_ = Surroundings::of(lease, sources, prefiltered);
}

LitStaging::LitStaging(const Device& device, const LitAssembly& assembly, const Staging& staging, int top, int height)
    : assembly_(&assembly), staging_(&staging), height_(height) {
  const std::span<const Camera> cameras = staging.cameras();
  const std::span<const Instance> instances = staging.instances();
  std::vector<Box> boxes(cameras.size());
  for (size_t place = 0; place < instances.size(); ++place) {
    const Instance& instance = instances[place];
    const Vec3d reach = Vec3d{1, 1, 1} * instance.radius;
    boxes[staging.view_of(place)].include(instance.centre - reach);
    boxes[staging.view_of(place)].include(instance.centre + reach);
  }
  const auto origin_of = [&](size_t view) { return boxes[view].empty() ? Vec3d{} : boxes[view].centre(); };
  const auto axes_of = [&](size_t view) {
    return assembly.follows_camera_ ? facing_camera * cameras[view].rotation : Mat3d::identity();
  };
  std::vector<Placement> placements(instances.size());
  for (size_t place = 0; place < instances.size(); ++place)
    placements[place] =
        placement_of(instances[place], axes_of(staging.view_of(place)), origin_of(staging.view_of(place)));

  const Vec3d up = assembly.look_.z_up ? Vec3d{0, 0, 1} : Vec3d{0, 1, 0};
  std::vector<ViewFrame> frames(cameras.size());
  std::vector<Light> lights;
  lights.reserve(cameras.size() * assembly.light_count());
  for (size_t view = 0; view < cameras.size(); ++view) {
    const Camera& camera = cameras[view];
    const Mat3d axes = axes_of(view);
    const Vec3d origin = origin_of(view);
    frames[view] = {.axes = axes * transposed(camera.rotation),
                    .inverse_intrinsics = inverse(camera.intrinsics),
                    .eye = axes * (camera.eye() - origin),
                    .near = camera.near,
                    .far = camera.far,
                    .radius = boxes[view].empty() ? 0 : length(boxes[view].high - origin),
                    .up = cast<float>(axes * up),
                    .altitude = dot(origin, up),
                    .orthographic = camera.orthographic,
                    .seed = seed_of(camera)};
    for (const DirectionalLight& light : assembly.directional_)
      lights.push_back({.color = light.color, .direction = cast<float>(normalized(light.direction))});
    for (const PointLight& light : assembly.look_.point_lights)
      lights.push_back(light_of(light, staging.assembly().world, origin));
  }
  placements_ = upload(device, placements);
  frames_ = upload(device, frames);
  lights_ = upload(device, lights);
  if (has_distortion(cameras.front()))
    lenses_ = upload(device, std::vector<LensCamera>(cameras.begin(), cameras.end()));
  scene_ = {
      .shader = staging.shader(),
      .models = assembly.models_,
      .placements = placements_,
      .frames = frames_,
      .lenses = lenses_,
      .sources = Sources::of({lights_, true, assembly.harmonics_, assembly.cube_}, static_cast<int>(cameras.size())),
      .surroundings = assembly.surroundings_,
      .sampler = assembly.sampler_,
      .top = top};
}

}  // namespace penumbra::internal
