#include "io/scene/view_images.h"

#include <span>

#include "compute/runtime/parallel.h"
#include "image/srgb.h"
#include "io/files.h"
#include "io/image/exr.h"
#include "io/image/image_codecs.h"
#include "io/npy.h"
#include "penumbra/cause.h"

namespace penumbra::internal {
namespace {

namespace fs = std::filesystem;

constexpr uint8_t full = UINT8_MAX;

bool is_npy(std::string_view bytes) { return bytes.starts_with("\x93NUMPY"); }

/// An array of [height, width] or [height, width, channels], with any leading axes of length 1.
Image<float> decode_array(std::string_view bytes, const std::string& name) {
  constexpr int64_t most_channels = 4;
  const NpyArray array = decode_npy(bytes, name);
  std::span<const int64_t> shape = array.shape;
  while (shape.size() > 2 && shape[0] == 1 && (shape.size() > 3 || shape[2] > most_channels)) shape = shape.subspan(1);
  if (shape.size() < 2 || shape.size() > 3 || (shape.size() == 3 && (shape[2] < 1 || shape[2] > most_channels))) {
    throw Error(name + ": the array's shape is " + shape_text(array.shape) + ", not (height, width)");
  }
  const ImageSize size = checked_image_size(shape[1], shape[0], name);
  Image<float> image(size.width, size.height, shape.size() == 3 ? static_cast<int>(shape[2]) : 1);
  std::ranges::copy(array.values, image.values.begin());
  return image;
}

/// One value a pixel, made by `value` from a pointer to the pixel's channels.
template <class Result, class T, class Value>
Image<Result> per_pixel(const Image<T>& image, const Value& value) {
  Image<Result> result(image.width, image.height);
  const T* pixel = image.values.data();
  const int step = image.channels;
  for (Result& out : result.values) {
    out = value(pixel);
    pixel += step;
  }
  return result;
}

template <class T>
bool is_grey(const Image<T>& image) {
  for (size_t i = 0; image.channels >= 3 && i < image.values.size(); i += image.channels) {
    if (image.values[i] != image.values[i + 1] || image.values[i] != image.values[i + 2]) return false;
  }
  return true;
}

template <class T>
T largest(const Image<T>& image) {
  T most = 0;
  for (const T value : image.values) most = max(most, value);
  return most;
}

/// The channel that a mask's coverage is in, and whether that is a color's brightest.
template <class T>
std::pair<Image<T>, bool> mask_plane(Image<T> image) {
  const int last = image.channels - 1;
  if (last == 0) return {std::move(image), false};
  if (last % 2 == 1) {
    Image<T> alpha = per_pixel<T>(image, [last](const T* pixel) { return pixel[last]; });
    if (std::ranges::count(alpha.values, alpha.values[0]) != std::ssize(alpha.values) || alpha.values[0] == 0) {
      return {std::move(alpha), false};
    }
  }
  if (is_grey(image)) return {per_pixel<T>(image, [](const T* pixel) { return pixel[0]; }), false};
  return {per_pixel<T>(image, [](const T* pixel) { return std::max({pixel[0], pixel[1], pixel[2]}); }), true};
}

/// `white` is the value of full coverage, unless the values turn out to be labels.
template <class T>
Image8 as_coverage(Image<T> image, double white, bool has_palette, const std::string& name, Warnings& warnings) {
  auto [plane, is_colored] = mask_plane(std::move(image));
  const T most = largest(plane);
  // A mask of bytes is often saved with 16 bits.
  if (white > full && most <= full) white = full;
  const bool is_dim = most > 0 && most < white / 2;
  const auto is_extreme = [most](T value) { return value == 0 || value == most; };
  if (is_dim && most > 1 && !is_colored) {
    warnings.push_back(
        {name + ": no pixel is even half white, so every pixel that is not black is taken as the object"});
  }
  if (is_dim || (is_colored && (has_palette || std::ranges::all_of(plane.values, is_extreme)))) {
    return per_pixel<uint8_t>(plane, [](const T* value) { return *value > 0 ? full : 0; });
  }
  if constexpr (std::is_same_v<T, uint8_t>) {
    return std::move(plane);
  } else {
    return per_pixel<uint8_t>(plane, [white](const T* value) { return *value > 0 ? to_byte(*value / white) : 0; });
  }
}

template <class T>
Image<float> as_depth(const Image<T>& image, double scale, const std::string& name) {
  // What Blender writes where there is no surface.
  constexpr double background = 1e10;
  if (!is_grey(image)) throw Error(name + ": a depth map must have one channel, not colours");
  return per_pixel<float>(image, [scale](const T* value) {
    const auto depth = static_cast<float>(*value * scale);
    return *value > 0 && *value != background && std::isfinite(depth) ? depth : 0.0F;
  });
}

Image8 read_normals(const fs::path& path) {
  const std::string bytes = read_file(path);
  const bool is_array = is_npy(bytes);
  const Image<float> vectors = is_array ? decode_array(bytes, path.string()) : Image<float>();
  Image8 colors = is_array ? Image8() : to_8_bits(decode_image(bytes, path.string()));
  if ((is_array ? vectors.channels : colors.channels) < 3)
    throw Error(path.string() + ": a normal map needs three channels");
  if (!is_array && colors.channels == 3) return colors;

  Image8 normals(is_array ? vectors.width : colors.width, is_array ? vectors.height : colors.height, 3);
  for (size_t i = 0; i < normals.values.size() / 3; ++i) {
    uint8_t* out = &normals.values[3 * i];
    if (is_array) {
      const float* vector = &vectors.values[i * vectors.channels];
      const Vec3f normal = normalized(Vec3f{vector[0], vector[1], vector[2]});
      for (int k = 0; k < 3 && squared_length(normal) > 0; ++k) out[k] = to_byte((normal[k] + 1) / 2);
    } else if (colors.values[4 * i + 3] > full / 2) {
      std::copy_n(&colors.values[4 * i], 3, out);
    }
  }
  return normals;
}

template <class T>
Image<T> of_camera_size(Image<T> image, const Camera& camera, const fs::path& path) {
  const ImageSize size{image.width, image.height};
  const ImageSize wanted{camera.width, camera.height};
  if (size == wanted) return image;
  const double factor = static_cast<double>(size.width) / wanted.width;
  const char* remedy = size == ImageSize{wanted.height, wanted.width}
                           ? "it is turned on its side, or width and height are swapped"
                       : std::abs(factor * wanted.height - size.height) <= 1 + factor
                           ? "if it was resized, use the original, or scale the camera's size and K to match"
                           : "use the file that the camera was calibrated with, or correct the camera's size";
  throw Error(path.string() + ": its size is " + to_string(size) + ", but its camera's is " + to_string(wanted) + "; " +
              remedy);
}

Image8 read_view_mask(const View& view, const Image8& photo, Warnings& warnings) {
  Image8 mask;
  if (!view.mask.empty()) {
    mask = of_camera_size(read_mask(view.mask, warnings), view.camera, view.mask);
  } else if (!photo.empty()) {
    mask = alpha_as_mask(photo);
  } else if (!view.image.empty()) {
    std::error_code error;
    if (!fs::exists(view.image, error)) {
      throw Error(view.image.string() + ": no such file, and the view has no mask", Cause::pictures_missing);
    }
    mask = alpha_as_mask(of_camera_size(read_rgba(view.image), view.camera, view.image));
  }
  if (view.invert_mask) {
    for (uint8_t& value : mask.values) value = full - value;
  }
  return mask;
}

/// `mask` is needed only if the view names its visible part.
Image8 read_ignored(const View& view, const Image8& mask, Warnings& warnings) {
  Image8 ignored;
  if (!view.ignore.empty()) {
    ignored = of_camera_size(read_mask(view.ignore, warnings), view.camera, view.ignore);
    for (uint8_t& value : ignored.values) value = value > full / 2 ? full : 0;
  }
  if (view.visible.empty() || mask.empty()) return ignored;
  const Image8 visible = of_camera_size(read_mask(view.visible, warnings), view.camera, view.visible);
  if (ignored.empty()) ignored = Image8(mask.width, mask.height);
  for (size_t i = 0; i < mask.values.size(); ++i) {
    if (mask.values[i] > 0 && visible.values[i] == 0) ignored.values[i] = full;
  }
  return ignored;
}

}  // namespace

Image8 read_mask(const fs::path& path, Warnings& warnings) {
  const std::string name = path.string();
  const std::string bytes = read_file(path);
  if (is_npy(bytes)) {
    Image<float> array = decode_array(bytes, name);
    const double white = largest(array) > 1 ? full : 1;
    return as_coverage(std::move(array), white, false, name, warnings);
  }
  StoredImage image = decode_image(bytes, name);
  if (image.wide.empty()) return as_coverage(std::move(image.narrow), full, image.has_palette, name, warnings);
  return as_coverage(std::move(image.wide), image.wide_maximum, false, name, warnings);
}

Image8 alpha_as_mask(const Image8& rgba) {
  Image8 alpha = per_pixel<uint8_t>(rgba, [](const uint8_t* pixel) { return pixel[3]; });
  return std::ranges::count(alpha.values, full) == std::ssize(alpha.values) ? Image8() : std::move(alpha);
}

Image<float> read_depth(const fs::path& path, double scale) {
  const std::string name = path.string();
  const std::string bytes = read_file(path);
  if (is_npy(bytes)) return as_depth(decode_array(bytes, name), scale, name);
  if (is_exr(bytes)) return as_depth(decode_exr_depth(bytes, name), scale, name);
  const StoredImage image = decode_image(bytes, name);
  if (!image.wide.empty()) return as_depth(image.wide, scale, name);
  if (scale == 1)
    throw Error(name +
                ": an 8-bit picture is only a preview of depth; use NPY, EXR or 16-bit PNG, or give 'depth_scale'");
  return as_depth(image.narrow, scale, name);
}

ImageSize read_map_size(const fs::path& path) {
  constexpr size_t magic_bytes = 6;
  if (!is_npy(read_file_start(path, magic_bytes))) return read_image_size(path);
  const Image<float> array = decode_array(read_file(path), path.string());
  return {array.width, array.height};
}

ViewImages read_view_images(const View& view, const Wanted& wanted, Warnings& warnings) {
  ViewImages images;
  const Camera& camera = view.camera;
  if (wanted.image && !view.image.empty()) images.image = of_camera_size(read_rgba(view.image), camera, view.image);
  if (wanted.mask || !view.visible.empty()) images.mask = read_view_mask(view, images.image, warnings);
  images.ignore = read_ignored(view, images.mask, warnings);
  if (!wanted.mask) images.mask = {};
  if (wanted.depth && !view.depth.empty()) {
    images.depth = of_camera_size(read_depth(view.depth, view.depth_scale), camera, view.depth);
  }
  if (wanted.normal && !view.normal.empty())
    images.normal = of_camera_size(read_normals(view.normal), camera, view.normal);
  return images;
}

std::vector<ViewImages> read_view_images(const std::vector<View>& views, const Wanted& wanted, int threads,
                                         Warnings& warnings) {
  std::vector<ViewImages> images(views.size());
  std::vector<Warnings> own(views.size());
  parallel_for(threads, std::ssize(views), [&](int64_t i) { images[i] = read_view_images(views[i], wanted, own[i]); });
  // Only masks of labels are warned of, so one note stands for the rest.
  std::erase_if(own, [](const Warnings& list) { return list.empty(); });
  if (!own.empty()) {
    warnings.push_back(
        {own[0][0].text + (own.size() > 1 ? " (likewise in " + std::to_string(own.size() - 1) + " more views)" : "")});
  }
  return images;
}

}  // namespace penumbra::internal
