#include "jobs/light_file.h"

#include "compute/runtime/arguments.h"
#include "io/files.h"
#include "io/image/image_file.h"

namespace penumbra::internal {

void check_light_output(const std::filesystem::path& path, const FitOptions& options) {
  if (path.empty()) return;
  require(options.solve.material, "files.saved_light", "is for the material, which is not solved for");
  require(lower_case_extension(path) == ".hdr", "files.saved_light", "must end in .hdr");
  check_writable(path);
}

void save_light(const std::filesystem::path& path, const FitResult& result) {
  if (!path.empty() && result.light) write_file(path, encode_radiance(result.light->environment));
}

}  // namespace penumbra::internal
