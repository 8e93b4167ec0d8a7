#include "app/render/picture_queue.h"
#include "compute/math/vec.h"

namespace penumbra::internal {
namespace {

/// Room for 28 pictures of 1920 x 1080 with the default outputs. Encoding takes about as much again.
constexpr size_t most_pending_bytes = size_t{1} << 29;

size_t bytes_of(const Shot& picture) {
  const auto sum = [](const auto&... images) { return ((images.values.size() * sizeof(images.values[0])) + ...); };
  return sum(picture.color, picture.mask, picture.depth, picture.normal, picture.face, picture.object, picture.uv,
             picture.albedo, picture.camera_normal);
}

}  // namespace

PictureQueue::PictureQueue(int threads, Write write) : write_(std::move(write)), most_workers_(threads) {}

PictureQueue::~PictureQueue() {
  {
    const std::scoped_lock lock(mutex_);
    closing_ = true;
  }
  work_to_do_.notify_all();
  for (std::thread& worker : workers_) worker.join();
}

void PictureQueue::push(size_t view, Shot& picture) {
  std::unique_lock lock(mutex_);
  ++pending_;
  pending_bytes_ += bytes_of(picture);
  waiting_.push_back({view, std::exchange(picture, {})});
  if (workers_.size() < min(pending_, most_workers_)) workers_.emplace_back([this] { work(); });
  work_to_do_.notify_one();
  // One picture more than there are workers is enough to keep them all busy.
  work_done_.wait(lock,
                  [&] { return failure_ || (pending_ <= most_workers_ && pending_bytes_ <= most_pending_bytes); });
  if (failure_) std::rethrow_exception(failure_);
  if (spare_.empty()) return;
  picture = std::move(spare_.back());
  spare_.pop_back();
}

void PictureQueue::finish() {
  std::unique_lock lock(mutex_);
  work_done_.wait(lock, [&] { return failure_ || pending_ == 0; });
  if (failure_) std::rethrow_exception(failure_);
}

void PictureQueue::work() {
  std::unique_lock lock(mutex_);
  while (true) {
    work_to_do_.wait(lock, [&] { return closing_ || !waiting_.empty(); });
    if (closing_) return;
    Job job = std::move(waiting_.front());
    waiting_.pop_front();
    try {
      lock.unlock();
      write_(job.view, job.picture);
      lock.lock();
      --pending_;
      pending_bytes_ -= bytes_of(job.picture);
      spare_.push_back(std::move(job.picture));
    } catch (...) {
      if (!lock.owns_lock()) lock.lock();
      if (!failure_) failure_ = std::current_exception();
    }
    work_done_.notify_one();
  }
}

}  // namespace penumbra::internal
