// One function describes a type's stored form, and both reads and writes it, so that the two cannot drift apart:
//
//   void transfer(const JsonField& field, Shard& shard) {
//     field.required("index", shard.index);
//     field.required("count", shard.count);
//   }
//
// nlohmann's macros do the same for messages between processes. People edit stored files, so these errors name the key.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/json_file.h"

namespace tilefuzz {

// A place in a JSON document. In reading, its functions throw BadInput, with a message that begins "it".
class JsonField {
 public:
  // `path` is how messages name it, such as "findings[2]". The whole document has none.
  static JsonField reading(const Json& json, std::string path = {}) { return {&json, nullptr, std::move(path)}; }
  static JsonField writing(Json& json) { return {&json, &json, {}}; }

  [[nodiscard]] bool is_reading() const { return written_ == nullptr; }
  [[nodiscard]] const Json& json() const { return *json_; }
  void write(const Json& json) const;
  // Says that its value should be `wanted`, such as "a whole number".
  [[noreturn]] void reject(std::string_view wanted) const;

  // Of an object. A key whose value is null counts as left out.
  [[nodiscard]] bool has(const std::string& key) const;
  [[nodiscard]] JsonField member(const std::string& key) const;
  // In writing, this makes it an empty object.
  [[nodiscard]] std::vector<std::string> open_object() const;

  // Of a list. Gives its length, which in writing is `length`.
  [[nodiscard]] size_t open_list(size_t length) const;
  [[nodiscard]] JsonField item(size_t index) const;

  template <class T>
  void required(const std::string& key, T& value) const {
    transfer(member(key), value);
  }
  // Where a file leaves it out, `value` stays as it is.
  template <class T>
  void optional(const std::string& key, T& value, bool is_written = true) const {
    if (is_reading() ? has(key) : is_written) required(key, value);
  }
  // Empty text is written as null.
  void text_or_null(const std::string& key, std::string& text) const;

  // An enum, as one of its names.
  template <class Enum>
  void word(std::span<const std::string_view> names, Enum& value) const {
    value = static_cast<Enum>(transfer_word(names, static_cast<size_t>(value)));
  }

 private:
  JsonField(const Json* json, Json* written, std::string path)
      : json_(json), written_(written), path_(std::move(path)) {}

  [[nodiscard]] size_t transfer_word(std::span<const std::string_view> names, size_t index) const;

  const Json* json_;
  Json* written_;
  std::string path_;
};

void transfer(const JsonField& field, bool& flag);
void transfer(const JsonField& field, int64_t& number);
void transfer(const JsonField& field, std::string& text);
// Times and percentages are the only real numbers that results hold. They are written in hundredths.
void transfer(const JsonField& field, double& seconds);

// Nothing is written as null.
template <class T>
void transfer(const JsonField& field, std::optional<T>& value) {
  if (field.is_reading()) value = T{};
  if (value) transfer(field, *value);
}

template <class T>
void transfer(const JsonField& field, std::vector<T>& items) {
  items.resize(field.open_list(items.size()));
  for (size_t i = 0; i < items.size(); ++i) transfer(field.item(i), items[i]);
}

// An object whose keys are data.
template <class T>
void transfer(const JsonField& field, std::vector<std::pair<std::string, T>>& members) {
  for (const std::string& key : field.open_object()) members.emplace_back(key, T{});
  for (auto& [key, value] : members) field.required(key, value);
}

// Throws BadInput where a file says that it has another format than ours.
void require_format(const Json& file, int ours);

// Text with no quotes, or anything else as JSON.
std::string plain(const Json& value);

}  // namespace tilefuzz
