#include "app/shell/remedies.h"

#include <map>

#include "penumbra/cause.h"

namespace penumbra::internal {
namespace {

/// The library's arguments that a flag stands for.
std::string flag_of(const std::string& argument) {
  static const std::map<std::string, std::string> flags{
      {"input.points", "--points"},
      {"input.start", "--init"},
      {"options.object", "--object"},
  };
  const auto found = flags.find(argument);
  return found != flags.end() ? found->second : argument;
}

/// Null where the notice's own text says all.
const char* remedy_for(Cause cause) {
  switch (cause) {
    case Cause::other:
    case Cause::out_of_memory:
      return nullptr;

    case Cause::no_gpu:
    case Cause::gpu_unsupported:
      return "or use --device cpu";

    case Cause::object_chosen:
      return "choose another with --object";
    case Cause::pictures_missing:
      return "give the folders with --masks or --images";
    case Cause::cameras_missing:
      return "to get cameras for photos, run 'colmap automatic_reconstructor --image_path PHOTOS --workspace_path . "
             "--dense 0', then give sparse/0 with --images PHOTOS; 'penumbra segment' makes their masks";

    case Cause::mesh_out_of_view:
      return "or leave out --camera";
    case Cause::mesh_culled:
      return "try without --cull";

    case Cause::start_mesh_needed:
      return "give a start mesh with --init FILE";
    case Cause::photos_needed:
      return "or use --images DIR";
    case Cause::masks_needed:
      return "or use --masks DIR";
    case Cause::masks_inverted:
      return "add --invert-masks, or change 'invert_mask'";
  }
  return nullptr;
}

}  // namespace

std::string worded(const Notice& notice) {
  const std::string message = Notice{.text = notice.text, .argument = flag_of(notice.argument)}.message();
  const char* remedy = remedy_for(notice.cause);
  return remedy != nullptr ? message + "; " + remedy : message;
}

}  // namespace penumbra::internal
