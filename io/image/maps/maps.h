// What the samples in a file mean as a mask, a depth map or a normal map. `name` stands for the file in notices.
#pragma once

#include <filesystem>
#include <string>

#include "io/image/image_file.h"
#include "penumbra/error.h"

namespace penumbra::internal {

/// A picture, or an NPY array of [height, width] or [height, width, channels].
StoredImage read_map(const std::filesystem::path& path);

/// The same, or an EXR file's depth.
StoredImage read_depth_map(const std::filesystem::path& path);

/// The size of any of those.
ImageSize read_map_size(const std::filesystem::path& path);

/// Coverage: the alpha channel if that outlines something, and otherwise the brightest channel. An object that is
/// marked by a label, a color or an even grey becomes 255.
Image8 as_mask(StoredImage image, const std::string& name, Warnings& warnings);
Image8 read_mask(const std::filesystem::path& path, Warnings& warnings);

/// The alpha of an RGBA picture; empty if it is opaque, or all but opaque.
Image8 alpha_as_mask(const Image8& rgba);
/// The same, with an object that is evenly translucent made 255.
Image8 alpha_as_mask(const Image8& rgba, const std::string& name, Warnings& warnings);

/// The values times `scale`. What is not a positive, finite depth, or stands for "no reading", becomes 0.
Image<float> as_depth(const StoredImage& image, double scale, const std::string& name, Warnings& warnings);

/// The numbers of an instance image.
Image<uint16_t> as_labels(const StoredImage& image, const std::string& name);

/// RGB of (n + 1) / 2, or black, from such colors or from vectors of floats.
Image8 as_normals(StoredImage image, const std::string& name);

}  // namespace penumbra::internal
