// A video's frames, through the ffmpeg program.
#pragma once

#include <filesystem>

#include "compute/runtime/monitor.h"
#include "io/photos/frame_choice.h"
#include "penumbra/error.h"

namespace penumbra::internal {

/// Frames are looked at, and numbered, at this rate.
constexpr int frames_per_second = 12;

/// Those that FrameChoice keeps, upright, in sRGB, and at most 1920 pixels a side.
std::vector<VideoFrame> read_video(const std::filesystem::path& path, const Monitor& monitor, Warnings& warnings);

}  // namespace penumbra::internal
