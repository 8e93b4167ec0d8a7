// Entries for values on regular grids.
#include "penumbra/grid.h"
#include "python/binding/call.h"
#include "segment/superpixels/superpixel_distance.h"

namespace penumbra::internal::python {
namespace {

/// Calls `use` with the GridSamples that the call begins with.
template <class T, class Use>
void with_samples(Call& call, const Use& use) {
  const int dimensions = call.number();
  const Grid grid{call.number(), call.number(),          call.number(),           call.number(),
                  call.number(), call.number<Padding>(), call.number<Alignment>()};
  const auto field = call.in<T>();
  if (dimensions == 2) return use(GridSamples<Vec2<T>>{grid, field, call.in<Vec2<T>>()});
  use(GridSamples<Vec3<T>>{grid, field, call.in<Vec3<T>>()});
}

template <class T>
void sample(Call& call) {
  with_samples<T>(call, [&](const auto& samples) { grid_sample(call.device, samples, call.out<T>(), call.scratch); });
}

template <class T>
void sample_backward(Call& call) {
  with_samples<T>(call, [&]<class Point>(const GridSamples<Point>& samples) {
    const auto given = call.in<T>();
    grid_sample_backward(call.device, samples, given, {call.zeroed<T>(), call.zeroed<Point>()}, call.scratch);
  });
}

template <class T>
void sample_backward_backward(Call& call) {
  with_samples<T>(call, [&]<class Point>(const GridSamples<Point>& samples) {
    const auto first = call.in<T>();
    const GridGradientGradients<Point> second{call.in<T>(), call.in<Point>()};
    const GridGradients<Point> gradients{call.zeroed<T>(), call.zeroed<Point>()};
    grid_sample_backward_backward(call.device, samples, first, second, gradients, call.zeroed<T>(), call.scratch);
  });
}

SuperpixelShape read_shape(Call& call) {
  return {call.number(), call.number(), call.number(), call.number(), call.number()};
}

SuperpixelGroupsView read_groups(Call& call) {
  return {read_shape(call), call.in<int32_t>(), call.in<int32_t>(), call.in<int32_t>()};
}

void group(Call& call) {
  const SuperpixelShape shape = read_shape(call);
  const SuperpixelGroups groups = group_by_home(call.device, shape, download(call.device, call.in<int32_t>()));
  for (const auto* part : {&groups.pixels, &groups.cells, &groups.first_groups}) call.give(*part);
}

template <class T>
void superpixels(Call& call) {
  const SuperpixelGroupsView groups = read_groups(call);
  const auto features = call.in<T>();
  const auto centres = call.in<T>();
  superpixel_distance<T>(call.device, groups, features, centres, call.out<T>(), call.scratch);
}

template <class T>
void superpixels_backward(Call& call) {
  const SuperpixelGroupsView groups = read_groups(call);
  const auto features = call.in<T>();
  const auto centres = call.in<T>();
  const auto given = call.in<T>();
  superpixel_distance_backward<T>(call.device, groups, features, centres, given, {call.zeroed<T>(), call.zeroed<T>()},
                                  call.scratch);
}

const Entries entries{
    {"grid_sample", sample<float>, sample<double>},
    {"grid_sample_backward", sample_backward<float>, sample_backward<double>},
    {"grid_sample_backward_backward", sample_backward_backward<float>, sample_backward_backward<double>},
    {"group_by_home", group},
    {"superpixel_distance", superpixels<float>, superpixels<double>},
    {"superpixel_distance_backward", superpixels_backward<float>, superpixels_backward<double>}};

}  // namespace
}  // namespace penumbra::internal::python
