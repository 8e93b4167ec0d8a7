#include "fit/photos/sources.h"

#include "compute/kernel/for_each.cuh"

namespace penumbra::internal {
namespace {

struct PackQuads {
  Images<const uint8_t> greys;
  Images<Quad> quads;

  PENUMBRA_HD void operator()(int view, int y, int x) const {
    Quad quad = 0;
    for (int k = 0; k < 4; ++k) {
      if (x + k % 2 < greys.extent.width && y + k / 2 < greys.extent.height)
        quad |= Quad{greys(view, y + k / 2, x + k % 2)} << 8 * k;
    }
    quads(view, y, x) = quad;
  }
};

}  // namespace

std::vector<int32_t> source_views(const PhotoViews& photos) {
  // Neighbours that are nearer tell depth too vaguely.
  constexpr double least_degrees = 6;
  return photos.neighbours(SourceViews::count, least_degrees);
}

std::vector<SourceViews> sources_of(const PhotoLevel& level, const std::vector<int32_t>& neighbours, bool is_still) {
  std::vector<SourceViews> all(level.cameras.size());
  for (size_t view = 0; view < all.size(); ++view) {
    const Projection<double> own = projection<double>(level.cameras[view]);
    const Mat3d back = transposed(inverse(Mat3d{{own.x.xyz(), own.y.xyz(), own.z.xyz()}}));
    const auto point = [](const Vec3d& v, double w) { return Vec4d{v.x, v.y, v.z, w}; };
    const Vec4d eye =
        point(level.cameras[view].orthographic ? -(back[0] * own.x.w + back[1] * own.y.w + back[2] * own.z.w)
                                               : level.cameras[view].eye(),
              1);
    const Vec4d ahead = point(back[2], 0);
    const std::array columns{point(back[0], 0), point(back[1], 0), own.orthographic ? eye : ahead,
                             own.orthographic ? ahead : eye};
    SourceViews& sources = all[view];
    for (int k = 0; k < SourceViews::count; ++k) {
      const int32_t other = sources.views[k] = neighbours[view * SourceViews::count + k];
      Camera source = level.cameras[other < 0 ? view : other];
      if (is_still)
        source.rotation = level.cameras[view].rotation, source.translation = level.cameras[view].translation;
      const Projection<double> camera = projection<double>(source);
      const std::array rows{camera.x, camera.y, camera.orthographic ? Vec4d{0, 0, 0, 1} : camera.z};
      for (int entry = 0; entry < 12; ++entry)
        sources.matrices[entry / 4][entry % 4][k] = static_cast<float>(dot(rows[entry / 4], columns[entry % 4]));
      sources.right[k] = static_cast<float>(other < 0 ? -1 : camera.width - 1);
      sources.bottom[k] = static_cast<float>(camera.height - 1);
      sources.handedness[k] = camera.mirrored == own.mirrored ? 1 : -1;
      sources.first_pixels[k] = static_cast<int32_t>(level.extent.index(max(other, 0), 0, 0));
    }
  }
  return all;
}

Buffer<Quad> pack_quads(const Device& device, const PhotoLevel& level) {
  Buffer<Quad> quads(device, level.extent.pixels());
  for_each_pixel(device, "stereo: pack", level.extent, PackQuads{level.greys(), quads.images(level.extent)});
  return quads;
}

}  // namespace penumbra::internal
