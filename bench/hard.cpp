// The hard rasterizer: drawing, and whole steps against the same mesh at 0.9 of its size.
#include "bench/bench.h"
#include "compute/math/random.h"
#include "geometry/camera/camera.h"
#include "geometry/mesh/shapes.h"
#include "image/srgb.h"
#include "penumbra/losses.h"
#include "render/losses/silhouette.h"
#include "render/raster/drawing.h"
#include "tests/support/torus.h"

namespace penumbra::internal::bench {
namespace {

struct Setup {
  Device device;
  const Mesh& source;
  std::vector<Camera> views;
  Extent extent;
  Buffer<Projection<float>> cameras;
  MovingMesh mesh;

  Setup(Device where, const Mesh& shape, std::vector<Camera> chosen)
      : device(std::move(where)),
        source(shape),
        views(std::move(chosen)),
        extent(extent_of(views)),
        cameras(upload(device, projections(views))),
        mesh(device, source) {}

  [[nodiscard]] int64_t vertices() const { return std::ssize(source.positions); }
  [[nodiscard]] Drawing<float> drawing() const { return own_drawing(mesh.view(), cameras); }
  [[nodiscard]] float pixels_per_unit() const { return static_cast<float>(views[0].intrinsics[0].x / 3); }

  [[nodiscard]] double time(const Bench& bench, const std::function<void()>& step) const {
    return bench.time(step, [&](int round) { mesh.move(round); });
  }

  /// One view of `shape`.
  [[nodiscard]] std::vector<Fragment<float>> draw(const Device& where, const MovingMesh& shape, int view) const {
    const Extent one{1, extent.height, extent.width};
    const Buffer<Fragment<float>> out(where, one.pixels());
    Scratch scratch;
    rasterize(where, {shape.view(), upload(where, projections({views[view]}))}, out.images(one), scratch);
    return download(where, out);
  }

