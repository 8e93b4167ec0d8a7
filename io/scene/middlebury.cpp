// Middlebury's *_par.txt: the number of views, then a line for each with its image, K, R and t.
#include "io/scene/scene_formats.h"
#include "io/text.h"

namespace penumbra::internal {
namespace {

constexpr size_t numbers_per_view = 9 + 9 + 3;

std::vector<std::string_view> words_of(std::string_view line) {
  std::vector<std::string_view> words;
  for (std::string_view word = take_word(line); !word.empty(); word = take_word(line)) words.push_back(word);
  return words;
}

DraftView read_view(const LineReader& lines, const std::filesystem::path& path) {
  const std::vector<std::string_view> words = words_of(lines.rest());
  if (words.size() <= numbers_per_view) lines.fail("a view is an image's name and the 21 numbers of K, R and t");
  // Counted from the end, since the name may have spaces.
  auto word = words.end() - numbers_per_view;
  DraftView draft{.name = std::string(trimmed({words[0].begin(), word->begin()})),
                  .where = path.string() + ":" + std::to_string(lines.line_number())};
  const auto number = [&] {
    const std::optional<double> value = parse_number(*word);
    if (!value) lines.fail(why_not_a_number(*word));
    ++word;
    return *value;
  };
  const auto vector = [&] { return Vec3d{number(), number(), number()}; };
  draft.view.camera.intrinsics = checked_intrinsics({{vector(), vector(), vector()}}, draft.where);
  draft.view.camera.rotation = checked_rotation({{vector(), vector(), vector()}}, draft.where + ": R");
  draft.view.camera.translation = vector();
  draft.view.image = resolve_file(path.parent_path(), draft.name);
  return draft;
}

}  // namespace

bool is_middlebury(std::string_view start) {
  LineReader lines(start, "");
  if (!lines.next_filled_line() || !parse_integer(lines.rest()) || !lines.next_filled_line()) return false;
  const std::vector<std::string_view> words = words_of(lines.rest());
  // A cloud's line may follow a count too, but it is all numbers.
  return words.size() > numbers_per_view / 2 && !parse_number(words[0]);
}

DraftScene read_middlebury(std::string_view text, const std::filesystem::path& path) {
  LineReader lines(text, path.string());
  lines.next_filled_line();
  const int64_t count = lines.integer();
  check_view_count(count, path.string());
  DraftScene scene{.project = path.has_parent_path() ? path.parent_path() : "."};
  while (lines.next_filled_line()) scene.views.push_back(read_view(lines, path));
  if (std::ssize(scene.views) != count) {
    throw Error(path.string() + ": the first line says " + std::to_string(count) + " views, but " +
                std::to_string(scene.views.size()) + " follow");
  }
  return scene;
}

}  // namespace penumbra::internal
