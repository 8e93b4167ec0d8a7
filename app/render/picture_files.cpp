#include "app/render/picture_files.h"

#include <fmt/format.h>

#include "compute/runtime/parallel.h"
#include "image/color_map.h"
#include "image/srgb.h"
#include "io/files.h"
#include "io/image/exr.h"
#include "io/npy.h"
#include "io/text.h"

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;

/// Near is bright and far is dark, over the picture's own range. Where there is nothing it is transparent.
Image8 depth_preview(const Image<float>& depth) {
  float nearest = std::numeric_limits<float>::max();
  float farthest = 0;
  for (const float value : depth.values) {
    if (value > 0) nearest = min(nearest, value);
    farthest = max(farthest, value);
  }
  // Rounding alone must not paint a surface that faces the camera in every color.
  constexpr float min_relative_range = 1e-4F;
  const float range = max(farthest - nearest, min_relative_range * farthest);
  Image8 preview(depth.width, depth.height, 4);
  for (size_t pixel = 0; pixel < depth.values.size(); ++pixel) {
    if (depth.values[pixel] <= 0) continue;
    const Vec3f color = color_map(1 - (depth.values[pixel] - nearest) / range);
    for (int k = 0; k < 4; ++k) preview.values[4 * pixel + k] = to_byte(k < 3 ? color[k] : 1);
  }
  return preview;
}

void write_depth_png(const fs::path& path, const Image<float>& depth, double scale) {
  Image<uint16_t> steps(depth.width, depth.height);
  for (size_t pixel = 0; pixel < depth.values.size(); ++pixel) {
    if (depth.values[pixel] <= 0) continue;
    const double count = std::rint(depth.values[pixel] / scale);
    if (count > UINT16_MAX) {
      throw Error(fmt::format("{}: a depth of {:f} does not fit in 16 bits; raise --depth-scale, or leave it out",
                              path.string(), depth.values[pixel]));
    }
    // 0 would mean that there is nothing.
    steps.values[pixel] = static_cast<uint16_t>(max(count, 1.0));
  }
  write_png(path, steps);
}

Image8 over_black(const Image8& rgba) {
  Image8 rgb(rgba.width, rgba.height, 3);
  for (size_t pixel = 0; 4 * pixel < rgba.values.size(); ++pixel) {
    const uint8_t* from = &rgba.values[4 * pixel];
    const auto dimmed = [&](float value) {
      return to_byte(linear_to_srgb(srgb_to_linear(value / UINT8_MAX) * from[3] / UINT8_MAX));
    };
    for (int k = 0; k < 3; ++k)
      rgb.values[3 * pixel + k] = from[3] == UINT8_MAX ? from[k] : from[3] == 0 ? 0 : dimmed(from[k]);
  }
  return rgb;
}

void write_color(const PictureFiles& files, const Picture& picture, const fs::path& path) {
  switch (files.color_format) {
    case ColorFormat::png:
      return files.layout == Layout::bop ? write_png(path, over_black(picture.color)) : write_png(path, picture.color);
    case ColorFormat::jpeg:
      return write_file(path, encode_jpeg(to_rgba(over_black(picture.color))));
    case ColorFormat::exr:
      return write_file(path, encode_exr_color(picture.linear));
    case ColorFormat::hdr:
      return write_file(path, encode_radiance(picture.linear));
  }
}

void write_output(const PictureFiles& files, Output output, const Picture& picture, const fs::path& path) {
  switch (output) {
    case Output::color:
      return write_color(files, picture, path);
    case Output::object:
      return write_png(path, picture.object);
    case Output::albedo:
      return write_png(path, picture.albedo);
    case Output::camera_normal:
      return write_png(path, picture.camera_normal);
    case Output::uv:
      return write_npy(path, {picture.uv.height, picture.uv.width, 2}, picture.uv.values);
    case Output::mask:
      return write_png(path, picture.mask);
    case Output::depth_preview:
      return write_png(path, depth_preview(picture.depth));
    case Output::normal:
      return write_png(path, picture.normal);
    case Output::face:
      return write_npy(path, {picture.face.height, picture.face.width}, picture.face.values);
    case Output::depth:
      if (files.depth_format == DepthFormat::png) return write_depth_png(path, picture.depth, files.depth_scale);
      if (files.depth_format == DepthFormat::exr) return write_file(path, encode_exr_depth(picture.depth));
      return write_npy(path, {picture.depth.height, picture.depth.width}, picture.depth.values);
  }
}

