#include "app/segment/segment_command.h"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <mutex>
#include <set>

#include "app/segment/photo_job.h"
#include "app/shell/output_folder.h"
#include "compute/runtime/parallel.h"
#include "io/files.h"
#include "io/npy.h"
#include "io/scene/camera_frame.h"
#include "io/scene/missing_files.h"
#include "io/scene/view_images.h"
#include "jobs/scene_segmenter.h"
#include "penumbra/cause.h"

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;

/// The pictures are tagged to be shown as the photo is. Without a folder, the user named the files.
void write_results(const PhotoJob& job, const Image8& photo, Orientation orientation, const Segmentation& result,
                   OutputFolder* folder) {
  const auto write = [&](const fs::path& file, const std::function<void(const fs::path&)>& writer) {
    if (!file.empty()) folder != nullptr ? folder->write(file, writer) : writer(file);
  };
  write(job.labels,
        [&](const fs::path& file) { write_npy(file, {photo.height, photo.width}, result.labels.image.values); });
  if (result.mask.empty()) return;
  write(job.mask, [&](const fs::path& file) { write_png(file, result.mask, orientation); });
  write(job.preview, [&](const fs::path& file) { write_png(file, outline_preview(photo, result.mask), orientation); });
}

/// The photos' names without their extensions or, if any two would be the same, what `distinct` calls each view.
std::vector<std::string> output_names(const std::vector<View>& views,
                                      const std::function<std::string(size_t)>& distinct) {
  std::vector<std::string> names(views.size());
  std::ranges::transform(views, names.begin(), [](const View& view) { return view.image.stem().string(); });
  if (std::set(names.begin(), names.end()).size() == names.size()) return names;
  for (size_t view = 0; view < names.size(); ++view) names[view] = distinct(view);
  return names;
}

double object_share(const Image8& mask) {
  return static_cast<double>(std::ranges::count(mask.values, UINT8_MAX)) / static_cast<double>(mask.values.size());
}

std::string percent(double share) { return share < 0.01 ? "under 1%" : fmt::format("{}%", std::lround(100 * share)); }

void print_summary(const Session& session, const fs::path& output, const std::vector<double>& shares) {
  if (session.quiet()) return;
  std::cout << fmt::format("{}: {} mask{}, in which the object covers {} to {} of the photo\n", output.string(),
                           shares.size(), shares.size() == 1 ? "" : "s", percent(std::ranges::min(shares)),
                           percent(std::ranges::max(shares)));
}

std::string nothing_found(const SegmentArguments& arguments, const fs::path& input, const char* where = "") {
  constexpr int few_superpixels = 100;
  return fmt::format("{}: nothing to cut out: {}no object stands out from the background; {}{}, or paint --hints",
                     input.string(), where,
                     arguments.options.superpixels < few_superpixels ? "use more --superpixels, " : "",
                     arguments.box.empty() ? "put a --box around the object" : "check --box");
}

/// `faults` is empty for each photo that is kept. If fewer than `least` are, the first fault is an error instead.
void report_left_out(std::vector<std::string> faults, size_t least, const char* things) {
  const size_t total = faults.size();
  const size_t kept = std::erase(faults, "");
  if (faults.empty()) return;
  if (kept < least) throw Error(faults[0]);
  Session::warn(fmt::format("left out {} of the {} {}; {}{}", faults.size(), total, things,
                            faults.size() > 1 ? "the first: " : "", faults[0]));
}

/// Calls `body(index, warnings)` for every photo, on all threads. Returns the warnings, each kind once.
Warnings for_each_photo(const Session& session, const char* label, size_t count,
                        const std::function<void(int, Warnings&)>& body) {
  Progress progress(session, label, static_cast<int64_t>(count));
  std::mutex mutex;
  std::vector<Warnings> warnings(count);
  int done = 0;
  parallel_for(session.threads(), static_cast<int64_t>(count), [&](int64_t index) {
    body(static_cast<int>(index), warnings[index]);
    const std::scoped_lock lock(mutex);
    progress.update(++done);
  });
  return merge_view_warnings(warnings);
}

/// Cuts out a photo that has no camera. Returns the object's share of it, if there is an object.
std::optional<double> cut_alone(const Session& session, const SegmentArguments& arguments, const PhotoJob& job,
                                const Image8& photo, OutputFolder* folder, Warnings& warnings) {
  const Image<Mark> marks = marks_for(job, photo, arguments.options, warnings);
  const Segmentation result = segment_photo(session.device(), photo, marks, arguments.options, !job.labels.empty());
  // A pipe cannot be read twice.
  const Orientation orientation =
      fs::is_regular_file(job.view.image) ? read_image_header(job.view.image).orientation : Orientation::upright;
  write_results(job, photo, orientation, result, folder);
  return result.mask.empty() ? std::nullopt : std::optional(object_share(result.mask));
}

