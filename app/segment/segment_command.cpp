#include <iostream>
#include <map>
#include <mutex>
#include <ranges>

#include "app/shell/command.h"
#include "app/shell/output_guard.h"
#include "compute/runtime/parallel.h"
#include "io/files.h"
#include "io/npy.h"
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

class SegmentCommand : public Command {
 public:
  void declare(Options& options) override {
    options.add("PHOTO|SCENE", input_, "A photo, or cameras with photos").required();
    options.add("-o,--output", output_, "The mask, a PNG; for a scene, a folder for the masks and scene.json")
        .required()
        .shown_as("MASK.png|DIR");
    options.list("--box", box_, "The object lies within X0 <= x < X1 and Y0 <= y < Y1, in pixels from the top left")
        .shown_as("X0,Y0,X1,Y1");
    options.add("--hints", hints_,
                "A picture with green strokes on the object and red ones on the background; for a scene, a folder of "
                "them named like the photos");
    options.add("--superpixels", options_.superpixels, "About how many superpixels a photo gets (default 2000)")
        .range(1, most_superpixels);
    options.flag("--learn-features", options_.learn_features,
                 "Learn how much each colour channel counts from a first cut, then cut again");
    options.add("--labels", labels_, "Write the superpixels as int32 [H, W]; for a scene, a folder")
        .shown_as("FILE.npy");
    options.add("--preview", preview_, "Write the outline over the photo; for a scene, a folder").shown_as("FILE.png");
    options.add("--images", scene_options_.images, "A folder of photos, paired with the views by name").shown_as("DIR");
    options.example("segment photo.jpg -o mask.png --preview outline.png", "Cut out what stands clear of the border");
    options.example("segment photo.jpg -o mask.png --box 120,60,470,400", "Cut out the object in a box");
    options.example("segment capture/scene.json -o cut", "Make a mask for each view, ready for: fit cut/scene.json");
  }

  ExitCode run(Session& session, const Options&) override {
    if (!box_.empty() && (box_.size() != 4 || PixelBox{box_[0], box_[1], box_[2], box_[3]}.empty())) {
      throw ArgumentError("--box takes X0,Y0,X1,Y1: two corners, with X0 < X1 and Y0 < Y1");
    }
    if (is_scene(input_)) {
      run_scene(session);
    } else {
      run_photo(session);
    }
    return ExitCode::done;
  }

 private:
  /// What to try when no object is found.
  [[nodiscard]] std::string remedy() const {
    constexpr int few_superpixels = 100;
    return std::string(options_.superpixels < few_superpixels ? "use more --superpixels, " : "") +
           (box_.empty() ? "put a --box around the object" : "check --box") + ", or paint --hints";
  }

