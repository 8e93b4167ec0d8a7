// The package's classes as the library's, and back. All of it needs the interpreter's lock.
#pragma once

#include "penumbra/io.h"
#include "python/binding/core/arrays.h"
#include "python/binding/jobs/job.h"

namespace penumbra::internal::python {

/// From the keyword `assets`.
MeshOptions read_mesh_options(const Keywords& given);
Mesh read_mesh(const Value& value);
/// On the CPU, with vertices of float64.
Object to_python(Mesh mesh);

std::vector<Camera> read_cameras(const Value& value);
/// K, R and t, each with a row for every camera.
Object::Keywords to_python(const std::vector<Camera>& cameras);

/// From a Scene.
void read_views(const Value& value, Scene& scene, std::vector<ViewImages>& images);

/// From a file's name, "studio", an equirectangular picture or a cube map. None is the studio too.
Environment read_environment_source(const Value& source);

/// Empty for None.
inline std::filesystem::path optional_path(const Value& value) { return value.given() ? value.path() : ""; }
/// From the keywords `masks`, `images`, `invert_masks` and `object_id`.
LoadSceneOptions read_loading(const Keywords& given);

}  // namespace penumbra::internal::python
