// JSON values, for reports and scene files. io/json_reader.h parses them.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "compute/math/vec.h"

namespace penumbra::internal {

/// A JSON value. Members keep their order.
///
///     Json report = Json::object().set("iou", 0.99).set("views", Json::list().push(Json::object().set("id", 0)));
///     std::cout << report.text();
class Json {
 public:
  enum class Kind { null, boolean, number, string, list, object };

  Json() = default;
  Json(bool value) : kind_(Kind::boolean), number_(value ? 1 : 0) {}
  /// A float keeps its own shortest digits: 0.1F is written as 0.1.
  Json(float value);
  template <class T>
    requires std::is_arithmetic_v<T>
  Json(T value) : kind_(Kind::number), number_(static_cast<double>(value)) {}
  Json(std::string value) : kind_(Kind::string), string_(std::move(value)) {}
  Json(const char* value) : Json(std::string(value)) {}
  template <Vector V>
  Json(const V& vector) : kind_(Kind::list) {
    for (int k = 0; k < V::size; ++k) push(vector[k]);
  }
  /// A list of rows.
  Json(const Mat3d& matrix);
  template <class T>
  Json(const std::vector<T>& values) : kind_(Kind::list) {
    for (const T& value : values) push(value);
  }

  Json(const Json&);
  Json(Json&&) noexcept;
  Json& operator=(const Json&);
  Json& operator=(Json&&) noexcept;
  ~Json();

  static Json object();
  static Json list();

  /// Adds a member to an object. The key must be new.
  Json& set(std::string key, Json value);
  /// Adds an item to a list.
  Json& push(Json value);

  /// The value as UTF-8, with a final newline. Numbers read back to the same double, and one that is not finite is
  /// null. Strings are escaped, and bytes that are not UTF-8 become U+FFFD. An outer object, and a list of objects
  /// in it, have one entry a line.
  [[nodiscard]] std::string text() const;

  [[nodiscard]] Kind kind() const { return kind_; }
  /// Of a number, or 0 or 1 for a boolean.
  [[nodiscard]] double number() const { return number_; }
  [[nodiscard]] const std::string& string() const { return string_; }
  /// The items of a list, or the values of an object's members.
  [[nodiscard]] const std::vector<Json>& items() const { return items_; }
  [[nodiscard]] const std::vector<std::string>& keys() const { return keys_; }
  /// An object's member, or null.
  [[nodiscard]] const Json* find(std::string_view key) const;

 private:
  void append_to(std::string& text, int depth, bool may_break) const;

  Kind kind_ = Kind::null;
  double number_ = 0;
  std::string string_;
  std::vector<Json> items_;
  std::vector<std::string> keys_;
};

}  // namespace penumbra::internal
