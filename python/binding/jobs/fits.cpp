// Jobs that fit, place and segment.
#include "penumbra/jobs.h"
#include "penumbra/objects.h"
#include "penumbra/segment.h"
#include "python/binding/jobs/records.h"

namespace penumbra::internal::python {
namespace {

MaskGradient read_gradient(const Value& value) {
  return value.choice<MaskGradient>(
      {{"edge", MaskGradient::edge}, {"soft", MaskGradient::soft}, {"scan", MaskGradient::scan}});
}

std::optional<Evidence> read_evidence(const Value& value) {
  if (!value.given()) return {};
  Evidence use;
  for (const Value& kind : value.items()) {
    use.*kind.choice<bool Evidence::*>({{"mask", &Evidence::mask},
                                        {"depth", &Evidence::depth},
                                        {"normal", &Evidence::normal},
                                        {"image", &Evidence::image}}) = true;
  }
  return use;
}

Unknowns read_unknowns(const Value& value) {
  struct Named {
    bool shape, sdf, pose, scale, color, material, cameras;
  } named{};
  for (const Value& word : value.items()) {
    named.*word.choice<bool Named::*>({{"shape", &Named::shape},
                                       {"sdf", &Named::sdf},
                                       {"pose", &Named::pose},
                                       {"scale", &Named::scale},
                                       {"color", &Named::color},
                                       {"material", &Named::material},
                                       {"cameras", &Named::cameras}}) = true;
  }
  if (named.shape && named.sdf) value.refuse("shape and sdf are two ways to find the shape, so name one");
  Unknowns solve{.color = named.color, .cameras = named.cameras, .material = named.material};
  if (named.shape || named.sdf) solve.shape = named.sdf ? Unknowns::Shape::distance_grid : Unknowns::Shape::vertices;
  if (named.pose || named.scale) solve.pose = named.scale ? Unknowns::Pose::scaled : Unknowns::Pose::rigid;
  return solve;
}

Landmark read_landmark(const Value& value) {
  Landmark landmark{.vertex = value.of_class("Landmark")["vertex"].whole(), .view = value["view"].optional_whole()};
  const std::vector<Value> place = value["place"].items();
  if (place.size() != (landmark.view ? 2 : 3)) value.refuse("a place is three numbers, or two with a view");
  for (int k = 0; k < std::ssize(place); ++k) landmark.position[k] = place[k].number();
  landmark.pixel = landmark.position.xy();
  return landmark;
}

const Words<Subject> subjects{{"object", Subject::object}, {"scene", Subject::scene}};

Object to_matrix(const std::array<Vec4d, 4>& rows) { return to_tensor(std::vector(rows.begin(), rows.end())); }

Object fitted_light(const FittedLight& light) {
  return package_class("FittedLight")({}, {{"environment", to_tensor(light.environment)},
                                           {"follows_camera", Object::flag(light.follows_camera)},
                                           {"exposures", to_tensor(light.exposures)}});
}

Object fit_result(FitResult result) {
  const auto scores = [&](std::optional<double> ViewScore::* member) {
    std::vector<double> all(result.views.size());
    std::ranges::transform(result.views, all.begin(),
                           [&](const ViewScore& view) { return (view.*member).value_or(NAN); });
    return to_tensor(all);
  };
  std::vector<decltype(Lens::coefficients)> lenses(result.cameras.size());
  std::ranges::transform(result.cameras, lenses.begin(), [](const Camera& camera) { return camera.lens.coefficients; });
  Object::Keywords fields = to_python(result.cameras);
  fields.insert(fields.end(), {{"mesh", to_python(std::move(result.mesh))},
                               {"iou", scores(&ViewScore::iou)},
                               {"psnr", scores(&ViewScore::psnr)},
                               {"correction", scores(&ViewScore::correction)},
                               {"losses", to_tensor(result.losses)},
                               {"transform", result.transform ? to_matrix(*result.transform) : Object()},
                               {"photo_agreement", to_tensor_or_none(result.photo_agreement)},
                               {"lenses", to_tensor_or_none(lenses)},
                               {"light", result.light ? fitted_light(*result.light) : Object()},
                               {"subject", result.subject ? word_for(*result.subject, subjects) : Object()},
                               {"failure", result.failure ? Object::text(result.failure->message()) : Object()}});
  return package_class("FitResult")({}, fields);
}

/// Reads the options that `fit` and `reconstruct` share, and the views.
Object run_fit(const Keywords& given, decltype(&fit_files) fitter, FitInput input, FitOptions options) {
  options.hold_out = given["hold_out"].whole();
  options.triangles = given["triangles"].optional_whole();
  options.texture_size = given["texture_size"].optional_whole();
  if (given["environment"].given()) options.environment = read_environment_source(given["environment"]);
  FitFiles files{.loading = read_loading(given),
                 .saved_scene = optional_path(given["save_scene"]),
                 .saved_light = optional_path(given["save_light"])};
  const Value scene = given["scene"];
  if (scene.object.is_instance(package_class("Scene"))) {
    read_views(scene, input.scene, input.images);
  } else {
    files.scene = optional_path(scene);
  }
  const auto& [masks, images, invert_masks, object] = files.loading;
  if (files.scene.empty() && (!masks.empty() || !images.empty() || invert_masks || object))
    throw ValueError("masks, images, invert_masks and object_id", "are for a scene that is read from a file");
  FitResult result;
  run_until_stopped(gpu_named(given["device"]), [&](const Device& device, const std::atomic<bool>& stop) {
    options.stop = &stop;
    result = fitter(device, files, std::move(input), options);
  });
  warn(result.warnings);
  if (result.failure) warn({*result.failure});
  return fit_result(std::move(result));
}

Object fit_mesh(const Keywords& given) {
  FitOptions options{.gradient = read_gradient(given["gradient"]),
                     .solve = read_unknowns(given["solve"]),
                     .use = read_evidence(given["use"]),
                     .steps = given["steps"].optional_whole()};
  FitInput input;
  if (const Value start = given["start"]; start.object.is_instance(package_class("Mesh"))) {
    input.start = read_mesh(start);
  } else {
    options.start = start.choice<StartShape>({{"hull", StartShape::hull}, {"sphere", StartShape::sphere}});
  }
  if (given["points"].given()) input.points = read_mesh(given["points"]);
  for (const Value& landmark : given["landmarks"].items()) input.landmarks.push_back(read_landmark(landmark));
  return run_fit(given, fit_files, std::move(input), std::move(options));
}

Object reconstruct_model(const Keywords& given) {
  FitOptions options{.solve = {.material = given["material"].flag()},
                     .upright = given["upright"].flag(),
                     .draft = given["draft"].flag()};
  if (given["subject"].given()) options.subject = given["subject"].choice(subjects);
  if (given["height"].given()) options.height = given["height"].number();
  if (given["bounds"].given()) {
    const std::vector<Value> at = given["bounds"].items(6);
    options.bounds = {
        {{at[0].number(), at[1].number(), at[2].number()}, {at[3].number(), at[4].number(), at[5].number()}}};
  }
  return run_fit(given, reconstruct_files, {}, std::move(options));
}

Object object_pose(const ObjectPose& pose) {
  static const Words<ObjectPose::Verdict> verdicts{{"placed", ObjectPose::Verdict::placed},
                                                   {"uncertain", ObjectPose::Verdict::uncertain},
                                                   {"misfit", ObjectPose::Verdict::misfit},
                                                   {"unseen", ObjectPose::Verdict::unseen}};
  return package_class("ObjectPose")({}, {{"object", Object::whole(pose.object)},
                                          {"transform", to_matrix(pose.transform)},
                                          {"verdict", word_for(pose.verdict, verdicts)},
                                          {"view", pose.view ? Object::whole(*pose.view) : Object()},
                                          {"iou", Object::number(pose.iou.value_or(NAN))},
                                          {"visible", Object::number(pose.visible.value_or(NAN))},
                                          {"depth_agreement", Object::number(pose.depth_agreement.value_or(NAN))}});
}

Object place(const Keywords& given) {
  const std::filesystem::path scene = given["scene"].path();
  const std::filesystem::path saved_scene = optional_path(given["save_scene"]);
  const LoadSceneOptions loading{.masks = optional_path(given["masks"]), .invert_masks = given["invert_masks"].flag()};
  PlaceOptions options{.scaled = given["scale"].flag(),
                       .use = read_evidence(given["use"]),
                       .gradient = read_gradient(given["gradient"]),
                       .steps = given["steps"].optional_whole(1),
                       .view = given["view"].optional_whole()};
  const MeshOptions meshes = read_mesh_options(given);
  Placement found;
  run_until_stopped(gpu_named(given["device"]), [&](const Device& device, const std::atomic<bool>& stop) {
    options.stop = &stop;
    found = place_objects(device, scene, options, loading, meshes);
    if (!saved_scene.empty() && !stop) save_scene(saved_scene, found.scene, found.warnings);
  });
  warn(found.warnings);
  std::vector<Object> poses(found.poses.size());
  std::ranges::transform(found.poses, poses.begin(), object_pose);
  return Object::list(poses);
}

/// Gives a mask for one photo, or for each view of a scene.
Object cut_out(const Keywords& given) {
  SegmentOptions options{.superpixels = given["superpixels"].whole(1),
                         .learn_features = given["learn_features"].flag()};
  if (given["box"].given()) {
    const std::vector<Value> box = given["box"].items(4);
    options.box = {box[0].whole(INT32_MIN), box[1].whole(INT32_MIN), box[2].whole(INT32_MIN), box[3].whole(INT32_MIN)};
  }
  const Value photos = given["photos"];
  const bool alone = !photos.object.is_instance(package_class("Scene"));
  const Value pixels = alone ? photos : photos["images"];
  if (!alone && !pixels.given()) photos.refuse("the scene has no images");
  Scene scene;
  std::vector<ViewImages> views(1);
  if (alone) {
    views[0].image = std::move(read_rgba(photos, {"H", "W"}).front());
  } else {
    read_views(photos, scene, views);
  }
  Pattern size = describe(pixels, {}).pattern();
  size.pop_back();
  if (views.empty() || views[0].image.empty()) photos.refuse("has no pixels");
  const std::vector<Image8> hints = given["hints"].given() ? read_rgba(given["hints"], size) : std::vector<Image8>{};
  Warnings warnings;
  std::vector<Image8> masks;
  run_on(gpu_of(pixels), [&](const Device& device) {
    masks = alone ? std::vector{segment(device, views[0].image, warnings, options, hints.empty() ? Image8() : hints[0])}
                  : segment(device, scene, views, warnings, options, hints);
  });
  warn(warnings);
  std::vector<Object> tensors(masks.size());
  std::ranges::transform(masks, tensors.begin(), [](const Image8& mask) { return to_tensor(mask); });
  return Object::list(tensors);
}

const Jobs jobs{{"fit", fit_mesh}, {"reconstruct", reconstruct_model}, {"place_objects", place}, {"segment", cut_out}};

}  // namespace
}  // namespace penumbra::internal::python
