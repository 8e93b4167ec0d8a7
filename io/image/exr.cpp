#include "io/image/exr.h"

#include <zlib.h>

#define TINYEXR_IMPLEMENTATION
#define TINYEXR_USE_MINIZ 0
#define TINYEXR_USE_OPENMP 0
#include <tinyexr.h>

#include <algorithm>
#include <array>
#include <map>
#include <memory>

#include "io/image/image_codecs.h"
#include "io/text.h"
#include "penumbra/error.h"

namespace penumbra::internal {
namespace {

ImageSize size_of(const EXRBox2i& window, const std::string& name) {
  return checked_image_size(int64_t{window.max_x} - window.min_x + 1, int64_t{window.max_y} - window.min_y + 1, name);
}

/// How surely a channel holds depth, from its name in lower case: [layer.][pass.]component. 0 if it does not.
int depth_rank(std::string_view channel) {
  const auto take_last = [&channel] {
    const size_t start = channel.rfind('.') + 1;
    const std::string_view part = channel.substr(start);
    channel = channel.substr(0, std::max<size_t>(start, 1) - 1);
    return part;
  };
  const bool mentions_depth = channel.find("depth") != std::string_view::npos;
  const std::string_view component = take_last(), pass = take_last();
  if (component == "a") return 0;
  const std::array surest_first{pass == "depth" && component == "z", pass == "depth" || component == "depth",
                                pass.empty() && component == "z", mentions_depth,
                                pass.empty() && (component == "y" || component == "r")};
  return static_cast<int>(surest_first.end() - std::ranges::find(surest_first, true));
}

class ExrReader {
 public:
  ExrReader(std::string_view bytes, std::string name)
      : data_(reinterpret_cast<const unsigned char*>(bytes.data())), bytes_(bytes.size()), name_(std::move(name)) {}
  ExrReader(const ExrReader&) = delete;
  ExrReader& operator=(const ExrReader&) = delete;
  ~ExrReader() {
    FreeEXRImage(&image_);
    FreeEXRHeader(&header_);
    FreeEXRErrorMessage(message_);
  }

  ImageSize read_header() {
    EXRVersion version;
    check(ParseEXRVersionFromMemory(&version, data_, bytes_));
    if (version.multipart != 0 || version.non_image != 0) {
      throw Error(name_ + ": a deep or multi-part EXR; save the layer in a file of its own");
    }
    check(ParseEXRHeaderFromMemory(&header_, &version, data_, bytes_, &message_));
    return size_of(header_.display_window, name_);
  }

  /// `choose` is a member that gives the channels to take, in their order.
  Image<float> decode(std::vector<int> (ExrReader::*choose)() const) {
    // Deflate's best ratio, on samples of two bytes.
    constexpr double max_samples_per_byte = 516;
    const ImageSize size = read_header();
    const ImageSize stored = size_of(header_.data_window, name_);
    const std::vector<int> channels = (this->*choose)();
    check_image_fits(stored, bytes_, max_samples_per_byte / header_.num_channels, name_);
    if (header_.tiled != 0) checked_image_size(header_.tile_size_x, header_.tile_size_y, name_);
    for (int k = 0; k < header_.num_channels; ++k) {
      if (header_.pixel_types[k] == TINYEXR_PIXELTYPE_HALF) header_.requested_pixel_types[k] = TINYEXR_PIXELTYPE_FLOAT;
    }
    // The order of the rows in the file does not move them, but tinyexr would turn the image over.
    header_.line_order = 0;
    // On failure tinyexr frees the image but leaves its pointers.
    EXRImage loaded{};
    check(LoadEXRImageFromMemory(&loaded, &header_, data_, bytes_, &message_));
    image_ = loaded;

    Image<float> result(size.width, size.height, static_cast<int>(channels.size()));
    if (header_.tiled == 0) paste(image_.images, channels, {0, 0, stored.width, stored.height, stored.width}, result);
    for (int k = 0; k < image_.num_tiles; ++k) {
      const EXRTile& tile = image_.tiles[k];
      paste(tile.images, channels,
            {int64_t{tile.offset_x} * header_.tile_size_x, int64_t{tile.offset_y} * header_.tile_size_y, tile.width,
             tile.height, header_.tile_size_x},
            result);
    }
    return result;
  }

  [[nodiscard]] std::vector<int> depth_channel() const {
    int best = 0;
    int best_rank = header_.num_channels == 1 ? 1 : 0;
    for (int k = 0; k < header_.num_channels; ++k) {
      const int rank = depth_rank(lower_case(header_.channels[k].name));
      if (rank > best_rank) std::tie(best, best_rank) = std::pair(k, rank);
    }
    if (best_rank == 0) throw Error(name_ + ": no channel holds depth; name it Z");
    return {best};
  }

