// HEIC, through libheif. That is under the LGPL, so it is loaded when a file needs it and is never bundled.
#include <fmt/format.h>

#include <memory>

#include "compute/runtime/system.h"
#include "io/binary.h"
#include "io/image/image_codecs.h"
#include "penumbra/error.h"

namespace penumbra::internal {
namespace {

/// What libheif's functions return.
struct Status {
  int code, subcode;
  const char* message;
};

/// The contents of the top-level box of this type (ISO/IEC 14496-12, 4.2). Empty if there is none.
std::string_view find_box(std::string_view bytes, std::string_view type) {
  constexpr size_t header = 8, long_header = 16;
  while (bytes.size() >= long_header) {
    uint64_t size = load_bytes<uint32_t>(&bytes.front(), true);
    if (size == 1) size = load_bytes<uint64_t>(&bytes[header], true);
    if (size == 0 || size > bytes.size()) size = bytes.size();
    if (size < header) break;
    if (bytes.substr(4, 4) == type) return bytes.substr(header, size - header);
    bytes.remove_prefix(size);
  }
  return {};
}

/// Whether the file rotates or mirrors its picture. Its metadata may come before the pixels or after them.
bool has_transform(std::string_view bytes) {
  const std::string_view meta = find_box(bytes, "meta");
  return meta.find("irot") != std::string_view::npos || meta.find("imir") != std::string_view::npos;
}

class HeifReader {
 public:
  HeifReader(std::string_view bytes, std::string name) : name_(std::move(name)), is_transformed_(has_transform(bytes)) {
    // Finds the decoders, from version 1.13 on.
    static const bool is_started = [] {
      void* start = os::library_symbol(library, "heif_init");
      return start == nullptr || reinterpret_cast<Status (*)(void*)>(start)(nullptr).code == 0;
    }();
    if (!is_started)
      throw Error(name_ + ": libheif cannot load its decoders; install the package libheif-plugin-libde265");
    context_ = owned(call<void*>("heif_context_alloc"), "heif_context_free");
    check("heif_context_read_from_memory_without_copy", context_.get(), bytes.data(), bytes.size(), nullptr);
    void* handle = nullptr;
    check("heif_context_get_primary_image_handle", context_.get(), &handle);
    handle_ = owned(handle, "heif_image_handle_release");
  }

  [[nodiscard]] ImageHeader header() const {
    return {checked_image_size(call<int>("heif_image_handle_get_width", handle_.get()),
                               call<int>("heif_image_handle_get_height", handle_.get()), name_),
            is_transformed_ ? Orientation::upright : exif_orientation(exif())};
  }

  [[nodiscard]] StoredImage decode() const {
    constexpr int rgb_space = 1, interleaved_rgba = 11, interleaved_channel = 10;
    const auto [size, orientation] = header();
    void* decoded = nullptr;
    check("heif_decode_image", handle_.get(), &decoded, rgb_space, interleaved_rgba, nullptr);
    const Handle picture = owned(decoded, "heif_image_release");
    int stride = 0;
    const auto* rows = call<const uint8_t*>("heif_image_get_plane_readonly", decoded, interleaved_channel, &stride);
    if (rows == nullptr || call<int>("heif_image_get_width", decoded, interleaved_channel) < size.width ||
        call<int>("heif_image_get_height", decoded, interleaved_channel) < size.height)
      throw Error(name_ + ": damaged HEIC (its picture is smaller than it says)");
    StoredImage image{.uint8 = Image8(size.width, size.height, 4), .is_lossy = true, .orientation = orientation};
    for (int y = 0; y < size.height; ++y) std::copy_n(rows + int64_t{y} * stride, 4 * size.width, &image.uint8(y, 0));
    image.icc_profile.resize(call<size_t>("heif_image_handle_get_raw_color_profile_size", handle_.get()));
    if (!image.icc_profile.empty())
      check("heif_image_handle_get_raw_color_profile", handle_.get(), image.icc_profile.data());
    return image;
  }

  [[nodiscard]] std::string exif() const {
    uint32_t id = 0;
    if (call<int>("heif_image_handle_get_list_of_metadata_block_IDs", handle_.get(), "Exif", &id, 1) < 1) return {};
    std::string block(call<size_t>("heif_image_handle_get_metadata_size", handle_.get(), id), '\0');
    if (block.size() < sizeof(uint32_t)) return {};
    check("heif_image_handle_get_metadata", handle_.get(), id, block.data());
    // It opens with the length of what comes before the tags.
    return block.substr(std::min(block.size(), sizeof(uint32_t) + load_bytes<uint32_t>(block.data(), true)));
  }

 private:
  using Handle = std::shared_ptr<void>;
  static constexpr const char* library = "libheif.so.1";

  template <class Result, class... Arguments>
  [[nodiscard]] auto function(const char* symbol) const {
    void* found = os::library_symbol(library, symbol);
    if (found == nullptr) throw Error(name_ + ": reading HEIC needs libheif; install the package libheif1");
    return reinterpret_cast<Result (*)(Arguments...)>(found);
  }

  template <class Result, class... Arguments>
  Result call(const char* symbol, Arguments... arguments) const {
    return function<Result, Arguments...>(symbol)(arguments...);
  }

  template <class... Arguments>
  void check(const char* symbol, Arguments... arguments) const {
    if (const auto status = call<Status>(symbol, arguments...); status.code != 0)
      throw Error(fmt::format("{}: damaged or unsupported HEIC ({})", name_, status.message));
  }

  Handle owned(void* object, const char* release) const { return {object, function<void, void*>(release)}; }

  std::string name_;
  /// libheif applies the file's own transform. Some encoders leave only the orientation in the EXIF data.
  bool is_transformed_;
  Handle context_, handle_;
};

bool is_heif(std::string_view bytes) {
  const std::string_view kind = bytes.substr(std::min<size_t>(4, bytes.size()), 8);
  return kind == "ftypheic" || kind == "ftypheix" || kind == "ftypmif1";
}

}  // namespace

const ImageCodec heif_codec{
    .recognises = is_heif,
    .header = [](std::string_view bytes, const std::string& name) { return HeifReader(bytes, name).header(); },
    .decode = [](std::string_view bytes, const std::string& name) { return HeifReader(bytes, name).decode(); },
    .exif = [](std::string_view bytes, const std::string& name) { return HeifReader(bytes, name).exif(); }};

}  // namespace penumbra::internal
