#include "app/shell/remedies.h"

#include <map>

#include "penumbra/cause.h"

namespace penumbra::internal {
namespace {

/// The library's arguments that a flag stands for.
std::string flag_of(const std::string& argument) {
  static const std::map<std::string, std::string> flags{
      {"input.landmarks", "--landmarks"},
      {"input.points", "--points"},
      {"input.start", "--init"},
      {"loading.masks", "--masks"},
      {"options.assets", "--assets"},
      {"options.bounds", "--bounds"},
      {"options.box", "--box"},
      {"options.height", "--height"},
      {"options.object", "--object"},
      {"options.solve", "--solve"},
      {"options.solve.cameras", "--solve cameras"},
      {"options.solve.color", "--solve color"},
      {"options.solve.material", "--solve material"},
      {"options.environment", "--environment"},
      {"files.saved_light", "--save-light"},
      {"options.solve.pose", "--solve pose"},
      {"options.steps", "--steps"},
      {"options.subject", "--subject"},
      {"options.texture_size", "--texture-size"},
      {"options.triangles", "--triangles"},
      {"options.use", "--use"},
      {"options.use.depth", "--use depth"},
      {"options.use.image", "--use image"},
      {"options.use.mask", "--use mask"},
      {"options.use.normal", "--use normal"},
      {"options.view", "--view"},
  };
  const auto found = flags.find(argument);
  return found != flags.end() ? found->second : argument;
}

/// Null where the notice's own text says all.
const char* remedy_for(Cause cause) {
  switch (cause) {
    case Cause::other:
    case Cause::features_not_drawn:
    case Cause::features_need_pbr:
    case Cause::photos_unmatched:
    case Cause::out_of_memory:
      return nullptr;

    case Cause::no_gpu:
    case Cause::gpu_unsupported:
      return "or use --device cpu";

    case Cause::file_outside_assets:
      return "if you trust the mesh, allow that file's folder with --assets DIR";
    case Cause::object_chosen:
      return "choose another with --object";
    case Cause::pictures_missing:
      return "give the folders with --masks or --images";
    case Cause::cameras_missing:
      return "to get cameras for photos, run 'penumbra cameras PHOTOS -o scene.json'; 'penumbra segment' makes their "
             "masks";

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
    case Cause::mask_empty:
      return "if it is black, add --invert-masks";
    case Cause::evidence_needed:
      return "name masks in the scene, use --masks DIR, make them with penumbra segment, give --points FILE, or follow "
             "the photos with --use image";
    case Cause::shape_needed:
      return "give --init FILE, or use --solve shape,color";
    case Cause::color_needed:
      return "add --solve shape,color";
    case Cause::start_mesh_open:
      return "or use --init hull";
    case Cause::shape_vanished:
      return "use --solve shape";
    case Cause::no_rigid_pose:
      return "--scale lets it grow or shrink";
    case Cause::cameras_off:
      return "refine them with --solve cameras,shape";
    case Cause::mesh_not_in_photos:
      return "or place the mesh with --solve pose,color";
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
