#include "app/render/write_queue.h"

namespace penumbra::internal {
namespace {

/// Room for 28 pictures of 1920 x 1080 with the default outputs. Encoding takes about as much again.
constexpr size_t max_pending_bytes = size_t{1} << 29;

size_t bytes_of(const Picture& picture) {
  const auto sum = [](const auto&... images) { return ((images.values.size() * sizeof(images.values[0])) + ...); };
  return sum(picture.color, picture.mask, picture.depth, picture.normal, picture.face, picture.object, picture.uv,
             picture.albedo, picture.camera_normal, picture.linear);
}

}  // namespace

void WriteQueue::push(size_t view, Picture& picture) {
  Picture spare = pending_.size() == threads_ ? pop() : Picture();
  pending_bytes_ += bytes_of(picture);
  pending_.push_back(std::async(std::launch::async, [this, view, taken = std::move(picture)]() mutable {
    write_(view, taken);
    return std::move(taken);
  }));
  while (pending_bytes_ > max_pending_bytes) spare = pop();
  picture = std::move(spare);
}

void WriteQueue::finish() {
  while (!pending_.empty()) pop();
}

Picture WriteQueue::pop() {
  Picture picture = pending_.front().get();
  pending_.pop_front();
  pending_bytes_ -= bytes_of(picture);
  return picture;
}

}  // namespace penumbra::internal
