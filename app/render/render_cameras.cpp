#include "app/render/render_cameras.h"

#include "app/shell/scene_options.h"
#include "io/limits.h"

namespace penumbra::internal {
namespace {

/// Two whole numbers in [low, high], on either side of one of `separators`.
std::pair<int, int> parse_pair(const std::string& text, const char* separators, const char* example, int low,
                               int high) {
  const size_t split = text.find_first_of(separators);
  if (split == std::string::npos) throw ArgumentError("'" + text + "' is not of the form " + example);
  const Option limits{.low = static_cast<double>(low), .high = static_cast<double>(high)};
  std::pair<int, int> pair;
  parse_value(limits, text.substr(0, split), pair.first);
  parse_value(limits, text.substr(split + 1), pair.second);
  return pair;
}

}  // namespace

void RenderCameras::declare(Options& options) {
  const auto parse_size = [this](const std::string& text) {
    const auto [width, height] = parse_pair(text, "xX", "1920x1080", 1, limits::image_side);
    size_ = {width, height};
  };
  const auto parse_shard = [this](const std::string& text) {
    std::tie(shard_, shards_) = parse_pair(text, "/", "0/8", 0, INT32_MAX);
    if (shard_ >= shards_) throw ArgumentError("K must be less than N in '" + text + "', since shards count from 0");
  };
  options.add("--camera", file_, "Take the views from a scene file, or from another tool's cameras").shown_as("SCENE");
  options.add("--orbit", orbit_, "Take this many views from around the mesh").range(1, limits::views);
  options.custom("--size", "WxH", parse_size, "The size of the pictures (default: the scene's, or 1024x1024)");
  options.add("--azimuth", framing_.azimuth, "Look from this angle around the mesh (default: 30)").shown_as("DEGREES");
  options
      .list("--elevation", framing_.elevations, "Look from this far above (default: 20); an orbit takes a list in turn")
      .shown_as("DEGREES")
      .range(-90, 90);
  options.choice("--up", framing_.up, {{"y", UpAxis::y}, {"z", UpAxis::z}}, "The mesh's upward axis");
  options.add("--view", view_, "Render only this view, counting from 0").range(0);
  options.custom("--shard", "K/N", parse_shard, "Render every Nth view from the Kth, counting from 0");
  declare_scene_options(options, reading_);
}

void RenderCameras::check(const Options& options) const {
  for (const char* name : {"--orbit", "--azimuth", "--elevation", "--up"}) {
    if (!file_.empty() && options.given(name)) throw ArgumentError(std::string(name) + " cannot be used with --camera");
  }
  for (const char* name : {"--masks", "--images", "--invert-masks", "--object"}) {
    if (file_.empty() && options.given(name)) throw ArgumentError(std::string(name) + " needs --camera");
  }
  if (view_ && options.given("--shard")) throw ArgumentError("--view cannot be used with --shard");
  if (!orbit_ && framing_.elevations.size() > 1) throw ArgumentError("--elevation: a list of angles needs --orbit");
}

Scene RenderCameras::scene(const Mesh& mesh, Warnings& warnings) const {
  Scene scene;
  if (!file_.empty()) {
    SceneOptions reading = reading_;
    reading.default_size = size_;
    scene = read_scene(file_, reading, warnings);
    for (View& view : scene.views) {
      if (size_) view.camera = resized(view.camera, size_->width, size_->height);
    }
    return scene;
  }
  Framing framing = framing_;
  if (size_) std::tie(framing.width, framing.height) = std::pair(size_->width, size_->height);
  for (const Camera& camera :
       orbit_ ? orbit_cameras(mesh, *orbit_, framing) : std::vector{framing_camera(mesh, framing)}) {
    scene.views.push_back({.camera = camera});
  }
  return scene;
}

std::vector<size_t> RenderCameras::chosen(size_t view_count) const {
  if (view_) {
    const auto view = static_cast<size_t>(*view_);
    if (view >= view_count)
      throw ArgumentError("--view: the views are numbered from 0 to " + std::to_string(view_count - 1));
    return {view};
  }
  std::vector<size_t> views;
  for (size_t view = shard_; view < view_count; view += shards_) views.push_back(view);
  return views;
}

}  // namespace penumbra::internal
