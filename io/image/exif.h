// What EXIF data says of how a photo was taken. Of a location, it tells only whether there is one.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace penumbra::internal {

/// The tags of a block's first directory, and of its EXIF directory. A damaged block has fewer, or none.
class ExifTags {
 public:
  /// The block must outlive this.
  explicit ExifTags(std::string_view block);

  /// Nothing unless it is above 0.
  [[nodiscard]] std::optional<double> number(uint16_t tag) const;
  [[nodiscard]] std::string_view text(uint16_t tag) const;

  /// The same for photos of one camera at one zoom. Empty if the block does not say.
  [[nodiscard]] std::string lens_name() const;
  /// As a multiple of the longer side of a photo of this size, which may have been resized.
  [[nodiscard]] std::optional<double> focal_length(int width, int height) const;
  [[nodiscard]] bool has_location() const;

 private:
  /// Zero beyond the block's end.
  template <class T>
  [[nodiscard]] T at(size_t offset) const;
  /// The offset of a tag's entry, or 0.
  [[nodiscard]] size_t entry_in(size_t directory, uint16_t tag) const;
  [[nodiscard]] size_t entry(uint16_t tag) const;

  std::string_view block_;
  bool big_endian_;
};

}  // namespace penumbra::internal