void run_photo(const Session& session, const SegmentArguments& arguments) {
  const auto require_extension = [](const char* option, const fs::path& path, const std::string& extension) {
    if (path.empty() || lower_case_extension(path) == extension) return;
    throw ArgumentError(fmt::format("{}: for a photo, '{}' must end in {}", option, path.string(), extension));
  };
  require_extension("--output", arguments.output, ".png");
  require_extension("--labels", arguments.labels, ".npy");
  require_extension("--preview", arguments.preview, ".png");
  if (!arguments.reading.images.empty()) throw ArgumentError("--images goes with a scene, not with one photo");
  const PhotoJob job{
      {.image = arguments.input}, arguments.hints, arguments.output, arguments.labels, arguments.preview};
  const Image8 photo = read_rgba(arguments.input);
  OutputGuard guard;
  guard.protect(arguments.input);
  guard.protect(arguments.hints);
  for (const fs::path& file : {job.mask, job.labels, job.preview}) {
    guard.claim(file);
    if (!file.empty()) check_writable(file);
  }
  Warnings warnings;
  const std::optional<double> share = cut_alone(session, arguments, job, photo, nullptr, warnings);
  Session::warn(warnings);
  if (!share) {
    throw Error(nothing_found(arguments, arguments.input) +
                (job.labels.empty() ? "" : fmt::format(" (the superpixels are in {})", job.labels.string())));
  }
  if (!session.quiet())
    std::cout << fmt::format("{}: the object covers {} of the photo\n", job.mask.string(), percent(*share));
}

/// The folder's pictures by name, but for hidden ones.
std::vector<View> photos_in(const fs::path& folder) {
  std::set<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.is_regular_file() && !entry.path().filename().string().starts_with('.')) files.insert(entry.path());
  }
  std::vector<View> photos;
  std::vector<std::string> faults;
  for (const fs::path& file : files) {
    std::string& fault = faults.emplace_back();
    try {
      read_image_header(file);
      photos.push_back({.image = file});
    } catch (const Error& error) {
      fault = error.what();
    }
  }
  if (photos.empty()) {
    throw Error(fmt::format("{}: the folder holds neither cameras nor photos{}", folder.string(),
                            faults.empty() ? "" : "; " + faults[0]));
  }
  report_left_out(faults, 0, "files");
  return photos;
}

void run_folder(const Session& session, const SegmentArguments& arguments) {
  if (!arguments.reading.images.empty())
    throw ArgumentError(fmt::format("--images goes with cameras, and {} holds none", arguments.input.string()));
  const std::vector<View> photos = photos_in(arguments.input);
  OutputGuard guard;
  for (const View& photo : photos) guard.protect(photo.image);
  const auto whole_name = [&](size_t index) { return photos[index].image.filename().string(); };
  const std::vector<PhotoJob> jobs = plan_jobs(arguments, photos, output_names(photos, whole_name), guard);

  OutputFolder folder("segment");
  std::vector<std::string> faults(jobs.size());
  std::vector<double> shares(jobs.size());
  Warnings warnings = for_each_photo(session, "Cutting out", jobs.size(), [&](int index, Warnings& own) {
    const PhotoJob& job = jobs[index];
    Image8 photo;
    try {
      photo = read_rgba(job.view.image);
    } catch (const Error& error) {
      faults[index] = error.what();
      return;
    }
    shares[index] = cut_alone(session, arguments, job, photo, &folder, own).value_or(0);
    if (shares[index] == 0) faults[index] = nothing_found(arguments, job.view.image);
  });
  Session::warn(warnings);
  report_left_out(faults, 1, "photos");
  std::erase(shares, 0);
  print_summary(session, arguments.output / "mask", shares);
}

