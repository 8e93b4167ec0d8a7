#include "io/photos/video.h"

#include <fmt/format.h>

#include <array>

#include "compute/runtime/program.h"
#include "io/files.h"
#include "io/image/image_file.h"

namespace penumbra::internal {
namespace {

/// Reads one of the PPM pictures that ffmpeg writes, whose header has three lines. False at the end.
bool read_frame(std::FILE* stream, const std::string& name, Image8& frame) {
  std::string header;
  for (int line = 0; line < 3; ++line) {
    std::array<char, 32> text{};
    if (std::fgets(text.data(), text.size(), stream) == nullptr) return false;
    header += text.data();
  }
  const auto [width, height] = decode_image_header(header, name).size;
  if (frame.width != width || frame.height != height || frame.empty()) frame = Image8(width, height, 3);
  return std::fread(frame.values.data(), 1, frame.values.size(), stream) == frame.values.size();
}

}  // namespace

std::vector<VideoFrame> read_video(const std::filesystem::path& path, const Monitor& monitor, Warnings& warnings) {
  const std::string name = path.string();
  if (read_file(path, 1).empty()) throw Error(name + ": the file is empty");
  const std::string filters =
      fmt::format("fps={0},scale='{1}*iw*sar':'{1}*ih'", frames_per_second, "min(1,1920/max(iw*sar,ih))");
  // A playlist under a video's name could make ffmpeg open other files, or the network.
  os::Program ffmpeg({"ffmpeg",
                      "-nostdin",
                      "-loglevel",
                      "error",
                      "-protocol_whitelist",
                      "file",
                      "-format_whitelist",
                      "mov,matroska,avi,mpegts,mpeg,asf",
                      "-i",
                      "file:" + name,
                      "-map",
                      "0:V:0",
                      "-vf",
                      filters,
                      "-pix_fmt",
                      "rgb24",
                      "-c:v",
                      "ppm",
                      "-f",
                      "image2pipe",
                      "-"});
  if (ffmpeg.output() == nullptr)
    throw Error(name + ": reading a video needs the ffmpeg program; install the package ffmpeg");
  FrameChoice choice;
  for (Image8 frame; read_frame(ffmpeg.output(), name, frame); frame = choice.offer(std::move(frame))) {
    if (monitor.stopped()) return {};
  }
  std::vector<VideoFrame> frames = choice.finish();
  std::string complaint;
  const bool succeeded = ffmpeg.finish(complaint);
  // It may open with a decoder's name and address.
  if (const size_t end = complaint.find("] "); complaint.starts_with('[') && end != std::string::npos)
    complaint.erase(0, end + 2);
  if (monitor.stopped()) return {};
  if (frames.empty()) throw Error(fmt::format("{}: not a video that ffmpeg can read ({})", name, complaint));
  if (!succeeded || !complaint.empty())
    warnings.push_back({fmt::format("{}: the video is damaged or cut off ({}); the rest is used", name, complaint)});
  return frames;
}

}  // namespace penumbra::internal
