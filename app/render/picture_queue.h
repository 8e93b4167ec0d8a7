#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "render/picture/renderer.h"

namespace penumbra::internal {

/// Hands pictures to threads that encode and write them while the device draws the next. It holds about half a GiB at
/// most, or one picture if that is larger, and reuses their memory.
class PictureQueue {
 public:
  using Write = std::function<void(size_t view, const Shot&)>;

  PictureQueue(int threads, Write write);
  PictureQueue(const PictureQueue&) = delete;
  PictureQueue& operator=(const PictureQueue&) = delete;
  /// Lets the writes that have begun end, and drops the rest.
  ~PictureQueue();

  /// Takes the picture, and leaves a used one in its place. Waits while the queue is full. Throws what a write threw.
  void push(size_t view, Shot& picture);
  /// Waits until everything is written. Throws what a write threw.
  void finish();

 private:
  struct Job {
    size_t view = 0;
    Shot picture;
  };

  void work();

  Write write_;
  std::mutex mutex_;
  std::condition_variable work_to_do_, work_done_;
  std::deque<Job> waiting_;
  std::vector<Shot> spare_;
  /// Of the pictures that are waiting or being written.
  size_t pending_ = 0;
  size_t pending_bytes_ = 0;
  std::exception_ptr failure_;
  bool closing_ = false;
  size_t most_workers_;
  std::vector<std::thread> workers_;
};

}  // namespace penumbra::internal
