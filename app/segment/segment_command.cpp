#include "app/segment/segment_command.h"

#include <iostream>
#include <map>
#include <mutex>
#include <ranges>

#include "app/shell/output_guard.h"
#include "compute/runtime/parallel.h"
#include "io/files.h"
#include "io/npy.h"
#include "io/scene/missing_files.h"
#include "io/scene/scene_file.h"
#include "io/scene/view_images.h"
#include "segment/views/segment_views.h"

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;

/// Where one photo's results go. Those that are empty are not wanted.
struct Outputs {
  fs::path mask, labels, preview;
};

void write_results(const Outputs& outputs, const Image8& photo, const Segmentation& result) {
  write_png(outputs.mask, result.mask);
  if (!outputs.labels.empty()) write_npy(outputs.labels, {photo.height, photo.width}, result.labels.image.values);
  if (!outputs.preview.empty()) write_png(outputs.preview, outline_preview(photo, result.mask));
}

/// The photos' names without their extensions, numbered if any two would be the same.
std::vector<std::string> output_names(const Scene& scene) {
  std::vector<std::string> names(scene.views.size());
  std::ranges::transform(scene.views, names.begin(), [](const View& view) { return view.image.stem().string(); });
  if (std::set(names.begin(), names.end()).size() == names.size()) return names;
  for (size_t view = 0; view < names.size(); ++view) names[view] = std::to_string(view) + "-" + names[view];
  return names;
}

double object_share(const Image8& mask) {
  return static_cast<double>(std::ranges::count(mask.values, UINT8_MAX)) / static_cast<double>(mask.values.size());
}

std::string percent(double share) { return share < 0.01 ? "under 1%" : std::to_string(std::lround(100 * share)) + "%"; }

/// What to try when no object is found.
std::string remedy(const SegmentArguments& arguments) {
  constexpr int few_superpixels = 100;
  return std::string(arguments.options.superpixels < few_superpixels ? "use more --superpixels, " : "") +
         (arguments.box.empty() ? "put a --box around the object" : "check --box") + ", or paint --hints";
}

/// What the box, the hints and the photo's own alpha say.
Image<Mark> marks_for(const SegmentArguments& arguments, const Image8& photo, const fs::path& name,
                      const fs::path& hints_file, Warnings& warnings) {
  const std::string size = to_string(ImageSize{photo.width, photo.height});
  Image<Mark> marks(photo.width, photo.height);
  mark_transparent(photo, marks);
  if (!arguments.box.empty()) {
    const PixelBox box{arguments.box[0], arguments.box[1], arguments.box[2], arguments.box[3]};
    const PixelBox inside = box.clipped(photo.width, photo.height);
    if (inside.empty()) {
      throw Error(name.string() + ": --box lies outside the photo, which is " + size +
                  "; give it in pixels from the top left");
    }
    if (inside != box) warnings.push_back({"--box reaches outside the " + size + " photo; the part inside is used"});
    mark_box(inside, marks);
  }
  if (hints_file.empty()) return marks;
  const Image8 hints = read_rgba(hints_file);
  if (hints.width != photo.width || hints.height != photo.height) {
    throw Error(hints_file.string() + ": the hints are " + to_string(ImageSize{hints.width, hints.height}) +
                " but the photo is " + size + "; paint on a copy of the photo");
  }
  if (!mark_hints(hints, photo, marks)) {
    throw Error(hints_file.string() +
                ": no strokes were found; paint the object bright green and the background bright red");
  }
  return marks;
}

