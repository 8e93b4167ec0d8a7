#include "render/physical/look_images.h"

#include "compute/runtime/arguments.h"
#include "io/image/image_file.h"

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

}  // namespace penumbra::internal