  /// What the box, the hints and the photo's own alpha say.
  Image<Mark> marks_for(const Image8& photo, const fs::path& name, const fs::path& hints_file,
                        Warnings& warnings) const {
    const std::string size = to_string(ImageSize{photo.width, photo.height});
    Image<Mark> marks(photo.width, photo.height);
    mark_transparent(photo, marks);
    if (!box_.empty()) {
      const PixelBox box{box_[0], box_[1], box_[2], box_[3]};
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

  void run_photo(const Session& session) const {
    const auto require_extension = [](const char* option, const fs::path& path, const std::string& extension) {
      if (path.empty() || lower_case_extension(path) == extension) return;
      throw ArgumentError(std::string(option) + ": for a photo, '" + path.string() + "' must end in " + extension);
    };
    require_extension("--output", output_, ".png");
    require_extension("--labels", labels_, ".npy");
    require_extension("--preview", preview_, ".png");
    if (!scene_options_.images.empty()) throw ArgumentError("--images goes with a scene, not with one photo");
    const Image8 photo = read_rgba(input_);
    OutputGuard guard;
    guard.protect(input_);
    guard.protect(hints_);
    for (const fs::path& file : {output_, labels_, preview_}) {
      guard.claim(file);
      if (!file.empty()) check_writable(file);
    }
    Warnings warnings;
    const Image<Mark> marks = marks_for(photo, input_, hints_, warnings);
    Session::warn(warnings);

    const Segmentation result = segment_photo(session.device(), photo, marks, options_, !labels_.empty());
    if (result.mask.empty()) {
      std::string kept;
      if (!labels_.empty()) {
        write_npy(labels_, {photo.height, photo.width}, result.labels.image.values);
        kept = " (the superpixels are in " + labels_.string() + ")";
      }
      throw Error(input_.string() + ": nothing to cut out: no object stands out from the background; " + remedy() +
                  kept);
    }
    write_results({output_, labels_, preview_}, photo, result);
    if (!session.quiet())
      std::cout << output_.string() << ": the object covers " << percent(object_share(result.mask))
                << " of the photo\n";
  }

  /// Each view's picture of hints, or nothing.
  [[nodiscard]] std::vector<fs::path> find_hints(const Scene& scene) const {
    std::vector<fs::path> found(scene.views.size());
    if (hints_.empty()) return found;
    if (std::error_code error; !fs::is_directory(hints_, error)) {
      throw ArgumentError("--hints: for a scene, '" + hints_.string() +
                          "' must be a folder of pictures named like the photos");
    }
    for (size_t view = 0; view < found.size(); ++view) {
      const fs::path& photo = scene.views[view].image;
      found[view] = find_file(hints_, photo.stem().string() + ".png")
                        .value_or(find_file(hints_, photo.filename().string()).value_or(""));
    }
    if (std::ranges::all_of(found, &fs::path::empty)) {
      throw Error(hints_.string() + ": no picture here is named like a photo, such as " +
                  scene.views[0].image.stem().string() + ".png");
    }
    return found;
  }

  /// Makes the folders, and checks that the files can be written.
  [[nodiscard]] std::vector<Outputs> plan_outputs(const Scene& scene, const std::vector<fs::path>& hints) const {
    const fs::path masks = output_ / "mask";
    for (const fs::path& folder : {output_, labels_, preview_}) {
      const std::string extension = lower_case_extension(folder);
      if (extension != ".png" && extension != ".npy") continue;
      throw ArgumentError(folder.string() + ": a scene gives a file for each view; name a folder");
    }
    std::vector<Outputs> outputs;
    std::vector<fs::path> files{output_ / "scene.json"};
    for (const std::string& name : output_names(scene)) {
      const auto in = [&](const fs::path& folder, const char* extension) {
        return files.emplace_back(folder.empty() ? folder : folder / (name + extension));
      };
      outputs.push_back({in(masks, ".png"), in(labels_, ".npy"), in(preview_, ".png")});
    }
    std::erase(files, fs::path());
    OutputGuard guard;
    guard.protect(input_, scene);
    for (const fs::path& file : hints) guard.protect(file);
    guard.check(output_);
    for (const fs::path& file : files) guard.claim(file);
    for (const fs::path& folder : {output_, masks, labels_, preview_}) make_folder(folder);
    for (const fs::path& file : files) check_writable(file);
    return outputs;
  }

  /// Calls `body(view, images, marks)` for every view, on all threads. Returns the warnings, each once.
  template <class Body>
  Warnings for_each_view(const Session& session, const char* label, const Scene& scene,
                         const std::vector<fs::path>& hints, const Body& body) const {
    Progress progress(session, label, std::ssize(scene.views));
    std::mutex mutex;
    std::map<std::string, Notice> warnings;
    int done = 0;
    parallel_for(session.threads(), std::ssize(scene.views), [&](int64_t view) {
      Warnings own;
      const ViewImages images = read_view_images(scene.views[view], {.image = true}, own);
      body(static_cast<int>(view), images, marks_for(images.image, scene.views[view].image, hints[view], own));
      const std::scoped_lock lock(mutex);
      for (const Notice& notice : own) warnings.emplace(notice.text, notice);
      progress.update(++done);
    });
    const auto notices = std::views::values(warnings);
    return {notices.begin(), notices.end()};
  }

  void run_scene(const Session& session) const {
    Warnings warnings;
    Scene scene = read_scene(input_, scene_options_, warnings);
    Session::warn(warnings);
    std::vector<Camera> cameras;
    for (const View& view : scene.views) {
      if (view.image.empty()) {
        throw Error(input_.string() + ": view " + std::to_string(cameras.size()) +
                    " has no photo; give it an \"image\", or use --images DIR");
      }
      cameras.push_back(view.camera);
    }
    const std::vector<fs::path> hints = find_hints(scene);
    const std::vector<Outputs> outputs = plan_outputs(scene, hints);

    ViewSegmenter segmenter(cameras, options_);
    warnings = for_each_view(session, "Reading photos", scene, hints,
                             [&](int view, const ViewImages& images, const auto& marks) {
                               segmenter.add(view, images.image, marks, images.ignore);
                             });
    session.note("Finding the object in " + std::to_string(cameras.size()) + " views");
    const bool found = segmenter.solve(session.device(), warnings);
    Session::warn(warnings);
    if (!found)
      throw Error(input_.string() + ": nothing to cut out: in most photos no object stands out from the background; " +
                  remedy());

    std::vector<double> shares(cameras.size());
    for_each_view(session, "Writing masks", scene, hints, [&](int view, const ViewImages& images, Image<Mark> marks) {
      const Segmentation result = segmenter.finish(view, images.image, std::move(marks), !labels_.empty());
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
    write_scene(output_ / "scene.json", scene);
    if (session.quiet()) return;
    std::cout << (output_ / "scene.json").string() << ": " << cameras.size() << " masks, in which the object covers "
              << percent(std::ranges::min(shares)) << " to " << percent(std::ranges::max(shares)) << " of the photo\n";
  }

  fs::path input_, output_, hints_, labels_, preview_;
  std::vector<int> box_;
  SegmentOptions options_;
  SceneOptions scene_options_;
};

const Listed<SegmentCommand> listed("segment", "Cut the object out of photos, to make masks");

}  // namespace
}  // namespace penumbra::internal
