#include "app/fit/fit_preview.h"

#include <iomanip>
#include <numbers>
#include <sstream>

#include "app/figures/lettering.h"
#include "app/figures/loss_chart.h"
#include "app/fit/material_preview.h"
#include "compute/runtime/parallel.h"
#include "geometry/camera/upright.h"
#include "image/color_map.h"
#include "io/files.h"
#include "io/image/image_file.h"
#include "io/scene/view_images.h"
#include "io/text.h"
#include "render/picture/renderer.h"

namespace penumbra::internal {
namespace {

constexpr const char* material_file = "material.png";
constexpr const char* turntable_file = "turntable.png";
constexpr const char* loss_file = "loss.png";
constexpr const char* animation_file = "animation.png";
constexpr const char* agreement_file = "agreement.png";
constexpr int tile_side = 320, columns = 4, rows = 2;

std::filesystem::path view_path(const std::filesystem::path& folder, size_t view, size_t view_count) {
  const size_t digits = max<size_t>(3, std::to_string(view_count - 1).size());
  return folder / ("view-" + zero_padded(static_cast<int64_t>(view), digits) + ".png");
}

/// The view's photo alone. It is empty if there is none, or if it cannot be read, and then `failure` says why.
ViewImages try_photo(const View& view, std::string& failure) {
  try {
    Warnings unused;
    return read_view_images(View{.camera = view.camera, .image = view.image}, {.image = true}, unused);
  } catch (const Error& error) {
    failure = error.what();
    return {};
  }
}

/// The photo, over dark grey where it is clear; else the mask, or the pixels that have a depth, in grey.
Vec3i backdrop_color(const ViewImages& images, int y, int x) {
  constexpr int dark = 32;
  constexpr int light = 150;
  const bool has_photo = !images.image.empty();
  const int alpha = has_photo              ? images.image(y, x, 3)
                    : !images.mask.empty() ? images.mask(y, x)
                                           : (!images.depth.empty() && images.depth(y, x) > 0 ? UINT8_MAX : 0);
  Vec3i color{};
  for (int k = 0; k < 3; ++k)
    color[k] = dark + ((has_photo ? images.image(y, x, k) : light) - dark) * alpha / UINT8_MAX;
  return color;
}

/// Each pixel is the mean of the view's that it overlaps.
Image8 backdrop(const ViewImages& images, const Camera& full, const Camera& shown, double factor) {
  const auto span = [&](int place, int size) {
    const int first = min(static_cast<int>(place / factor), size - 1);
    return Vec2i{first, clamp(static_cast<int>((place + 1) / factor), first + 1, size)};
  };
  Image8 image(shown.width, shown.height, 3);
  for (int row = 0; row < shown.height; ++row) {
    for (int column = 0; column < shown.width; ++column) {
      const Vec2i down = span(row, full.height);
      const Vec2i across = span(column, full.width);
      Vec3i sum{};
      for (int y = down.x; y < down.y; ++y) {
        for (int x = across.x; x < across.y; ++x) sum += backdrop_color(images, y, x);
      }
      for (int k = 0; k < 3; ++k)
        image(row, column, k) = static_cast<uint8_t>(sum[k] / ((down.y - down.x) * (across.y - across.x)));
    }
  }
  return image;
}

std::string caption(size_t view, const ViewScore& score) {
  std::ostringstream text;
  text << std::fixed << "view " << view << (score.held_out ? "  held out" : "") << (score.outlier ? "  outlier" : "");
  if (score.iou) text << "  IoU " << std::setprecision(3) << *score.iou;
  if (score.psnr) text << "  " << std::setprecision(1) << *score.psnr << " dB";
  return text.str();
}

/// Marks the pixels on both sides of the mask's outline.
Image8 outlined(Image8 image, const Image8& mask, size_t view, const ViewScore& score) {
  const Rgba8 color = score.outlier    ? Rgba8{255, 40, 90, 255}
                      : score.held_out ? Rgba8{0, 220, 255, 255}
                                       : Rgba8{90, 255, 60, 255};
  for (int y = 0; y < mask.height; ++y) {
    for (int x = 0; x < mask.width; ++x) {
      const auto differs = [&](int row, int column) {
        return mask(clamp(row, 0, mask.height - 1), clamp(column, 0, mask.width - 1)) != mask(y, x);
      };
      if (!differs(y, x - 1) && !differs(y, x + 1) && !differs(y - 1, x) && !differs(y + 1, x)) continue;
      for (int k = 0; k < 3; ++k) image(y, x, k) = color[k];
    }
  }
  draw_lettering(image, {7, 7}, caption(view, score), 1, {0, 0, 0, 255});
  draw_lettering(image, {6, 6}, caption(view, score), 1, color);
  return image;
}

/// The views, each rolled as its photo is shown.
std::vector<Camera> as_shown(std::vector<Camera> views, const std::vector<Vec2d>& photo_ups) {
  for (size_t view = 0; view < photo_ups.size(); ++view) views[view] = rolled(views[view], photo_ups[view]);
  return views;
}

/// Cameras around the mesh that start on the first view's side, with up as the views mostly have it.
std::vector<Camera> turntable_cameras(const Mesh& mesh, const std::vector<Camera>& views, int count) {
  constexpr double distance = 4;
  constexpr double elevation = 0.3;
  constexpr double field_of_view = 31;
  const Camera first = views.empty() ? look_at({0.5, 0, 1}, {}, {0, 1, 0}, 1, 1, field_of_view) : views[0];
  Vec3d up{};
  for (const Camera& view : views) up -= view.rotation[1];
  constexpr double least_agreement = 0.2;
  const bool agreed = length(up) > least_agreement * static_cast<double>(views.size()) &&
                      length(cross(first.rotation[0], normalized(up))) > least_agreement;
  up = agreed ? normalized(up) : -first.rotation[1];
  const double hand = determinant(first.rotation) < 0 ? -1 : 1;
  const Vec3d front = normalized(cross(first.rotation[0], up)) * hand;
  const Frame frame = unit_frame(mesh);
  std::vector<Camera> cameras;
  for (int k = 0; k < count; ++k) {
    const double turn = 2 * std::numbers::pi * k / count;
    const Vec3d side = front * std::cos(turn) + cross(up, front) * std::sin(turn);
    const Vec3d eye = frame.to_world((side * std::cos(elevation) + up * std::sin(elevation)) * distance);
    Camera& camera = cameras.emplace_back(look_at(eye, frame.centre, up, tile_side, tile_side, field_of_view));
    camera.rotation[0] *= hand;
    camera.translation.x *= hand;
  }
  return cameras;
}

Renderer studio(const Device& device, const Mesh& mesh) {
  constexpr int samples = 5;
  return {device, mesh, {.background = Vec4f{0.2F, 0.21F, 0.24F, 1}}, hard_painter(samples)};
}

Image8 contact_sheet(Renderer& renderer, const std::vector<Camera>& cameras) {
  Image8 sheet(columns * tile_side, rows * tile_side, 4);
  renderer.draw(cameras, {.color = true}, [&](size_t index, const Picture& picture) {
    const auto tile = static_cast<int>(index);
    for (int y = 0; y < tile_side; ++y)
      std::copy_n(&picture.color(y, 0), 4 * tile_side,
                  &sheet(tile / columns * tile_side + y, tile % columns * tile_side));
  });
  return sheet;
}

Image8 agreement_sheet(const Device& device, const FitResult& result, const std::vector<Camera>& cameras) {
  constexpr Vec3f unseen{0.5F, 0.5F, 0.5F};
  Mesh mesh{.positions = result.mesh.positions, .faces = result.mesh.faces};
  for (const float agreement : result.photo_agreement)
    mesh.colors.push_back(std::isnan(agreement) ? unseen : color_map(agreement));
  Renderer renderer = studio(device, mesh);
  Image8 sheet = contact_sheet(renderer, cameras);
  draw_lettering(sheet, {6, 6}, "yellow: the photos agree   blue: they do not   grey: not compared", 1,
                 {255, 255, 255, 255});
  return sheet;
}

}  // namespace

FitPreview::FitPreview(std::filesystem::path folder) : folder_(std::move(folder)) {
  make_folder(folder_);
  for (const char* name : {turntable_file, loss_file, animation_file}) check_writable(folder_ / name);
}

std::vector<std::filesystem::path> FitPreview::files(const std::filesystem::path& folder, size_t view_count) {
  std::vector<std::filesystem::path> paths{folder / turntable_file, folder / loss_file, folder / animation_file,
                                           folder / agreement_file, folder / material_file};
  for (size_t view = 0; view < view_count; ++view) paths.push_back(view_path(folder, view, view_count));
  return paths;
}

Warnings FitPreview::keep_views(const FitInput& input, int threads) {
  // Views are reduced or enlarged by whole factors to about these sides, and many views further.
  constexpr double shortest_side = 384;
  constexpr double longest_side = 1280;
  constexpr double pixel_budget = 100e6;
  const std::vector<View>& views = input.scene.views;
  photo_ups_ = input.photo_ups;
  cameras_.resize(views.size());
  factors_.resize(views.size());
  backdrops_.resize(views.size());
  std::vector<std::string> failures(views.size());
  parallel_for(threads, std::ssize(views), [&](int64_t view) {
    check_writable(view_path(folder_, view, views.size()));
    const Camera& camera = views[view].camera;
    const double side = max(camera.width, camera.height);
    const double most = min(longest_side, std::sqrt(pixel_budget / static_cast<double>(views.size())));
    const double factor =
        side > most ? 1 / std::ceil(side / most) : min(std::ceil(shortest_side / side), std::floor(most / side));
    cameras_[view] = scaled(camera, factors_[view] = factor);
    const ViewImages& given = input.images[view];
    const ViewImages photo = given.image.empty() ? try_photo(views[view], failures[view]) : ViewImages();
    const int reduction = photo.image.empty() ? input.reduction : 1;
    backdrops_[view] = backdrop(photo.image.empty() ? given : photo, scaled(camera, 1.0 / reduction), cameras_[view],
                                factor * reduction);
  });
  std::erase(failures, std::string());
  if (failures.empty()) return {};
  return {
      {"the preview shows masks in place of " + std::to_string(failures.size()) + " of the photos: " + failures[0]}};
}

void FitPreview::write_outlines(const Device& device, const FitResult& result, OutputFolder& outputs) const {
  std::vector<Image8> masks;
  const Mesh bare{.positions = result.mesh.positions, .faces = result.mesh.faces};
  std::vector<Camera> cameras = cameras_;
  for (size_t view = 0; view < result.cameras.size(); ++view)
    cameras[view] = scaled(result.cameras[view], factors_[view]);
  Renderer(device, bare, {.shading = Shading::flat}).draw(cameras, {.mask = true}, [&](size_t last, Picture& picture) {
    masks.push_back(std::move(picture.mask));
    if (std::ssize(masks) < device.threads() && last + 1 < cameras_.size()) return;
    parallel_for(device.threads(), std::ssize(masks), [&](int64_t k) {
      const size_t view = last + 1 - masks.size() + k;
      outputs.write_png(view_path(folder_, view, cameras_.size()),
                        outlined(backdrops_[view], masks[k], view, result.views[view]));
    });
    masks.clear();
  });
}

void FitPreview::write(const Device& device, const FitResult& result) const {
  constexpr uint16_t step_milliseconds = 100;
  constexpr uint16_t end_milliseconds = 2000;
  OutputFolder outputs("fit");
  write_outlines(device, result, outputs);
  outputs.write_png(folder_ / loss_file, loss_chart(result.losses, result.descents));

  // The result's own cameras have moved with a model that was stood up.
  const std::vector<Camera> cameras = turntable_cameras(
      result.mesh, as_shown(result.cameras.empty() ? cameras_ : result.cameras, photo_ups_), columns * rows);
  std::vector<AnimationFrame> frames;
  frames.reserve(result.snapshots.size() + 1);
  for (const Mesh& snapshot : result.snapshots)
    frames.push_back({studio(device, snapshot).draw(cameras[0]).color, step_milliseconds});
  Renderer finished = studio(device, result.mesh);
  frames.push_back({finished.draw(cameras[0]).color, end_milliseconds});
  outputs.write_png(folder_ / turntable_file, contact_sheet(finished, cameras));
  if (!result.photo_agreement.empty())
    outputs.write_png(folder_ / agreement_file, agreement_sheet(device, result, cameras));
  if (result.light) {
    outputs.write_png(folder_ / material_file, material_sheet(device, result.mesh, *result.light,
                                                              {cameras[0], cameras[cameras.size() * 3 / 8]}));
  }
  outputs.write(folder_ / animation_file, [&](const auto& file) { write_file(file, encode_animation(frames)); });
}

}  // namespace penumbra::internal