/// Reads the photos, and removes the jobs of those that cannot be read.
SceneSegmenter read_views(const Session& session, const SegmentArguments& arguments, std::vector<PhotoJob>& jobs) {
  // One view that is left of several would not be what the user asked for.
  constexpr size_t least_views = 2;
  while (true) {
    std::vector<Camera> cameras(jobs.size());
    std::ranges::transform(jobs, cameras.begin(), [](const PhotoJob& job) { return job.view.camera; });
    SceneSegmenter segmenter(cameras, arguments.options);
    std::vector<std::string> faults(jobs.size());
    Warnings warnings = for_each_photo(session, "Reading photos", jobs.size(), [&](int view, Warnings& own) {
      ViewImages images;
      try {
        images = read_view_images(jobs[view].view, {.image = true}, own);
      } catch (const Error& error) {
        faults[view] = error.what();
        return;
      }
      segmenter.add(view, images, marks_for(jobs[view], images.image, arguments.options, own));
    });
    if (std::ranges::all_of(faults, &std::string::empty)) {
      Session::warn(warnings);
      return segmenter;
    }
    report_left_out(faults, least_views, "views");
    std::erase_if(jobs, [&, first = jobs.data()](const PhotoJob& job) { return !faults[&job - first].empty(); });
  }
}

std::vector<PhotoJob> plan_scene(const SegmentArguments& arguments, Scene scene) {
  OutputGuard guard;
  guard.protect(arguments.input, scene);
  guard.check(arguments.output);
  guard.claim(arguments.output / "scene.json");
  Warnings warnings;
  leave_out_incomplete_views(scene, {.image = true}, {.image = true}, warnings);
  Session::warn(warnings);
  const std::vector<View>& views = scene.views;
  if (const auto bare = std::ranges::find(views, fs::path(), &View::image); bare != views.end()) {
    throw Error(fmt::format(R"({}: view {} has no photo; give it an "image", or use --images DIR)",
                            arguments.input.string(), bare - views.begin()));
  }
  const auto numbered = [&](size_t view) { return fmt::format("{}-{}", view, views[view].image.stem().string()); };
  std::vector<PhotoJob> jobs = plan_jobs(arguments, views, output_names(views, numbered), guard);
  check_writable(arguments.output / "scene.json");
  return jobs;
}

void run_scene(const Session& session, const SegmentArguments& arguments, Scene scene) {
  std::vector<PhotoJob> jobs = plan_scene(arguments, scene);
  SceneSegmenter segmenter = read_views(session, arguments, jobs);
  session.note(fmt::format("Finding the object in {} views", jobs.size()));
  Warnings warnings;
  const bool found = segmenter.solve(session.device(), warnings, !jobs[0].labels.empty());
  Session::warn(warnings);
  if (!found) throw Error(nothing_found(arguments, arguments.input, "in most photos "));

  scene.views.clear();
  for (const PhotoJob& job : jobs) {
    View& view = scene.views.emplace_back(job.view);
    view.mask = job.mask;
    view.invert_mask = false;
  }
  OutputFolder folder("segment");
  folder.list_in(arguments.output / "scene.json", scene);
  std::vector<double> shares(jobs.size());
  for_each_photo(session, "Writing masks", jobs.size(), [&](int view, Warnings& given_before) {
    const PhotoJob& job = jobs[view];
    const Image8 photo = read_view_images(job.view, {.image = true}, given_before).image;
    const Segmentation result =
        segmenter.finish(view, photo, marks_for(job, photo, arguments.options, given_before), !job.labels.empty());
    write_results(job, photo, CameraFrame(job.view).orientation(), result, &folder);
    shares[view] = object_share(result.mask);
  });
  for (size_t view = 0; view < jobs.size(); ++view) {
    if (shares[view] > 0) continue;
    Session::warn(jobs[view].view.image.string() +
                  ": no object was found, so its mask is empty; paint --hints for it, or leave the view out");
  }
  folder.finish();
  print_summary(session, arguments.output / "scene.json", shares);
}

/// Nothing for a folder without cameras.
std::optional<Scene> read_cameras(const SegmentArguments& arguments) {
  try {
    Warnings warnings;
    Scene scene = read_scene(arguments.input, arguments.reading, warnings);
    Session::warn(warnings);
    return scene;
  } catch (const Error& error) {
    if (error.notice().cause != Cause::cameras_missing) throw;
    return std::nullopt;
  }
}

}  // namespace

ExitCode run_segment(Session& session, const SegmentArguments& given) {
  session.start_device();
  SegmentArguments arguments = given;
  if (const std::vector<int>& box = given.box; !box.empty())
    arguments.options.box = box.size() == 4 ? Vec4i{box[0], box[1], box[2], box[3]} : Vec4i{};
  check_segment_options(arguments.options);
  if (!is_scene(arguments.input)) {
    run_photo(session, arguments);
  } else if (std::optional<Scene> scene = read_cameras(arguments)) {
    run_scene(session, arguments, std::move(*scene));
  } else {
    run_folder(session, arguments);
  }
  return ExitCode::done;
}

}  // namespace penumbra::internal