/// In the order of ColorFormat.
constexpr std::array color_extensions{".png", ".jpg", ".exr", ".hdr"};

const char* extension(Output output, ColorFormat color_format, DepthFormat depth_format) {
  if (output == Output::color) return color_extensions[static_cast<size_t>(color_format)];
  if (output == Output::face || output == Output::uv || (output == Output::depth && depth_format == DepthFormat::npy))
    return ".npy";
  return output == Output::depth && depth_format == DepthFormat::exr ? ".exr" : ".png";
}

bool has(const std::vector<Output>& outputs, Output output) {
  return std::ranges::find(outputs, output) != outputs.end();
}

}  // namespace

std::optional<ColorFormat> color_format_of(const fs::path& file) {
  const std::string ending = lower_case_extension(file);
  const auto* found = std::ranges::find(color_extensions, ending == ".jpeg" ? ".jpg" : ending);
  if (found == color_extensions.end() || (ending != ".png" && fs::is_directory(file))) return {};
  return static_cast<ColorFormat>(found - color_extensions.begin());
}

bool PictureFiles::is_one_file() const { return color_format_of(target).has_value(); }

Layers PictureFiles::layers() const {
  const bool is_linear = color_format == ColorFormat::exr || color_format == ColorFormat::hdr;
  return {.color = has(outputs, Output::color) && !is_linear,
          .mask = has(outputs, Output::mask),
          .depth = has(outputs, Output::depth) || has(outputs, Output::depth_preview),
          .normal = has(outputs, Output::normal),
          .face = has(outputs, Output::face),
          .object = has(outputs, Output::object) || layout == Layout::bop,
          .uv = has(outputs, Output::uv),
          .albedo = has(outputs, Output::albedo),
          .camera_normal = has(outputs, Output::camera_normal),
          .linear = has(outputs, Output::color) && is_linear};
}

fs::path PictureFiles::folder(Output output) const {
  return target /
         (layout == Layout::bop && output == Output::color ? "rgb" : output_names[static_cast<size_t>(output)].first);
}

fs::path PictureFiles::path(Output output, size_t view) const {
  if (is_one_file()) return target;
  const size_t digits = max<size_t>(layout == Layout::bop ? 6 : 4, fmt::formatted_size("{}", numbers.total - 1));
  return folder(output) /
         fmt::format("{:0{}}{}", numbers.kept[view], digits, extension(output, color_format, depth_format));
}

View PictureFiles::listed(const View& given, size_t view) const {
  std::vector<ViewObject> objects = given.objects;
  for (ViewObject& object : objects) object.mask.clear();
  const auto file = [&](Output output) { return has(outputs, output) ? path(output, view) : fs::path(); };
  return {.camera = given.camera,
          .image = file(Output::color),
          .mask = file(Output::mask),
          .depth = file(Output::depth),
          .normal = file(Output::normal),
          .face = file(Output::face),
          .depth_scale = depth_format == DepthFormat::png ? depth_scale : 1,
          .object = file(Output::object),
          .objects = std::move(objects)};
}

std::vector<fs::path> PictureFiles::leftovers() const {
  std::vector<fs::path> files;
  for (const auto& [name, output] : output_names) {
    for (const fs::path& file : entries_of(folder(output))) {
      const std::string ending = file.extension().string();
      const int64_t number = parse_integer(file.stem().string()).value_or(-1);
      if (number < 0 || (ending != ".npy" && std::ranges::count(color_extensions, ending) == 0)) continue;
      const size_t view = std::ranges::lower_bound(numbers.kept, static_cast<size_t>(number)) - numbers.kept.begin();
      if (!has(outputs, output) || view == numbers.kept.size() || file != path(output, view)) files.push_back(file);
    }
  }
  std::ranges::sort(files);
  return files;
}

void PictureFiles::prepare(size_t view) const {
  for (const Output output : outputs) {
    if (!is_one_file()) make_folder(path(output, view).parent_path());
    check_writable(path(output, view));
  }
}

void PictureFiles::write(const Picture& picture, size_t view, int threads, OutputFolder& out) const {
  const auto count = static_cast<int>(outputs.size());
  parallel_for(min(threads, count), count, [&](int64_t index) {
    const auto writer = [&](const fs::path& file) { write_output(*this, outputs[index], picture, file); };
    is_one_file() ? writer(target) : out.write(path(outputs[index], view), writer);
  });
}

}  // namespace penumbra::internal
