#include "harness/model/json_field.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "base/errors.h"
#include "base/text.h"

namespace tilefuzz {

void JsonField::write(const Json& json) const { *written_ = json; }

void JsonField::reject(std::string_view wanted) const {
  constexpr size_t kMostShown = 60;
  std::string value = json_->dump(-1, ' ', true, Json::error_handler_t::replace);
  if (value.size() > kMostShown) value = value.substr(0, kMostShown) + "...";
  const std::string subject = path_.empty() ? "it" : fmt::format("its '{}'", path_);
  throw BadInput(fmt::format("{} is {}, and should be {}", subject, value, wanted));
}

bool JsonField::has(const std::string& key) const {
  if (!json_->is_object()) reject("an object");
  return json_->contains(key) && !json_->at(key).is_null();
}

JsonField JsonField::member(const std::string& key) const {
  if (!is_reading()) return writing((*written_)[key]);
  if (!json_->is_object()) reject("an object");
  std::string path = path_.empty() ? key : path_ + "." + key;
  if (!json_->contains(key)) throw BadInput(fmt::format("it lacks the key '{}'", path));
  return reading(json_->at(key), std::move(path));
}

std::vector<std::string> JsonField::open_object() const {
  if (!is_reading()) write(Json::object());
  if (!json_->is_object()) reject("an object");
  std::vector<std::string> keys;
  for (const auto& each : json_->items()) keys.push_back(each.key());
  return keys;
}

size_t JsonField::open_list(size_t length) const {
  if (!is_reading()) *written_ = Json::array_t(length);
  if (!json_->is_array()) reject("a list");
  return json_->size();
}

JsonField JsonField::item(size_t index) const {
  if (!is_reading()) return writing(written_->at(index));
  return reading(json_->at(index), fmt::format("{}[{}]", path_, index));
}

void JsonField::text_or_null(const std::string& key, std::string& text) const {
  if (!is_reading() && text.empty()) member(key).write(nullptr);
  optional(key, text, !text.empty());
}

size_t JsonField::transfer_word(std::span<const std::string_view> names, size_t index) const {
  std::string name(names[index]);
  transfer(*this, name);
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) reject(join_words({names.begin(), names.end()}, "or"));
  return found - names.begin();
}

void transfer(const JsonField& field, bool& flag) {
  if (!field.is_reading()) field.write(flag);
  if (!field.json().is_boolean()) field.reject("true or false");
  flag = field.json().get<bool>();
}

void transfer(const JsonField& field, int64_t& number) {
  if (!field.is_reading()) field.write(number);
  if (!field.json().is_number_integer()) field.reject("a whole number");
  number = field.json().get<int64_t>();
}

void transfer(const JsonField& field, std::string& text) {
  if (!field.is_reading()) field.write(text);
  if (!field.json().is_string()) field.reject("text");
  text = field.json().get<std::string>();
}

void transfer(const JsonField& field, double& seconds) {
  if (!field.is_reading()) field.write(std::round(seconds * 100) / 100);
  if (!field.json().is_number()) field.reject("a number");
  seconds = field.json().get<double>();
}

void require_format(const Json& file, int ours) {
  const JsonField root = JsonField::reading(file);
  if (!root.has("format")) return;
  const Json& format = root.member("format").json();
  if (format != ours && format != std::to_string(ours))
    throw BadInput(fmt::format("it has format {}, and this tilefuzz reads only format {}", format.dump(), ours));
}

std::string plain(const Json& value) { return value.is_string() ? value.get<std::string>() : value.dump(); }

}  // namespace tilefuzz
