// Another program, whose output is read as it comes. A port replaces program.cpp.
#pragma once

#include <cstdio>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace penumbra::internal::os {

class Program {
 public:
  /// Seeks the first word on the PATH. No shell reads the words.
  explicit Program(std::vector<std::string> words);
  Program(const Program&) = delete;
  Program& operator=(const Program&) = delete;
  /// Ends it if it still runs.
  ~Program();

  [[nodiscard]] bool has_started() const { return process_ != 0; }
  /// Fills `bytes` from its standard output, through any signals. False if that ends first.
  bool read(std::span<std::byte> bytes);
  /// The next line of that, without its end; unset if there is no whole one.
  std::optional<std::string> read_line();
  /// Waits for its end, and says whether it succeeded. `complaint` gets its first line on standard error.
  bool finish(std::string& complaint);

 private:
  using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;
  File output_{nullptr, std::fclose}, errors_{std::tmpfile(), std::fclose};
  int process_ = 0;
};

}  // namespace penumbra::internal::os
