#include "core/options.h"

#include "core/errors.h"
#include "core/files.h"
#include "core/strings.h"
#include "core/units.h"

namespace widescan {

Options Options::over(const Values& fallback) const {
  Options layered = *this;
  layered.fallback_.insert(fallback.begin(), fallback.end());
  return layered;
}

std::optional<std::string> Options::text(const std::string& key) const {
  asked_->insert(key);
  for (const Values* values : {&given_, &fallback_}) {
    if (const auto found = values->find(key); found != values->end()) return found->second;
  }
  return std::nullopt;
}

std::optional<std::string> Options::text(const std::string& key,
                                         const std::string& variable) const {
  constexpr int64_t kLongestSecret = 65536;
  std::optional<std::string> value = text(key);
  if (is_given(key)) return value;
  if (auto set = environment(variable.c_str())) return set;
  const std::optional<std::string> path = environment((variable + "_FILE").c_str());
  if (!path) return value;
  const std::string content = read_small_file(*path, kLongestSecret);
  return content.substr(0, content.find_last_not_of("\r\n") + 1);
}

std::optional<bool> Options::boolean(const std::string& key) const {
  const std::optional<std::string> value = text(key);
  return value ? std::optional(parse_boolean(key, *value)) : std::nullopt;
}

std::optional<int64_t> Options::integer(const std::string& key, int64_t least, int64_t most) const {
  const std::optional<std::string> value = text(key);
  return value ? std::optional(parse_integer(key, *value, least, most)) : std::nullopt;
}

std::optional<std::chrono::milliseconds> Options::milliseconds(const std::string& key) const {
  const std::optional<std::string> value = text(key);
  if (!value) return std::nullopt;
  return parse_duration(key, parse_number<int64_t>(trim(*value)) ? *value + "ms" : *value);
}

std::vector<std::string> Options::keys_under(std::string_view prefix) const {
  std::set<std::string> keys;
  for (const Values* values : {&given_, &fallback_}) {
    for (const auto& [key, value] : *values) {
      if (key.starts_with(prefix)) keys.insert(key);
    }
  }
  return {keys.begin(), keys.end()};
}

void Options::refuse_unused() const {
  for (const auto& [key, value] : given_) {
    if (asked_->contains(key)) continue;
    const Error unknown = unknown_name_error("option", key, {asked_->begin(), asked_->end()});
    throw Error(Fault::kUsage, fmt::format("this job reads no option named '{}'", key),
                asked_->empty() ? "leave it out" : unknown.hint());
  }
}

}  // namespace widescan