void run_photo(const Session& session, const SegmentArguments& arguments) {
  const auto require_extension = [](const char* option, const fs::path& path, const std::string& extension) {
    if (path.empty() || lower_case_extension(path) == extension) return;
    throw ArgumentError(std::string(option) + ": for a photo, '" + path.string() + "' must end in " + extension);
  };
  require_extension("--output", arguments.output, ".png");
  require_extension("--labels", arguments.labels, ".npy");
  require_extension("--preview", arguments.preview, ".png");
  if (!arguments.reading.images.empty()) throw ArgumentError("--images goes with a scene, not with one photo");
  const Image8 photo = read_rgba(arguments.input);
  OutputGuard guard;
  guard.protect(arguments.input);
  guard.protect(arguments.hints);
  for (const fs::path& file : {arguments.output, arguments.labels, arguments.preview}) {
    guard.claim(file);
    if (!file.empty()) check_writable(file);
  }
  Warnings warnings;
  const Image<Mark> marks = marks_for(arguments, photo, arguments.input, arguments.hints, warnings);
  Session::warn(warnings);

  const Segmentation result =
      segment_photo(session.device(), photo, marks, arguments.options, !arguments.labels.empty());
  if (result.mask.empty()) {
    std::string kept;
    if (!arguments.labels.empty()) {
      write_npy(arguments.labels, {photo.height, photo.width}, result.labels.image.values);
      kept = " (the superpixels are in " + arguments.labels.string() + ")";
    }
    throw Error(arguments.input.string() + ": nothing to cut out: no object stands out from the background; " +
                remedy(arguments) + kept);
  }
  write_results({arguments.output, arguments.labels, arguments.preview}, photo, result);
  if (!session.quiet())
    std::cout << arguments.output.string() << ": the object covers " << percent(object_share(result.mask))
              << " of the photo\n";
}

/// Each view's picture of hints, or nothing.
std::vector<fs::path> find_hints(const SegmentArguments& arguments, const Scene& scene) {
  std::vector<fs::path> found(scene.views.size());
  if (arguments.hints.empty()) return found;
  if (std::error_code error; !fs::is_directory(arguments.hints, error)) {
    throw ArgumentError("--hints: for a scene, '" + arguments.hints.string() +
                        "' must be a folder of pictures named like the photos");
  }
  for (size_t view = 0; view < found.size(); ++view) {
    const fs::path& photo = scene.views[view].image;
    found[view] = find_file(arguments.hints, photo.stem().string() + ".png")
                      .value_or(find_file(arguments.hints, photo.filename().string()).value_or(""));
  }
  if (std::ranges::all_of(found, &fs::path::empty)) {
    throw Error(arguments.hints.string() + ": no picture here is named like a photo, such as " +
                scene.views[0].image.stem().string() + ".png");
  }
  return found;
}

/// Makes the folders, and checks that the files can be written.
std::vector<Outputs> plan_outputs(const SegmentArguments& arguments, const Scene& scene,
                                  const std::vector<fs::path>& hints) {
  const fs::path masks = arguments.output / "mask";
  for (const fs::path& folder : {arguments.output, arguments.labels, arguments.preview}) {
    const std::string extension = lower_case_extension(folder);
    if (extension != ".png" && extension != ".npy") continue;
    throw ArgumentError(folder.string() + ": a scene gives a file for each view; name a folder");
  }
  std::vector<Outputs> outputs;
  std::vector<fs::path> files{arguments.output / "scene.json"};
  for (const std::string& name : output_names(scene)) {
    const auto in = [&](const fs::path& folder, const char* extension) {
      return files.emplace_back(folder.empty() ? folder : folder / (name + extension));
    };
    outputs.push_back({in(masks, ".png"), in(arguments.labels, ".npy"), in(arguments.preview, ".png")});
  }
  std::erase(files, fs::path());
  OutputGuard guard;
  guard.protect(arguments.input, scene);
  for (const fs::path& file : hints) guard.protect(file);
  guard.check(arguments.output);
  for (const fs::path& file : files) guard.claim(file);
  for (const fs::path& folder : {arguments.output, masks, arguments.labels, arguments.preview}) make_folder(folder);
  for (const fs::path& file : files) check_writable(file);
  return outputs;
}