  /// Calls `visit(pixel, fragment)` for every pixel of every view of the mesh at `scale`.
  template <class Visit>
  void for_each_fragment(double scale, const Visit& visit) const {
    const MovingMesh shape(device, source, scale);
    int64_t pixel = 0;
    for (int view = 0; view < extent.views; ++view) {
      for (const Fragment<float>& fragment : draw(device, shape, view)) visit(pixel++, fragment);
    }
  }
};

double raster(const Bench& bench, const Setup& setup) {
  Scratch scratch;
  const Buffer<Fragment<float>> out(setup.device, setup.extent.pixels());
  const double milliseconds =
      setup.time(bench, [&] { rasterize(setup.device, setup.drawing(), out.images(setup.extent), scratch); });

  const int view = setup.extent.views - 1;
  const Device cpu = Device::cpu(1);
  const auto expected = setup.draw(cpu, MovingMesh(cpu, setup.source), view);
  const auto drawn = download(setup.device, out.span().subspan(setup.extent.index(view, 0, 0), std::ssize(expected)));
  check(std::ranges::any_of(drawn, [](const auto& fragment) { return fragment.face >= 0; }), "nothing was drawn");
  check(std::ranges::equal(drawn, expected,
                           [](const auto& a, const auto& b) { return a.face == b.face && a.depth == b.depth; }),
        "the last view differs from one CPU thread's");
  return milliseconds;
}

double silhouette_step(const Bench& bench, const Setup& setup) {
  const Device& device = setup.device;
  std::vector<int8_t> wanted(setup.extent.pixels());
  setup.for_each_fragment(
      0.9, [&](int64_t pixel, const auto& fragment) { wanted[pixel] = coverage_cost(fragment.face >= 0 ? 255 : 0); });
  const auto costs = upload(device, wanted);
  const Topology topology = build_topology(device, setup.mesh.view().faces, setup.vertices());
  Scratch scratch;
  const Buffer<Overlap> overlaps(device, setup.extent.views);
  const Buffer<Vec3f> gradient(device, setup.vertices());
  const auto pixels = static_cast<float>(setup.extent.pixels());
  const double milliseconds = setup.time(bench, [&] {
    clear(device, gradient.span());
    silhouette_loss(device, setup.drawing(), topology.edges, costs.images(setup.extent),
                    {.overlaps = overlaps, .grad_positions = gradient}, scratch,
                    {.pixels_per_unit = setup.pixels_per_unit(), .factor = 1 / pixels});
  });

  int64_t cost = 0;
  const auto add_cost = [&](int sign) {
    return [&, sign](int64_t pixel, const auto& fragment) { cost += fragment.face >= 0 ? sign * wanted[pixel] : 0; };
  };
  setup.for_each_fragment(1, add_cost(1));
  int64_t found = 0;
  for (const Overlap& overlap : download(device, overlaps)) found += overlap.outside - overlap.inside;
  check(found == cost, "the loss differs from that of the rasterized mask");
  constexpr double step = 0.01;
  setup.for_each_fragment(1 - step, add_cost(-1));
  check(std::fabs(scale_derivative(device, setup.source, gradient) * pixels * step * full_cost /
                      static_cast<double>(cost) -
                  1) < 0.05,
        "the gradient differs from a finite difference");
  return milliseconds;
}

double color_step(const Bench& bench, const Setup& setup) {
  const Device& device = setup.device;
  Random random(1);
  std::vector<Vec3f> colors(setup.vertices());
  for (Vec3f& color : colors) color = cast<float>(Vec3d{random.uniform(), random.uniform(), random.uniform()});
  const auto shade = [&](const Fragment<float>& fragment) {
    if (fragment.face < 0) return Vec4f{};
    const Face face = setup.source.faces[fragment.face];
    const Vec3f rgb = transposed(Mat3f{{colors[face.x], colors[face.y], colors[face.z]}}) * fragment.weights();
    return Vec4f{rgb.x, rgb.y, rgb.z, 1};
  };
  std::vector<Rgba8> wanted(setup.extent.pixels());
  setup.for_each_fragment(0.9, [&](int64_t pixel, const auto& fragment) {
    if (fragment.face >= 0) wanted[pixel] = map(to_byte, shade(fragment));
  });
  const auto target = upload(device, wanted);
  const auto attributes = upload(device, colors);
  Scratch scratch;
  const Buffer<float> losses(device, setup.extent.views);
  const Buffer<Vec3f> gradients(device, 2 * setup.vertices());
  const Span<Vec3f> grad_color = gradients.span().subspan(setup.vertices(), setup.vertices());
  const auto values = static_cast<float>(4 * setup.extent.pixels());
  const double milliseconds = setup.time(bench, [&] {
    clear(device, gradients.span());
    color_loss(device, setup.drawing(), attributes, target.images(setup.extent),
               {losses, gradients.span().subspan(0, setup.vertices()), grad_color}, scratch,
               {.pixels_per_unit = setup.pixels_per_unit(), .factor = 1 / values});
  });

  double expected_loss = 0;
  double expected_red = 0;
  setup.for_each_fragment(1, [&](int64_t pixel, const auto& fragment) {
    if (fragment.face < 0) return;
    const Vec4f aim = cast<float>(wanted[pixel]) / 255.0F;
    expected_loss += squared_length(shade(fragment) - aim) - squared_length(aim);
    expected_red += 2 * (shade(fragment).x - aim.x) / values;
  });
  double found_loss = 0;
  double found_red = 0;
  for (const float part : download(device, losses)) found_loss += part;
  for (const Vec3f& part : download(device, grad_color)) found_red += part.x;
  check(std::fabs(found_loss / expected_loss - 1) < 1e-3, "the loss differs from that of the rasterized image");
  check(std::fabs(found_red / expected_red - 1) < 1e-3, "the colours' gradient is wrong");
  check(scale_derivative(device, setup.source, gradients) > 0, "the positions' gradient does not shrink the mesh");
  return milliseconds;
}

struct Kind {
  const char* name;
  const char* path;
  double (*step)(const Bench&, const Setup&);
};
constexpr Kind raster_kind{"raster", "rasterize", raster};
constexpr Kind silhouette_kind{"silhouette step", "the mask term of fit (fused)", silhouette_step};
constexpr Kind color_kind{"colour step", "color_loss (fused)", color_step};

Row row(const Kind& kind, const std::string& mesh, int views, int size) {
  return {kind.name + (" " + mesh) + " " + std::to_string(views) + "x" + std::to_string(size), kind.path,
          [=](Bench& bench) {
            return kind.step(bench, {bench.device(), bench.mesh(mesh), cameras_on_sphere(views, size)});
          }};
}

double raster_two_triangles(Bench& bench) {
  const Mesh wall{.positions = {{-2, -2, 0}, {2, -2, 0}, {2, 2, 0}, {-2, 2, 0}}, .faces = {{0, 1, 2}, {0, 2, 3}}};
  return raster(bench, {bench.device(), wall, std::vector(24, look_at({0, 0, 3}, {}, {0, 1, 0}, 512, 512, 45))});
}

/// A ring of so many thousand triangles, for seeing how time and memory grow with each size alone.
Row growth_row(const std::string& name, const Kind& kind, const std::string& change, int thousands, int views,
               int size) {
  return {"growth: " + name + ", " + change, kind.path, [=](Bench& bench) {
            const int across = static_cast<int>(std::lround(std::sqrt(thousands * 250.0)));
            return kind.step(bench,
                             {bench.device(), torus(0.7, 0.3, 2 * across, across), cameras_on_sphere(views, size)});
          }};
}

std::vector<Row> growth_rows() {
  std::vector<Row> rows;
  for (const auto& [name, kind] : {std::pair("raster", raster_kind), {"silhouette", silhouette_kind}}) {
    rows.push_back(growth_row(name, kind, "100k 8x512", 100, 8, 512));
    rows.push_back(growth_row(name, kind, "1M 8x512", 1000, 8, 512));
    rows.push_back(growth_row(name, kind, "100k 8x1632", 100, 8, 1632));
    rows.push_back(growth_row(name, kind, "100k 80x512", 100, 80, 512));
  }
  return rows;
}

const Family growth("sizes", growth_rows());

const Family family("hard", {
                                row(raster_kind, "spot", 24, 512),
                                row(raster_kind, "bunny", 24, 512),
                                row(raster_kind, "bunny", 1, 1024),
                                row(raster_kind, "dense", 8, 2048),
                                {"raster two triangles 24x512", raster_kind.path, raster_two_triangles},
                                row(raster_kind, "cylinder", 24, 512),
                                row(raster_kind, "cylinder", 1, 2048),
                                row(raster_kind, "plump cylinder", 24, 512),
                                row(raster_kind, "plump cylinder", 1, 2048),
                                row(silhouette_kind, "spot", 24, 512),
                                row(silhouette_kind, "bunny", 24, 512),
                                row(silhouette_kind, "bunny", 1, 1024),
                                row(silhouette_kind, "dense", 8, 2048),
                                row(color_kind, "spot", 24, 512),
                                row(color_kind, "bunny", 24, 512),
                                row(color_kind, "dense", 8, 2048),
                            });

}  // namespace
}  // namespace penumbra::internal::bench
