// JSON as people type it, with errors that name the file and the key.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>

#include "io/json.h"
#include "penumbra/error.h"

namespace penumbra::internal {

/// A value in a parsed file. Each accessor throws an Error if the value is of another kind.
class JsonField {
 public:
  /// Parses decoded text. Comments (//, /* */ and #) and trailing commas are allowed; a repeated key is not. Python's
  /// NaN and Infinity are read as strings.
  static JsonField parse(std::string_view text, const std::string& file_name);

  [[nodiscard]] const Json& json() const { return *json_; }
  [[nodiscard]] bool is(Json::Kind kind) const { return json_->kind() == kind; }
  /// Such as "scene.json: views[2].K".
  [[nodiscard]] std::string where() const;
  [[noreturn]] void fail(const std::string& cause) const;

  /// An object's member. One that is null counts as absent.
  [[nodiscard]] std::optional<JsonField> find(std::string_view key) const;
  [[nodiscard]] bool has(std::string_view key) const { return find(key).has_value(); }
  [[nodiscard]] JsonField at(std::string_view key) const;
  /// The items of a list.
  [[nodiscard]] std::vector<JsonField> items() const;
  /// The values of an object's members, in the order of `json().keys()`.
  [[nodiscard]] std::vector<JsonField> members() const;

  /// Finite. It may be in quotes.
  [[nodiscard]] double number() const;
  [[nodiscard]] double positive_number() const;
  [[nodiscard]] int integer(int least, int most) const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] const std::string& string() const;
  /// A list of numbers, or a list of equally long lists of them, joined.
  [[nodiscard]] std::vector<double> numbers() const;
  /// A matrix by rows, as a list of rows or one flat list.
  [[nodiscard]] std::vector<double> matrix(size_t rows, size_t columns) const;
  [[nodiscard]] Vec3d vector3() const;
  [[nodiscard]] Mat3d matrix3() const;

  /// A warning for each key of this object that is not among `known`, with the nearest that is. A key in `reported`
  /// is passed over, and a new one is added to it.
  void warn_of_unknown_keys(std::span<const std::string_view> known, std::vector<std::string>& reported,
                            Warnings& warnings) const;

 private:
  struct Document;
  JsonField(std::shared_ptr<const Document> document, const Json* json, std::string path);
  [[nodiscard]] JsonField member(const Json* value, std::string_view key) const;
  void expect(Json::Kind kind, const char* description) const;

  std::shared_ptr<const Document> document_;
  const Json* json_;
  std::string path_;
};

/// An object and the defaults that stand beside its list.
struct JsonSettings {
  JsonField own;
  JsonField defaults;

  [[nodiscard]] std::optional<JsonField> find(std::string_view key) const {
    return own.has(key) ? own.find(key) : defaults.find(key);
  }
  [[nodiscard]] JsonField at(std::string_view key) const {
    return defaults.has(key) && !own.has(key) ? defaults.at(key) : own.at(key);
  }
  [[nodiscard]] double number_or(std::string_view key, double otherwise) const {
    const std::optional<JsonField> field = find(key);
    return field ? field->number() : otherwise;
  }
};

}  // namespace penumbra::internal
