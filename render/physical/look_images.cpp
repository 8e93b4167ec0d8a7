#include "render/physical/look_images.h"

#include "compute/runtime/arguments.h"
#include "io/image/image_file.h"
#include "render/light/environment.h"
#include "render/shading/staging.h"

namespace penumbra::internal {

void load_images(Look& look) {
  if (look.environment && !look.environment->image && !look.environment->file.empty())
    look.environment->image = std::make_shared<const Image<float>>(read_linear_rgb(look.environment->file));
  if (look.backdrop && !look.backdrop->image) {
    const std::filesystem::path& file = look.backdrop->file;
    require(!file.empty(), "options.look.backdrop", "has neither a file nor an image");
    look.backdrop->image =
        std::make_shared<const Image8>(oriented(read_rgba(file), read_image_header(file).orientation));
  }
}

Buffer<Vec3f> environment_cube_of(const Device& device, const Environment& environment, bool z_up,
                                  const char* argument) {
  const double angle = environment.rotation * std::numbers::pi / 180;
  const auto sine = static_cast<float>(std::sin(angle)), cosine = static_cast<float>(std::cos(angle));
  const Mat3f unturned{{{cosine, 0, -sine}, {0, 1, 0}, {sine, 0, cosine}}};
  const bool is_unread = !environment.image && !environment.file.empty();
  const Image<float> read = is_unread ? read_linear_rgb(environment.file) : Image<float>();
  return resample_environment(device, is_unread ? &read : environment.image.get(),
                              unturned * in_floats(panorama_axes(z_up)), environment.strength, argument);
}

}  // namespace penumbra::internal