/// Calls `body(view, images, marks)` for every view, on all threads. Returns the warnings, each once.
template <class Body>
Warnings for_each_view(const Session& session, const SegmentArguments& arguments, const char* label, const Scene& scene,
                       const std::vector<fs::path>& hints, const Body& body) {
  Progress progress(session, label, std::ssize(scene.views));
  std::mutex mutex;
  std::map<std::string, Notice> warnings;
  int done = 0;
  parallel_for(session.threads(), std::ssize(scene.views), [&](int64_t view) {
    Warnings own;
    const ViewImages images = read_view_images(scene.views[view], {.image = true}, own);
    body(static_cast<int>(view), images, marks_for(arguments, images.image, scene.views[view].image, hints[view], own));
    const std::scoped_lock lock(mutex);
    for (const Notice& notice : own) warnings.emplace(notice.text, notice);
    progress.update(++done);
  });
  const auto notices = std::views::values(warnings);
  return {notices.begin(), notices.end()};
}

void run_scene(const Session& session, const SegmentArguments& arguments) {
  Warnings warnings;
  Scene scene = read_scene(arguments.input, arguments.reading, warnings);
  leave_out_incomplete_views(scene, {.image = true}, {.image = true}, warnings);
  Session::warn(warnings);
  std::vector<Camera> cameras;
  for (const View& view : scene.views) {
    if (view.image.empty()) {
      throw Error(arguments.input.string() + ": view " + std::to_string(cameras.size()) +
                  " has no photo; give it an \"image\", or use --images DIR");
    }
    cameras.push_back(view.camera);
  }
  const std::vector<fs::path> hints = find_hints(arguments, scene);
  const std::vector<Outputs> outputs = plan_outputs(arguments, scene, hints);

  ViewSegmenter segmenter(cameras, arguments.options);
  warnings = for_each_view(session, arguments, "Reading photos", scene, hints,
                           [&](int view, const ViewImages& images, const auto& marks) {
                             segmenter.add(view, images.image, marks, images.ignore);
                           });
  session.note("Finding the object in " + std::to_string(cameras.size()) + " views");
  const bool found = segmenter.solve(session.device(), warnings);
  Session::warn(warnings);
  if (!found)
    throw Error(arguments.input.string() +
                ": nothing to cut out: in most photos no object stands out from the background; " + remedy(arguments));

  std::vector<double> shares(cameras.size());
  for_each_view(
      session, arguments, "Writing masks", scene, hints, [&](int view, const ViewImages& images, Image<Mark> marks) {
        const Segmentation result = segmenter.finish(view, images.image, std::move(marks), !arguments.labels.empty());
        write_results(outputs[view], images.image, result);
        shares[view] = object_share(result.mask);
      });
  for (size_t view = 0; view < cameras.size(); ++view) {
    if (shares[view] == 0)
      Session::warn(scene.views[view].image.string() +
                    ": no object was found, so its mask is empty; paint --hints for it, or leave the view out");
    scene.views[view].mask = outputs[view].mask;
    scene.views[view].invert_mask = false;
  }
  write_scene(arguments.output / "scene.json", scene);
  if (session.quiet()) return;
  std::cout << (arguments.output / "scene.json").string() << ": " << cameras.size()
            << " masks, in which the object covers " << percent(std::ranges::min(shares)) << " to "
            << percent(std::ranges::max(shares)) << " of the photo\n";
}

}  // namespace

ExitCode run_segment(Session& session, const SegmentArguments& arguments) {
  session.start_device();
  if (!arguments.box.empty() &&
      (arguments.box.size() != 4 ||
       PixelBox{arguments.box[0], arguments.box[1], arguments.box[2], arguments.box[3]}.empty())) {
    throw ArgumentError("--box takes X0,Y0,X1,Y1: two corners, with X0 < X1 and Y0 < Y1");
  }
  if (is_scene(arguments.input)) {
    run_scene(session, arguments);
  } else {
    run_photo(session, arguments);
  }
  return ExitCode::done;
}

}  // namespace penumbra::internal
