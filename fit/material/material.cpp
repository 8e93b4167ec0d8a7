#include "fit/material/material.h"

#include <utility>

#include "compute/runtime/parallel.h"
#include "fit/baking/baker.h"
#include "fit/material/samples.h"
#include "geometry/mesh/stopping.h"
#include "render/physical/look_images.h"
#include "render/shading/staging.h"

namespace penumbra::internal {
namespace {

using namespace material;

LightGuess known_light(const Device& device, const Environment& environment, bool z_up) {
  const std::vector<Vec3f> given =
      download(device, environment_cube_of(device, environment, z_up, "options.environment"));
  // Both sides are powers of two. Each of the finer cube's texels goes to the one that it lies in.
  const int side = Cube::side_of(std::ssize(given), "options.environment"), finer = max(side, Illumination::side);
  std::vector<Vec4f> sums(LightGuess::size);
  for (int32_t number = 0; number < cube_faces * finer * finer; ++number) {
    const CubeTexel texel = CubeTexel::of(number, finer);
    const auto place = [&](int to) { return (texel.face * to + texel.y * to / finer) * to + texel.x * to / finer; };
    const Vec3f radiance = given[place(side)];
    sums[place(Illumination::side)] += {radiance.x, radiance.y, radiance.z, 1};
  }
  LightGuess guess;
  std::ranges::transform(sums, guess.radiance.begin(), [](const Vec4f& sum) { return sum.xyz() / sum.w; });
  if (std::ranges::all_of(guess.radiance, [](const Vec3f& radiance) { return radiance == Vec3f{}; }))
    throw ArgumentError("options.environment", "is black");
  return guess;
}

Image<float> panorama_of(const std::vector<Vec3f>& texels, bool z_up = false) {
  constexpr int height = 4 * Illumination::side, width = 2 * height;
  const Cube cube{texels.data(), Cube::side_of(std::ssize(texels), "")};
  const Mat3f to_world = in_floats(transposed(panorama_axes(z_up)));
  Image<float> image(width, height, 3);
  for (int y = 0; y < height; ++y) {
    const float down = half_turn * (static_cast<float>(y) + 0.5F) / height;
    for (int x = 0; x < width; ++x) {
      const float around = half_turn * ((static_cast<float>(x) + 0.5F) / height - 1);
      const Vec3f radiance = cube.radiance(
          to_world * Vec3f{std::sin(down) * std::cos(around), std::cos(down), std::sin(down) * std::sin(around)});
      for (int channel = 0; channel < 3; ++channel) image(y, x, channel) = radiance[channel];
    }
  }
  return image;
}

std::vector<Viewpoint> viewpoints(const Capture& capture, const std::vector<int>& views, const Frame& frame) {
  std::vector<Viewpoint> all(views.size());
  std::ranges::transform(views, all.begin(), [&](int view) {
    const Camera camera = in_frame(capture.scene.views[view].camera, frame);
    const Vec3f eye = cast<float>(camera.orthographic ? -camera.rotation[2] : camera.eye());
    return Viewpoint{{eye.x, eye.y, eye.z, camera.orthographic ? 0.0F : 1.0F}, Mat3f::identity(), grey(1)};
  });
  return all;
}

FoundLight published(const Capture& capture, const std::vector<int>& views, const Frame& frame,
                     const LightEstimate& light) {
  constexpr int side = Illumination::side;
  std::vector<Vec3f> texels(LightGuess::size);
  for (int32_t texel = 0; texel < LightGuess::size; ++texel) texels[texel] = light.environment.radiance(texel);
  const Viewpoint first = viewpoints(capture, {0}, frame).front();
  FoundLight found{{{}, light.follows_camera, std::vector(capture.scene.views.size(), grey(1))},
                   panorama_of(texels),
                   light.flash * static_cast<float>((first.eye.w == 0 ? 1 : square(frame.scale)) / half_turn)};
  const Unit to_eye = first.from({});
  const int32_t spot = cube_texel(to_eye.direction, side);
  const float solid_angle = solid_angle_at(CubeTexel::of(spot, side).direction(side)) * square(2.0F / side);
  texels[spot] += light.flash * (square(to_eye.inverse_length) / solid_angle);
  found.whole.z_up = capture.scene.look.z_up;
  found.whole.environment = panorama_of(texels, found.whole.z_up);
  for (size_t k = 0; k < views.size(); ++k) found.whole.exposures[views[k]] = light.views[k].exposure;
  return found;
}

/// From each view's world to that of view 0, for what is fixed to the camera.
std::vector<Mat3f> turns_to_first(const Capture& capture, const std::vector<int>& views) {
  std::vector<Mat3f> turns(views.size());
  std::ranges::transform(views, turns.begin(), [&](int view) {
    const Mat3d turn = transposed(capture.scene.views[0].camera.rotation) * capture.scene.views[view].camera.rotation;
    return in_floats(turn);
  });
  return turns;
}

void apply_maps(const Device& device, const Baker& baker, const SampleMaterials& found, Mesh& mesh) {
  using enum Material::Role;
  const Canvas& canvas = baker.canvas();
  for (const Span<Vec4f> values : {found.base_colors.span(), found.finishes.span()})
    fill_unseen(device, baker.detail().mesh, baker.samples(), canvas.spacing, values);
  const std::vector<Rgba8> colors = baker.fit(found.base_colors, {});
  const std::array images{baker.smooth_images(found.finishes), baker.occlusion_maps(),
                          baker.simplifies() ? baker.normal_maps() : BakedImages()};
  std::vector<std::array<std::shared_ptr<const std::string>, 3>> files(canvas.textures.size());
  parallel_for(device.threads(), 3 * std::ssize(files), [&](int64_t task) {
    const int64_t texture = task / 3, kind = task % 3;
    if (!images[kind].empty())
      files[texture][kind] = kind == 1 ? occlusion_file(images[kind][texture]) : map_file(images[kind][texture], 3);
  });
  // The old materials are meant to go, so that is no loss to warn of.
  for (Material& material : mesh.materials) material = {.name = material.name};
  apply_canvas(canvas, colors, mesh);
  mesh.baked_light = false;
  for (size_t k = 0; k < mesh.materials.size(); ++k) {
    if (canvas.material_textures[k] < 0) continue;
    const auto& [finishes, occlusions, normals] = files[canvas.material_textures[k]];
    Material& material = mesh.materials[k];
    material.roughness = material.metallic = 1;
    material.maps = {{.role = roughness, .file = finishes, .channel = 1},
                     {.role = metallic, .file = finishes, .channel = 2},
                     {.role = occlusion, .file = occlusions}};
    if (normals) material.maps.push_back({.role = normal, .file = normals});
  }
}

}  // namespace

void stand_upright(const Device& device, const Mat3d& motion, FittedLight& light) {
  const double scale = length(motion[0]);
  const Mat3d back = panorama_axes(std::exchange(light.z_up, false)) *
                     transposed(Mat3d{{motion[0] / scale, motion[1] / scale, motion[2] / scale}});
  light.environment =
      panorama_of(download(device, resample_environment(device, &light.environment, in_floats(back), 1, "")));
}

void fit_material(const Capture& capture, FittedMesh& fitted, const MaterialOptions& options, const Monitor& monitor,
                  FitLog& log) {
  constexpr int64_t most_sites = 32768;
  const Device& device = capture.device;
  std::optional<LightGuess> known;
  if (options.environment) known = known_light(device, *options.environment, capture.scene.look.z_up);
  const Mesh detail = fitted.mesh;
  std::optional<int> size;
  if (options.atlas || !is_unwrapped(detail)) {
    size = renew_atlas(capture, fitted, options.atlas.value_or(TextureOptions{}), monitor, log);
    if (!size) return;
  }
  Mesh& mesh = fitted.mesh;
  const Frame frame = tight_frame(detail);
  const double pixel = max(photo_pixel(capture, frame), size ? spacing_for_texture(mesh, frame, *size) : 0);
  const Baker baker(device, detail, mesh, frame, plan_canvas(mesh, frame, pixel, size, log.warnings));
  const TracedSurface surface = baker.detail();
  const Span<const SurfaceSample> samples = baker.samples();
  const GatherOptions gathering{baker.canvas().spacing, true, static_cast<int>(divide_up(samples.size(), most_sites))};
  try {
    const GatheredColors photos =
        gather_colors(capture, fitted.outliers, frame, surface.mesh, samples, gathering, monitor);
    throw_if_stopped(monitor.stop);
    const std::vector<Viewpoint> views = viewpoints(capture, photos.views, frame);
    const Sites sites(device, surface, samples, photos, gathering, views);
    if (sites.positions().empty())
      throw Error("no photo shows the mesh: check that it is in the cameras' frame and units");
    LightEstimate light = fit_light(device,
                                    {surface, sites.anchors(), views, turns_to_first(capture, photos.views),
                                     Background(capture, photos.views, frame), std::move(known)},
                                    options.steps, monitor);
    apply_maps(device, baker, fit_samples(device, surface, samples, photos, sites, light, monitor), mesh);
    fitted.light = published(capture, photos.views, frame, light);
  } catch (const Stopped&) {
    mesh = detail;
    log.interrupted = true;
  }
}

}  // namespace penumbra::internal
