#include "journal/records.h"

#include <xxhash.h>

#include <algorithm>
#include <chrono>
#include <nlohmann/json.hpp>

#include "core/coverage.h"
#include "core/errors.h"
#include "text/scalars.h"

namespace widescan::journal {
namespace {

/// Changes only when a field goes or changes its meaning. Each version has a fixture in the tests.
constexpr int kVersion = 1;

/// As it will be read back from a file, where bytes that are not UTF-8 have been replaced.
std::string as_stored(const std::string& text) { return Json::parse(to_text(text)); }

uint64_t count_from(const Json& json, uint64_t most) {
  if (json.is_number_unsigned() && json.get<uint64_t>() <= most) return json.get<uint64_t>();
  throw failure("{:.40} is not a number from 0 to {}", to_text(json), most);
}

int64_t amount_from(const Json& json) {
  constexpr uint64_t kMost = uint64_t{1} << 50;  // Far above any file, and safe to add up.
  return static_cast<int64_t>(count_from(json, kMost));
}

}  // namespace

std::optional<std::string> Job::change_since(const Job& earlier) const {
  constexpr size_t kMostShown = 200;
  for (const Fact& fact : facts) {
    const auto then = std::ranges::find(earlier.facts, fact.name, &Fact::name);
    if (then == earlier.facts.end()) return "it is another kind of job";
    const std::string now = as_stored(fact.value);
    if (now == as_stored(then->value)) continue;
    if (std::max(now.size(), then->value.size()) > kMostShown) return fact.name + " has changed";
    return fmt::format("{} has changed from '{}' to '{}'", fact.name, then->value, now);
  }
  return std::nullopt;
}

void to_json(Json& json, const Job& job) {
  json = {{"version", kVersion},    {"id", job.id},
          {"started", job.started}, {"source", job.source},
          {"request", job.request}, {"shards", job.shards ? Json(*job.shards) : Json()},
          {"run_id", job.run_id},   {"snapshot", job.snapshot ? Json(*job.snapshot) : Json()},
          {"pins", job.pins},       {"facts", Json::object()}};
  for (const Fact& fact : job.facts) json["facts"][fact.name] = fact.value;
}

void from_json(const Json& json, Job& job) {
  check_version(json, kVersion);
  job = {.id = json.at("id"),
         .started = json.at("started"),
         .source = json.at("source"),
         .request = json.at("request"),
         .run_id = json.at("run_id")};
  if (job.id.size() != digest("").size() ||
      job.id.find_first_not_of("0123456789abcdef") != std::string::npos) {
    throw failure("'{:.40}' is not a job's id", job.id);
  }
  if (const Json& shards = json.at("shards"); !shards.is_null()) {
    job.shards = static_cast<int>(count_from(shards, Shard::kMost));
  }
  if (const Json& snapshot = json.at("snapshot"); !snapshot.is_null()) {
    job.snapshot = static_cast<int64_t>(count_from(snapshot, INT64_MAX));
  }
  job.pins = json.value("pins", Plan::Pins());
  for (const auto& [key, value] : job.pins) {
    // Whoever can write a ledger must not get to choose a server, say.
    if (!key.starts_with("scan.")) throw failure("the option '{:.40}' pins nothing", key);
  }
  for (const auto& [name, value] : json.at("facts").items()) job.facts.push_back({name, value});
}

void to_json(Json& json, const Part& part) {
  json = {
      {"name", part.name}, {"rows", part.rows}, {"bytes", part.bytes}, {"xxh3_64", part.checksum}};
  if (!part.handle.empty()) json["handle"] = part.handle;
}

void from_json(const Json& json, Part& part) {
  part = {json.at("name"), amount_from(json.at("rows")), amount_from(json.at("bytes")),
          json.at("xxh3_64"), json.value("handle", "")};
  if (!part.name.starts_with("part-") || part.name.find('/') != std::string::npos) {
    throw failure("'{:.80}' is not the name of a part", part.name);
  }
}

void to_json(Json& json, const Step& step) {
  json = {{"after", step.after},         {"rows", step.rows},   {"first_read", step.first_read},
          {"last_read", step.last_read}, {"parts", step.parts}, {"done", Json::array()}};
  for (const Interval offsets : step.done) json["done"].push_back({offsets.begin, offsets.end});
}

void from_json(const Json& json, Step& step) {
  step = {.after = json.at("after"),
          .rows = amount_from(json.at("rows")),
          .parts = json.at("parts").get<std::vector<Part>>(),
          .first_read = json.at("first_read"),
          .last_read = json.at("last_read")};
  for (const Json& offsets : json.at("done")) {
    const uint64_t end = count_from(offsets.at(1), UINT64_MAX);
    step.done.push_back({count_from(offsets.at(0), end), end});
  }
}

void check_version(const Json& json, int newest) {
  const uint64_t version = count_from(json.at("version"), UINT64_MAX);
  if (std::cmp_less_equal(version, newest)) return;
  throw Error(Fault::kFailed,
              fmt::format("its format has version {}, and this widescan reads up to version {}",
                          version, newest),
              "use the release of widescan that wrote it, or a later one");
}

void check_depth(int depth) {
  constexpr int kMostDepth = 32;
  if (depth > kMostDepth) throw failure("it is nested more than {} deep", kMostDepth);
}

std::string checksum_text(uint64_t checksum) { return fmt::format("{:016x}", checksum); }

std::string digest(std::string_view bytes) {
  return checksum_text(XXH3_64bits(bytes.data(), bytes.size()));
}

std::string time_now() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  std::string iso;
  text::append_timestamp(iso, std::chrono::floor<std::chrono::milliseconds>(now).count(), 3);
  return iso + 'Z';
}

}  // namespace widescan::journal