  /// R, G and B, or else Y, with any A: of the unnamed layer, of Blender's "Combined" pass, or of the only layer.
  [[nodiscard]] std::vector<int> color_channels() const {
    if (header_.num_channels == 1) return {0};
    std::map<std::string, std::map<std::string, int>> layers;
    for (int k = 0; k < header_.num_channels; ++k) {
      const std::string name = lower_case(header_.channels[k].name);
      const size_t start = name.rfind('.') + 1;
      layers[name.substr(0, start)][name.substr(start)] = k;
    }
    for (const auto& [layer, found] : layers) {
      if (!layer.empty() && !layer.ends_with("combined.") && layers.size() > 1) continue;
      std::vector<int> channels;
      for (const char* name : {"r", "g", "b"}) {
        if (found.contains(name)) channels.push_back(found.at(name));
      }
      // A Y beside X and Z, or beside the chroma RY and BY, is not a grey picture.
      if (channels.empty() && found.contains("y") && !found.contains("x") && !found.contains("ry")) {
        channels = {found.at("y")};
      } else if (channels.size() != 3) {
        continue;
      }
      if (found.contains("a")) channels.push_back(found.at("a"));
      return channels;
    }
    throw Error(name_ + ": no layer holds the picture; name its channels R, G and B, or Y");
  }

 private:
  /// A block of samples, placed within the data window.
  struct Block {
    int64_t left, top;
    int width, height, stride;
  };

  void check(int status) const {
    if (status == TINYEXR_SUCCESS) return;
    const std::string cause = message_ != nullptr ? message_ : "no valid header";
    throw Error(name_ + ": damaged or unsupported EXR (" + cause.substr(0, cause.find('\n')) +
                "); use ZIP or PIZ compression");
  }

  void paste(unsigned char* const* planes, const std::vector<int>& channels, const Block& block,
             Image<float>& image) const {
    if (planes == nullptr) check(TINYEXR_ERROR_INVALID_DATA);
    const int64_t left = block.left + header_.data_window.min_x - header_.display_window.min_x;
    const int64_t top = block.top + header_.data_window.min_y - header_.display_window.min_y;
    for (int k = 0; k < image.channels; ++k) {
      const bool is_integer = header_.pixel_types[channels[k]] == TINYEXR_PIXELTYPE_UINT;
      const unsigned char* plane = planes[channels[k]];
      for (int64_t y = std::max<int64_t>(top, 0); y < std::min<int64_t>(top + block.height, image.height); ++y) {
        for (int64_t x = std::max<int64_t>(left, 0); x < std::min<int64_t>(left + block.width, image.width); ++x) {
          const int64_t at = (y - top) * block.stride + x - left;
          image(y, x, k) = is_integer ? static_cast<float>(reinterpret_cast<const uint32_t*>(plane)[at])
                                      : reinterpret_cast<const float*>(plane)[at];
        }
      }
    }
  }

  const unsigned char* data_;
  size_t bytes_;
  std::string name_;
  EXRHeader header_{};
  EXRImage image_{};
  const char* message_ = nullptr;
};

StoredImage decode_exr(std::string_view bytes, const std::string& name) {
  StoredImage image{.float32 = ExrReader(bytes, name).decode(&ExrReader::color_channels), .is_linear = true};
  unpremultiply(image.float32, 1);
  return image;
}

/// A file lists its channels by the alphabet, so `letters` name the image's from the last to the first.
std::string encode_channels(const Image<float>& image, std::string_view letters) {
  const size_t pixels = image.values.size() / image.channels;
  std::vector<EXRChannelInfo> channels(image.channels);
  std::vector<int> types(image.channels, TINYEXR_PIXELTYPE_FLOAT);
  std::vector<float> planar(image.values.size());
  std::vector<unsigned char*> planes(image.channels);
  for (int k = 0; k < image.channels; ++k) {
    channels[k].name[0] = letters[k];
    planes[k] = reinterpret_cast<unsigned char*>(&planar[k * pixels]);
    for (size_t pixel = 0; pixel < pixels; ++pixel)
      planar[k * pixels + pixel] = image.values[(pixel + 1) * image.channels - 1 - k];
  }
  const EXRHeader header{.channels = channels.data(),
                         .pixel_types = types.data(),
                         .num_channels = image.channels,
                         .compression_type = TINYEXR_COMPRESSIONTYPE_ZIP,
                         .requested_pixel_types = types.data()};
  const EXRImage planed{
      .images = planes.data(), .width = image.width, .height = image.height, .num_channels = image.channels};
  unsigned char* memory = nullptr;
  const size_t size = SaveEXRImageToMemory(&planed, &header, &memory, nullptr);
  const std::unique_ptr<unsigned char, decltype(&std::free)> owner(memory, std::free);
  if (size == 0) throw Error("cannot encode a picture as EXR");
  return {reinterpret_cast<const char*>(memory), size};
}

}  // namespace

const ImageCodec exr_codec{
    .recognises = [](std::string_view bytes) { return bytes.starts_with("v/1\x01"); },
    .header = [](std::string_view bytes,
                 const std::string& name) { return ImageHeader{ExrReader(bytes, name).read_header()}; },
    .decode = decode_exr};

Image<float> decode_exr_depth(std::string_view bytes, const std::string& name) {
  return ExrReader(bytes, name).decode(&ExrReader::depth_channel);
}

std::string encode_exr_depth(const Image<float>& depth) { return encode_channels(depth, "Z"); }

std::string encode_exr_color(const Image<float>& rgba) { return encode_channels(rgba, "ABGR"); }

}  // namespace penumbra::internal
