// The job that finds cameras.
#include "penumbra/sfm.h"
#include "python/binding/jobs/records.h"

namespace penumbra::internal::python {
namespace {

Object names_of(const std::vector<std::filesystem::path>& paths) {
  std::vector<Object> names(paths.size());
  std::ranges::transform(paths, names.begin(), [](const std::filesystem::path& path) {
    return Object::import("os")["fsdecode"]({Object::bytes(path.string())});
  });
  return Object::list(names);
}

Object find(const Keywords& given) {
  const std::filesystem::path photos = given["photos"].path(), output = optional_path(given["output"]);
  FoundCameras found;
  run_until_stopped(gpu_named(given["device"]), [&](const Device& device, const std::atomic<bool>& stop) {
    found = find_cameras(device, photos, {.output = output, .stop = &stop});
  });
  warn(found.warnings);
  const std::vector<View>& views = found.scene.views;
  std::vector<Camera> cameras(views.size());
  std::vector<std::filesystem::path> files(views.size());
  std::vector<Vec2i> sizes(views.size());
  std::vector<decltype(Lens::coefficients)> lenses(views.size());
  for (size_t k = 0; k < views.size(); ++k) {
    cameras[k] = views[k].camera;
    files[k] = views[k].image;
    sizes[k] = {cameras[k].width, cameras[k].height};
    lenses[k] = cameras[k].lens.coefficients;
  }
  if (files[0].empty()) files.clear();
  Object::Keywords fields = to_python(cameras);
  fields.insert(fields.end(), {{"lenses", to_tensor(lenses)},
                               {"sizes", to_tensor(sizes)},
                               {"photos", names_of(files)},
                               {"left_out", names_of(found.left_out)},
                               {"points", to_tensor(found.points)},
                               {"error", Object::number(found.error)}});
  return package_class("FoundCameras")({}, fields);
}

const Jobs jobs{{"find_cameras", find}};

}  // namespace
}  // namespace penumbra::internal::python
