#include "verify/index_reader.h"

#include <simdjson.h>

#include <algorithm>

#include "core/backoff.h"
#include "core/errors.h"
#include "core/units.h"
#include "text/scalars.h"

namespace widescan::verify {
namespace {

namespace json = simdjson::ondemand;

/// A growing reply, its index and its strings.
constexpr int64_t kMemoryInReplies = 6;
constexpr size_t kUsualDocumentBytes = 512;
/// The servers' default index.max_result_window.
constexpr size_t kMostInAPage = 10'000;

/// A hit of a search, or a document of a multi-get.
StoredDocument parse_document(json::object hit) {
  StoredDocument document;
  bool found = true;
  for (json::field member : hit) {
    const std::string_view name = member.escaped_key();
    if (name == "_id") document.id = member.value().get_string(/*allow_replacement=*/true);
    if (name == "_source") document.source = std::string_view(member.value().raw_json());
    if (name == "_seq_no") document.version.sequence_number = member.value().get_int64();
    if (name == "_primary_term") document.version.primary_term = member.value().get_int64();
    if (name == "found") found = member.value().get_bool();
    if (name == "error") {
      throw Error(Fault::kTransient,
                  fmt::format("the search server cannot read the document {}: {}", document.id,
                              std::string_view(member.value().raw_json()).substr(0, 300)));
    }
  }
  if (found && !document.source) {
    throw Error(Fault::kFailed, "the search index does not keep the _source of its documents",
                "it cannot be compared by content: rebuild it with reindex");
  }
  return document;
}

struct ScrollPage {
  std::string scroll_id;
  int64_t total = -1;
  int64_t hits = 0;
  bool whole = true;
};

ScrollPage parse_scroll_page(std::string body, const IndexReader::Visitor& visit) {
  ScrollPage page;
  json::parser parser;
  json::document reply = parser.iterate(simdjson::pad(body));
  for (json::field member : reply.get_object()) {
    const std::string_view name = member.escaped_key();
    if (name == "_scroll_id") page.scroll_id = std::string_view(member.value().get_string());
    if (name == "_shards") page.whole = int64_t{member.value()["failed"]} == 0;
    if (name != "hits") continue;
    for (json::field part : member.value().get_object()) {
      if (part.escaped_key() == "total") {
        page.total = part.value()["value"];
        continue;
      }
      for (json::object hit : part.value().get_array()) {
        visit(parse_document(hit));
        ++page.hits;
      }
    }
  }
  return page;
}

Error malformed(const simdjson::simdjson_error& error) {
  return failure("the search server's reply cannot be read: {}", error.what());
}

}  // namespace

IndexReader::IndexReader(search::Client& client, std::string index, int64_t memory_bytes)
    : client_(client),
      index_(std::move(index)),
      most_reply_bytes_(memory_bytes / kMemoryInReplies),
      page_documents_(
          std::clamp<size_t>(most_reply_bytes_ / kUsualDocumentBytes, 1, kMostInAPage)) {}

void IndexReader::scroll(const Visitor& visit) try {
  // Asking again for a page whose reply was lost gets the page after it, so only the total shows
  // that a scroll was whole.
  Context& context = client_.context();
  constexpr int kMostBroken = 4;
  for (Backoff backoff(context.limits().retry_for);;) {
    const size_t page_documents = page_documents_;
    if (try_scroll(visit)) return;
    if (page_documents_ < page_documents) continue;
    const std::optional<std::chrono::milliseconds> wait = backoff.next();
    if (!wait || backoff.failures() > kMostBroken) {
      throw Error(Fault::kTransient, fmt::format("could not read {} whole", index_),
                  "check the cluster's health");
    }
    ++context.counters().retries;
    context.sleep_for(*wait);
  }
} catch (const simdjson::simdjson_error& error) {
  throw malformed(error);
}

bool IndexReader::try_scroll(const Visitor& visit) {
  const std::string filter =
      "filter_path=_scroll_id,_shards.failed,hits.total,hits.hits._id,hits.hits._source";
  std::string path = search::index_path(index_, "/_search?scroll=5m&" + filter);
  std::string body = fmt::format(R"({{"size":{},"sort":["_doc"]}})", page_documents_);
  std::string scroll_id;
  int64_t seen = 0;
  ScrollPage page;
  do {
    std::optional<std::string> reply = fetch_page(path, body);
    page = reply ? parse_scroll_page(std::move(*reply), visit) : ScrollPage();
    seen += page.hits;
    if (!page.scroll_id.empty()) text::append_json_string(scroll_id = "", page.scroll_id);
    path = "/_search/scroll?" + filter;
    body = fmt::format(R"({{"scroll":"5m","scroll_id":{}}})", scroll_id);
  } while (page.whole && page.hits > 0 && seen < page.total);
  if (!scroll_id.empty()) {
    client_.fetch("DELETE", "/_search/scroll", fmt::format(R"({{"scroll_id":{}}})", scroll_id),
                  kMiB);
  }
  return page.whole && seen == page.total;
}

void IndexReader::get(std::span<const std::string_view> ids, const Visitor& visit) try {
  const std::string path = search::index_path(index_, "/_mget");
  while (!ids.empty()) {
    const auto some = ids.first(std::min(ids.size(), page_documents_));
    std::string body = R"({"ids":[)";
    for (const std::string_view id : some) {
      text::append_json_string(body += body.back() == '[' ? "" : ",", id);
    }
    const size_t page_documents = page_documents_;
    std::optional<std::string> reply = fetch_page(path, body + "]}");
    if (!reply && page_documents_ < page_documents) continue;
    if (!reply) throw failure("the search index {} was deleted during the job", index_);

    json::parser parser;
    json::document documents = parser.iterate(simdjson::pad(*reply));
    size_t count = 0;
    for (json::object each : documents["docs"]) {
      const StoredDocument document = parse_document(each);
      if (count == some.size() || document.id != some[count]) break;
      visit(document);
      ++count;
    }
    if (count != some.size()) throw failure("the search server did not answer for every document");
    ids = ids.subspan(some.size());
  }
} catch (const simdjson::simdjson_error& error) {
  throw malformed(error);
}

std::optional<std::string> IndexReader::fetch_page(const std::string& path,
                                                   const std::string& body) {
  try {
    return client_.fetch("POST", path, body, most_reply_bytes_);
  } catch (const search::ReplyTooLong&) {
    if (page_documents_ > 1) {
      page_documents_ = std::max<size_t>(1, page_documents_ / 8);
      return std::nullopt;
    }
  }
  throw Error(Fault::kFailed,
              fmt::format("a document of {} is longer than the {} that the memory limit allows",
                          index_, format_size(static_cast<int64_t>(most_reply_bytes_))),
              "raise --memory");
}

}  // namespace widescan::verify
