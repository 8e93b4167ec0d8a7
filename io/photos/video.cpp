#include "io/photos/video.h"

#include <fmt/format.h>

#include "compute/runtime/program.h"
#include "io/files.h"
#include "io/image/image_file.h"

namespace penumbra::internal {
namespace {

/// Reads one of the PPM pictures that ffmpeg writes, whose header has three lines. False at the end.
bool read_frame(os::Program& ffmpeg, const std::string& name, Image8& frame) {
  std::string header;
  for (int line = 0; line < 3; ++line) {
    const std::optional<std::string> text = ffmpeg.read_line();
    if (!text) return false;
    header += *text + '\n';
  }
  const auto [width, height] = decode_image_header(header, name).size;
  if (frame.width != width || frame.height != height || frame.empty()) frame = Image8(width, height, 3);
  return ffmpeg.read(std::as_writable_bytes(std::span(frame.values)));
}

/// A command of ffmpeg's that reads the video, with these further words.
std::vector<std::string> command(const char* program, const std::string& name, std::vector<std::string> words) {
  // A playlist under a video's name could make it open other files, or the network.
  words.insert(words.begin(), {program, "-loglevel", "error", "-protocol_whitelist", "file", "-format_whitelist",
                               "mov,matroska,avi,mpegts,mpeg,asf", "-i", "file:" + name});
  return words;
}

/// Whether it has BT.2100's transfer function PQ or HLG, as phones record by default.
bool is_hdr(const std::string& name) {
  os::Program probe(
      command("ffprobe", name, {"-select_streams", "V:0", "-show_entries", "stream=color_transfer", "-of", "csv=p=0"}));
  const std::string transfer = probe.read_line().value_or("");
  return transfer.starts_with("smpte2084") || transfer.starts_with("arib-std-b67");
}

}  // namespace

std::vector<VideoFrame> read_video(const std::filesystem::path& path, const Monitor& monitor, Warnings& warnings) {
  const std::string name = path.string();
  if (read_file(path, 1).empty()) throw Error(name + ": the file is empty");
  // BT.2408's reference white of 203 nits becomes 1, and from 0.7 on the highlights roll off. The chroma gets the full
  // size, or zscale would need even sides.
  constexpr const char* to_srgb =
      ",format=yuv444p10,zscale=t=linear:npl=203,format=gbrpf32le,zscale=p=bt709,"
      "tonemap=mobius:param=0.7:desat=0:peak=5,zscale=t=iec61966-2-1,format=gbrp";

  const std::string filters = fmt::format("yadif=deint=interlaced,fps={0},scale='{1}*iw*sar':'{1}*ih'{2}",
                                          frames_per_second, "min(1,1920/max(iw*sar,ih))", is_hdr(name) ? to_srgb : "");
  os::Program ffmpeg(command(
      "ffmpeg", name,
      {"-nostdin", "-map", "0:V:0", "-vf", filters, "-pix_fmt", "rgb24", "-c:v", "ppm", "-f", "image2pipe", "-"}));
  if (!ffmpeg.has_started())
    throw Error(name + ": reading a video needs the ffmpeg program; install the package ffmpeg");
  FrameChoice choice;
  for (Image8 frame; read_frame(ffmpeg, name, frame); frame = choice.offer(std::move(frame))) {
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
