#include "io/json_reader.h"

#include <numeric>

#include "io/json_parser.h"
#include "io/text.h"

namespace penumbra::internal {
namespace {

/// Levenshtein's distance.
size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < to.size(); ++j) {
      const size_t replaced = diagonal + (letter == to[j] ? 0 : 1);
      diagonal = row[j + 1];
      row[j + 1] = std::min({replaced, row[j] + 1, diagonal + 1});
    }
  }
  return row.back();
}

std::string_view nearest_key(const std::string& key, std::span<const std::string_view> known) {
  return *std::ranges::min_element(known, {}, [&](std::string_view candidate) {
    // Over the longer length, or one-letter keys would be nearest to everything short.
    return static_cast<double>(edit_distance(lower_case(key), lower_case(candidate))) /
           static_cast<double>(std::max(key.size(), candidate.size()));
  });
}

std::string describe(const Json& json) {
  switch (json.kind()) {
    case Json::Kind::list:
      return "a list";
    case Json::Kind::object:
      return "an object";
    case Json::Kind::string:
      return in_quotes(json.string());
    default:
      return std::string(trimmed(json.text()));
  }
}

}  // namespace

struct JsonField::Document {
  std::string file_name;
  Json root;
};

JsonField::JsonField(std::shared_ptr<const Document> document, const Json* json, std::string path)
    : document_(std::move(document)), json_(json), path_(std::move(path)) {}

JsonField JsonField::parse(std::string_view text, const std::string& file_name) {
  const auto document = std::make_shared<const Document>(Document{file_name, parse_json(text, file_name)});
  return {document, &document->root, ""};
}

std::string JsonField::where() const { return document_->file_name + (path_.empty() ? "" : ": " + path_); }

void JsonField::fail(const std::string& cause) const { throw Error(where() + ": " + cause); }

void JsonField::expect(Json::Kind kind, const char* description) const {
  if (!is(kind)) fail(std::string("must be ") + description + ", not " + describe(*json_));
}

JsonField JsonField::member(const Json* value, std::string_view key) const {
  const bool is_plain = std::ranges::all_of(key, [](char letter) { return letter > ' '; });
  return {document_, value, path_ + (path_.empty() ? "" : ".") + (is_plain ? std::string(key) : in_quotes(key))};
}

std::optional<JsonField> JsonField::find(std::string_view key) const {
  expect(Json::Kind::object, "an object");
  const Json* value = json_->find(key);
  if (value == nullptr || value->kind() == Json::Kind::null) return std::nullopt;
  return member(value, key);
}

JsonField JsonField::at(std::string_view key) const {
  if (std::optional<JsonField> field = find(key)) return std::move(*field);
  fail(in_quotes(key) + " is missing");
}

std::vector<JsonField> JsonField::items() const {
  expect(Json::Kind::list, "a list");
  std::vector<JsonField> fields;
  fields.reserve(json_->items().size());
  for (const Json& item : json_->items()) {
    fields.push_back({document_, &item, path_ + "[" + std::to_string(fields.size()) + "]"});
  }
  return fields;
}

std::vector<JsonField> JsonField::members() const {
  expect(Json::Kind::object, "an object");
  std::vector<JsonField> fields;
  fields.reserve(json_->items().size());
  for (const Json& item : json_->items()) fields.push_back(member(&item, json_->keys()[fields.size()]));
  return fields;
}

double JsonField::number() const {
  if (is(Json::Kind::string)) {
    const std::string_view word = trimmed(json_->string());
    if (const std::optional<double> value = parse_number(word)) return *value;
    fail(why_not_a_number(word));
  }
  expect(Json::Kind::number, "a number");
  return json_->number();
}

double JsonField::positive_number() const {
  const double value = number();
  if (value <= 0) fail("must be positive, not " + describe(*json_));
  return value;
}

int JsonField::integer(int least, int most) const {
  const double value = number();
  if (value != std::rint(value) || value < least || value > most) {
    fail("must be a whole number from " + std::to_string(least) + " to " + std::to_string(most) + ", not " +
         describe(*json_));
  }
  return static_cast<int>(value);
}

bool JsonField::boolean() const {
  const bool is_bit = is(Json::Kind::number) && (json_->number() == 0 || json_->number() == 1);
  if (!is_bit) expect(Json::Kind::boolean, "true or false");
  return json_->number() != 0;
}

const std::string& JsonField::string() const {
  expect(Json::Kind::string, "a string");
  if (std::ranges::any_of(json_->string(), [](unsigned char letter) { return letter < ' '; })) {
    fail("holds a control character; double each backslash, or write paths with /");
  }
  return json_->string();
}

std::vector<double> JsonField::numbers() const {
  std::vector<double> values;
  const std::vector<JsonField> rows = items();
  for (const JsonField& row : rows) {
    if (!rows[0].is(Json::Kind::list)) {
      values.push_back(row.number());
      continue;
    }
    for (const JsonField& item : row.items()) values.push_back(item.number());
    if (row.json_->items().size() != rows[0].json_->items().size()) {
      fail("its rows differ in length; is a number missing, or written with a decimal comma?");
    }
  }
  return values;
}

std::vector<double> JsonField::matrix(size_t rows, size_t columns) const {
  std::vector<double> values = numbers();
  const size_t outer = json_->items().size();
  if (values.size() != rows * columns || (outer != rows && outer != values.size())) {
    fail("must be " + (rows == 1 ? "" : std::to_string(rows) + " rows of ") + std::to_string(columns) +
         " numbers, but has " + std::to_string(values.size()) +
         (outer > 1 && outer != values.size() ? " in " + std::to_string(outer) + " rows" : "") +
         (values.size() > rows * columns && outer <= values.size() && (outer == rows || rows == 1)
              ? "; is one written with a decimal comma?"
              : ""));
  }
  return values;
}

Vec3d JsonField::vector3() const {
  const std::vector<double> values = matrix(1, 3);
  return {values[0], values[1], values[2]};
}

Mat3d JsonField::matrix3() const {
  const std::vector<double> m = matrix(3, 3);
  return {{{m[0], m[1], m[2]}, {m[3], m[4], m[5]}, {m[6], m[7], m[8]}}};
}

void JsonField::warn_of_unknown_keys(std::span<const std::string_view> known, std::vector<std::string>& reported,
                                     Warnings& warnings) const {
  // Past this many, the file is of another kind and more would not help.
  constexpr size_t most_reported = 20;
  expect(Json::Kind::object, "an object");
  for (const std::string& key : json_->keys()) {
    if (reported.size() == most_reported) return;
    if (std::ranges::count(known, key) > 0 || std::ranges::count(reported, key) > 0) continue;
    reported.push_back(key);
    warnings.push_back({where() + ": unknown key " + in_quotes(key) + " is ignored; did you mean " +
                        in_quotes(nearest_key(key, known)) + "?"});
  }
}

}  // namespace penumbra::internal
