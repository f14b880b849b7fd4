#include "store/s3.h"

#include <aws/common/xml_parser.h>

#include <algorithm>
#include <cctype>
#include <ranges>

#include "core/errors.h"
#include "net/url.h"
#include "store/credentials.h"
#include "store/signature.h"

namespace widescan::store {
namespace {

/// Whether `text` can be put into a host's name without changing what the URL means.
bool is_plain_name(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '-' || letter == '.' || letter == '_';
  });
}

std::string encode_key(std::string_view key) {
  std::string path;
  for (const auto segment : std::views::split(key, '/')) {
    path += '/' + net::percent_encode({segment.begin(), segment.end()});
  }
  return path.empty() ? "/" : path;
}

bool was_meant_for(const net::HttpRequest& sent, const std::string& region) {
  const bool is_signed = !sent.headers.empty() && sent.headers.back().first == "Authorization";
  return is_signed ? sent.headers.back().second.find('/' + region + '/') != std::string::npos
                   : sent.url.find('.' + region + '.') != std::string::npos;
}

Settings checked(Settings settings) {
  if (settings.region.empty()) settings.region = "us-east-1";
  if (!is_plain_name(settings.region)) {
    throw Error(Fault::kUsage, fmt::format("'{}' is not the name of a region", settings.region),
                "set AWS_REGION to one such as eu-west-1");
  }
  std::string& endpoint = settings.endpoint;
  const bool is_web = endpoint.starts_with("http://") || endpoint.starts_with("https://");
  if (!endpoint.empty() && (!is_web || endpoint.find_first_of("@?#") != std::string::npos)) {
    throw Error(Fault::kUsage, "the S3 endpoint is not a plain http:// or https:// address",
                "set AWS_ENDPOINT_URL to an address such as https://HOST:9000");
  }
  while (endpoint.ends_with('/')) endpoint.pop_back();
  return settings;
}

}  // namespace

