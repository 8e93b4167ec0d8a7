// Entries that take vertices in clip space.
#include "geometry/topology/twins.h"
#include "python/binding/call.h"
#include "render/antialias/edge_blend.h"

namespace penumbra::internal::python {
namespace {

ClipMesh read_mesh(Call& call) { return {call.in<Vec4f>(), call.in<Face>(), call.number<bool>()}; }

void draw(Call& call) {
  const ClipMesh mesh = read_mesh(call);
  const Extent extent = call.extent();
  const ClipOptions options{call.in<Vec2i>(), call.number(), call.images<const ClipFragment>(extent)};
  const auto fragments = call.images<ClipFragment>(extent);
  rasterize_clip(call.device, mesh, fragments, call.images<Vec4f>(extent), call.scratch, options);
}

void draw_backward(Call& call) {
  const ClipMesh mesh = read_mesh(call);
  const Extent extent = call.extent();
  const auto fragments = call.images<const ClipFragment>(extent);
  const auto grad_fragments = call.images<const ClipFragment>(extent);
  const auto grad_slopes = call.images<const Vec4f>(extent);
  rasterize_clip_backward(call.device, mesh, fragments, grad_fragments, grad_slopes, call.out<Vec4f>(), call.scratch);
}

void twins(Call& call) {
  const auto faces = call.in<Face>();
  find_twins(call.device, faces, call.out<Vec3i>(), call.scratch);
}

EdgeBlend read_blend(Call& call) {
  return {read_mesh(call), call.images<const ClipFragment>(call.extent()), call.in<float>(), call.number()};
}

void blend(Call& call) {
  const EdgeBlend input = read_blend(call);
  const auto across = call.in<Vec3i>();
  const auto blended = call.out<float>();
  blend_edges(call.device, input, across, blended, call.images<uint8_t>(input.fragments.extent), call.scratch);
}

void blend_backward(Call& call) {
  const EdgeBlend input = read_blend(call);
  const auto sides = call.images<const uint8_t>(input.fragments.extent);
  const auto given = call.in<float>();
  blend_edges_backward(call.device, input, sides, given, {call.out<float>(), call.out<Vec4f>(), call.number<float>()},
                       call.scratch);
}

const Entries entries{{"rasterize_clip", draw},
                      {"rasterize_clip_backward", draw_backward},
                      {"twins", twins},
                      {"blend_edges", blend},
                      {"blend_edges_backward", blend_backward}};

}  // namespace
}  // namespace penumbra::internal::python
