#include <fmt/format.h>

#include <cmath>

#include "compute/runtime/program.h"
#include "compute/runtime/system.h"
#include "io/files.h"
#include "io/image/exif.h"
#include "io/image/grey_photo.h"
#include "io/photos/bare_photos.h"
#include "io/photos/frame_choice.h"
#include "io/photos/video.h"
#include "tests/support/test.h"

namespace penumbra::internal::test {

TEST_CASE("A photo's EXIF data gives its lens and its focal length", "[host]") {
  const GreyFile film = read_grey("tests/io/image/files/exif-film.jpg", 10'000);
  CHECK(film.lens_name == "Maker Phone 4.25 26 1.00");
  CHECK(film.focal_length.value_or(0) == Approx(26 / 43.27 * 1.25));
  CHECK(shown_up(film.header.orientation) == Vec2d{-1, 0});
  CHECK(read_grey("tests/io/image/files/exif-sensor.png", 10'000).focal_length.value_or(0) == Approx(50.0 / 36));
  const std::string file = read_file("tests/io/image/files/exif-film.jpg");
  const std::string block = file.substr(file.find("Exif"), 300);
  for (size_t size = 0; size < block.size(); ++size) {
    const std::string start = block.substr(0, size);
    CHECK((ExifTags(start).number(0x112).value_or(6) == 6 && ExifTags(start).text(0x10F).size() <= 5));
  }
}

TEST_CASE("A large photo is read reduced, whatever its format", "[host]") {
  for (const char* path : {"tests/io/image/files/exif-film.jpg", "tests/io/image/files/exif-sensor.png"}) {
    const GreyFile file = read_grey(path, 200);
    CHECK(file.header.size == ImageSize{64, 48});
    CHECK(file.reduction == 4);
    REQUIRE(file.pixels.values.size() == size_t{16} * 12);
    CHECK(file.pixels(5, 10) == Approx(4 * 41.5).margin(2));
  }
}

TEST_CASE("HEIC is read with its EXIF data, or the error names the package", "[host]") {
  const std::string path = "tests/io/image/files/exif-film.heic";
  if (os::library_symbol("libheif.so.1", "heif_context_alloc") == nullptr) {
    CHECK(error_of([&] { read_rgba(path); }).ends_with("install the package libheif1"));
    return;
  }
  const GreyFile file = read_grey(path, 10'000);
  CHECK(file.header.size == ImageSize{64, 48});
  CHECK(file.header.orientation == Orientation::right_top);
  CHECK(file.lens_name == "Maker Phone 4.25 26 1.00");
  CHECK(read_rgba(path)(20, 40, 1) == Approx(160).margin(4));
  const ImageHeader rotated = read_image_header("tests/io/image/files/exif-rotated.heic");
  CHECK(rotated.size == ImageSize{48, 64});
  CHECK(rotated.orientation == Orientation::upright);
  CHECK(error_of([&] { decode_image(read_file(path, 100), "cut"); }).starts_with("cut: damaged or unsupported HEIC"));
}

TEST_CASE("Up is where each orientation shows its top", "[host]") {
  Image8 corners(2, 2);
  corners.values = {0, 1, 2, 3};
  for (int tag = 1; tag <= 8; ++tag) {
    const Image8 shown = oriented(corners, orientation_of(tag));
    const int across = shown(0, 0) % 2 - shown(1, 0) % 2, down = shown(0, 0) / 2 - shown(1, 0) / 2;
    CHECK(shown_up(orientation_of(tag)) == Vec2d{1.0 * across, 1.0 * down});
  }
}

TEST_CASE("A folder is bare if it has photos or one video, and no cameras", "[host]") {
  const TemporaryFolder folder;
  CHECK(!is_bare(folder.path()));
  CHECK(bare_photos_at(folder.write("walk.MOV", "").parent_path()).video == folder / "walk.MOV");
  const std::vector photos{folder.write("Images/a2.JPG", ""), folder.write("Images/a10.heic", ""),
                           folder.write("Images/b.png", "")};
  for (const char* other : {"Images/._a2.JPG", "Images/a2.CR2", "preview.png"}) folder.write(other, "");
  CHECK(bare_photos_at(folder.path()).files == photos);
  CHECK(is_bare(folder.path()));
  folder.write("scene.json", "{}");
  CHECK(!is_bare(folder.path()));
}

TEST_CASE("An HDR video's colours are those of a photo", "[host]") {
  if (!os::Program({"ffmpeg", "-version"}).has_started()) {
    WARN("ffmpeg is not installed, so no video is read");
    return;
  }
  struct Case {
    const char *transfer, *ycbcr;
    Vec3i srgb;
  };
  // BT.2408's grey card of 26 nits; its reference white; and sRGB (180, 60, 40) at that white, by BT.2100's formulas.
  const auto [transfer, ycbcr, srgb] =
      GENERATE(Case{"arib-std-b67", "397:512:512", {100, 100, 100}}, Case{"smpte2084", "572:512:512", {238, 238, 238}},
               Case{"smpte2084", "381:465:572", {180, 60, 40}});
  const TemporaryFolder folder;
  std::string complaint;
  REQUIRE(
      os::Program({"ffmpeg", "-nostdin", "-f", "lavfi", "-i",
                   fmt::format("color=s=64x48:d=0.2,format=yuv420p10le,lutyuv={}", ycbcr), "-c:v", "ffv1", "-color_trc",
                   transfer, "-color_primaries", "bt2020", "-colorspace", "bt2020nc", folder / "hdr.mkv"})
          .finish(complaint));
  Warnings warnings;
  const Image8 frame = read_video(folder / "hdr.mkv", {}, warnings).at(0).image;
  CHECK(warnings.empty());
  for (int k = 0; k < 3; ++k) CHECK(frame(24, 32, k) == Approx(srgb[k]).margin(4));
}

TEST_CASE("An interlaced video's moving edges are not combed", "[host]") {
  if (!os::Program({"ffmpeg", "-version"}).has_started()) {
    WARN("ffmpeg is not installed, so no video is read");
    return;
  }
  const TemporaryFolder folder;
  std::string complaint;
  // An upright edge moves four pixels from each field to the next.
  REQUIRE(os::Program({"ffmpeg", "-nostdin", "-f", "lavfi", "-i",
                       "color=s=256x48:r=50:d=1,geq=lum='if(lt(X,16+4*N),235,16)':cb=128:cr=128,interlace=lowpass=0",
                       "-c:v", "mpeg2video", "-q:v", "1", "-flags", "+ilme+ildct", folder / "camcorder.mts"})
              .finish(complaint));
  Warnings warnings;
  const std::vector<VideoFrame> frames = read_video(folder / "camcorder.mts", {}, warnings);
  const Image8& frame = frames.at(frames.size() / 2).image;
  int comb = 0;
  for (int x = 0; x < frame.width; ++x) comb += std::abs(frame(24, x, 1) - frame(25, x, 1));
  CHECK(comb < 255);
}

TEST_CASE("A video's frames are chosen by motion and by sharpness", "[host]") {
  // It stands still for its first half, and every other frame lacks the fine pattern.
  constexpr int count = 300;
  FrameChoice choice;
  for (int number = 0; number < count; ++number) {
    Image8 frame(96, 8, 3);
    for (int k = 0; k < std::ssize(frame.values); ++k) {
      const int x = k / 3 % frame.width;
      frame.values[k] = static_cast<uint8_t>(110 + 90 * std::sin((x + std::max(0, number - count / 2)) * 0.1) +
                                             (number % 2 == 0 && x % 2 == 1 ? 40 : 0));
    }
    choice.offer(frame);
  }
  const std::vector<VideoFrame> frames = choice.finish();
  CHECK(frames.size() >= 60);
  CHECK(frames.size() <= 100);
  CHECK(frames[2].number >= count / 2);
  CHECK(frames.back().number == count - 1);
  CHECK(std::ranges::count_if(
            frames, [](const VideoFrame& frame) { return frame.number > count / 2 && frame.number % 2 == 0; }) >= 72);
}

}  // namespace penumbra::internal::test