S3Address::S3Address(std::string_view address) {
  const std::string_view rest = address.substr(address.find("://") + 3);
  const size_t slash = rest.find('/');
  bucket = rest.substr(0, slash);
  if (slash != std::string_view::npos) key = rest.substr(slash + 1);
  if (!is_plain_name(bucket)) {
    throw Error(Fault::kUsage, fmt::format("{} names no valid bucket", net::redact(address)),
                "write s3://BUCKET/KEY; the server goes in AWS_ENDPOINT_URL, and the login in "
                "AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
  }
}

S3::S3(Context& context, Settings settings)
    : Service(context),
      settings_(checked(with_profile(std::move(settings)))),
      credentials_(std::make_unique<CredentialChain>(settings_, context.stop_token())),
      region_(settings_.region) {
  if (!settings_.ca_bundle.empty()) {
    tls_ = std::make_shared<net::TlsSettings>(
        net::TlsSettings{.authorities_file = settings_.ca_bundle});
  }
}

S3::~S3() = default;

std::string S3::bucket_url(const std::string& bucket, const std::string& region) const {
  if (!settings_.endpoint.empty()) return fmt::format("{}/{}", settings_.endpoint, bucket);
  const std::string host =
      fmt::format("s3.{}.amazonaws.com{}", region, region.starts_with("cn-") ? ".cn" : "");
  // AWS's certificate covers one more label, and a label has neither capitals nor underscores.
  const bool is_label =
      bucket.find_first_of("._") == std::string::npos && bucket == to_lower(bucket);
  return is_label ? fmt::format("https://{}.{}", bucket, host)
                  : fmt::format("https://{}/{}", host, bucket);
}

net::HttpRequest S3::prepare(Request request) const {
  const std::string region = [&] {
    const std::scoped_lock lock(mutex_);
    return region_;
  }();
  const S3Address address(request.address);
  request.address = bucket_url(address.bucket, region) + encode_key(address.key);
  char separator = '?';
  for (const auto& [name, value] : request.query) {
    request.address += fmt::format("{}{}={}", std::exchange(separator, '&'),
                                   net::percent_encode(name), net::percent_encode(value));
  }

  net::HttpRequest http = Service::prepare(std::move(request));
  http.follow_redirects = false;
  http.tls = tls_;
  const Credentials credentials = credentials_->current();
  if (!credentials.access_key_id.empty()) sign(http, credentials, region, std::time(nullptr));
  return http;
}

bool S3::should_retry(const net::HttpRequest& sent, net::HttpResponse& reply) {
  if (reply.ok() && sent.method != "GET" && !xml_elements(reply.body, "Error").empty()) {
    reply.status = 500;
  }
  if (reply.ok()) return false;

  std::string region(header(reply, "x-amz-bucket-region"));
  if (region.empty()) region = xml_text(reply.body, "Region");
  const std::string code = xml_text(reply.body, "Code");
  const bool redirected = reply.status == 301 || reply.status == 307 ||
                          code == "AuthorizationHeaderMalformed" ||
                          code == "IllegalLocationConstraintException";
  if (redirected && is_plain_name(region) && !was_meant_for(sent, region)) {
    const std::scoped_lock lock(mutex_);
    region_ = region;
    return true;
  }
  if (code == "ExpiredToken" || code == "TokenRefreshRequired") return credentials_->renew();
  return code == "RequestTimeout" || Service::should_retry(sent, reply);
}

std::string S3::cause(const net::HttpResponse& reply) const {
  const std::string code = xml_text(reply.body, "Code");
  if (code.empty()) return Service::cause(reply);
  return fmt::format("{} ({})", xml_text(reply.body, "Message"), code);
}

Error S3::error(std::string_view action, std::string_view address,
                const net::HttpResponse& reply) const {
  const Error plain = Service::error(action, address, reply);
  const std::string code = xml_text(reply.body, "Code");
  if (code == "NoSuchBucket") {
    return {Fault::kUsage, plain.what(), "check the bucket's name and AWS_ENDPOINT_URL"};
  }
  std::string hint;
  if (reply.status == 0) {
    hint = "check AWS_ENDPOINT_URL and AWS_REGION, and for a private authority AWS_CA_BUNDLE";
  } else if (reply.status == 403 && credentials_->current().access_key_id.empty()) {
    hint =
        "no AWS credentials were found: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
        "AWS_PROFILE";
  } else if (code == "RequestTimeTooSkewed") {
    hint = "set this machine's clock";
  } else if (code == "ExpiredToken") {
    hint = "renew the credentials; those of a profile or a role are renewed during a run";
  } else if (reply.status == 403) {
    hint = "check the AWS credentials, and what the bucket's policy allows them";
  }
  return {plain.fault(), plain.what(), hint};
}

// S3's replies have neither attributes on these elements nor elements inside their namesakes.
std::vector<std::string_view> xml_elements(std::string_view xml, std::string_view name) {
  const std::string opening = fmt::format("<{}>", name);
  const std::string closing = fmt::format("</{}>", name);
  std::vector<std::string_view> elements;
  for (size_t begin = xml.find(opening); begin != std::string_view::npos;) {
    begin += opening.size();
    const size_t end = xml.find(closing, begin);
    if (end == std::string_view::npos) break;
    elements.push_back(xml.substr(begin, end - begin));
    begin = xml.find(opening, end);
  }
  return elements;
}

std::string xml_text(std::string_view xml, std::string_view name) {
  const std::vector<std::string_view> elements = xml_elements(xml, name);
  if (elements.empty()) return {};
  const std::string_view escaped = elements.front();
  aws_byte_buf plain{};
  aws_byte_buf_init(&plain, aws_default_allocator(), escaped.size());
  const int outcome = aws_byte_buf_append_unescaped_xml(
      aws_default_allocator(), aws_byte_cursor_from_array(escaped.data(), escaped.size()), &plain);
  std::string text(outcome == AWS_OP_SUCCESS
                       ? std::string_view(reinterpret_cast<const char*>(plain.buffer), plain.len)
                       : escaped);
  aws_byte_buf_clean_up(&plain);
  return text;
}

}  // namespace widescan::store
