#include "jobs/verify.h"

#include "core/errors.h"
#include "core/shares.h"
#include "jobs/selection.h"
#include "jobs/targets.h"
#include "text/scalars.h"

namespace widescan::jobs {
namespace {

using targets::Finding;

/// Only the last word of a line may hold a space without quotes.
std::string as_word(std::string_view name, bool is_last) {
  std::string quoted;
  text::append_json_string(quoted, name);
  const bool is_plain =
      quoted.size() == name.size() + 2 && (is_last || name.find(' ') == std::string_view::npos);
  return is_plain ? std::string(name) : quoted;
}

std::string shortened(const std::optional<std::string>& value) {
  constexpr size_t kLongest = 200;
  if (!value) return "nothing";
  // The precision counts characters, so none is cut in two.
  const std::string start = fmt::format("{:.{}}", *value, kLongest);
  return start.size() < value->size() ? start + "..." : start;
}

std::string lines_of(const Finding& finding) {
  std::string lines(finding.kind->word);
  for (const std::string& name : finding.names) {
    lines += ' ' + as_word(name, &name == &finding.names.back());
  }
  lines += '\n';
  for (const Finding::Detail& detail : finding.details) {
    lines += fmt::format("  {} {}: expected {}, found {}\n", as_word(finding.element, false),
                         as_word(detail.field, false), shortened(detail.in_source),
                         shortened(detail.in_target));
  }
  return lines;
}

}  // namespace

Outcome run_verify(const Request& request, Context& context) {
  const Request::Repair& repair = request.repair;
  if (repair.allow_mass_delete && !repair.enabled) {
    throw usage_error("--allow-mass-delete needs --repair");
  }
  if (names_only_a_folder(request) && !repair.enabled) return verify_folder(request, context);

  context.memory().divide(kComparingDivision);
  const std::unique_ptr<targets::Verifiable> subject = open_verifiable(request, context);
  const verify::ComparisonOptions options{.shard = request.run.shard,
                                          .repair = repair.enabled,
                                          .allow_mass_delete = repair.allow_mass_delete,
                                          .explain = repair.explain,
                                          .temp_dir = request.settings.temp_dir};
  std::vector<targets::Audit> audits =
      subject->open_audits(verify::audit_options(context, options));
  const targets::Identity identity = subject->identity();
  announce(request, context,
           fmt::format("{} {} at {} against {}", repair.enabled ? "repair" : "verify",
                       identity.name, identity.server, audits.front().source->summary()));
  return run_audits(request, context, std::move(audits), options);
}

void run_comparison(const Request& request, verify::Comparison& comparison, bool repairs,
                    Outcome& outcome) {
  const verify::ComparisonResult result = comparison.run([&](const Finding& finding) {
    if (request.print) {
      request.print(lines_of(finding));
    } else {
      outcome.text += lines_of(finding);
    }
  });
  outcome.rows += result.rows;
  for (const auto& [topic, counts] : result.topics) {
    outcome.checks.push_back({topic.title, counts.found, counts.unrepaired, topic.obstacle,
                              counts.unrepaired > 0 || topic.kinds.empty() ? topic.remedy : ""});
  }
  if (result.unrepaired == 0) return;
  outcome.status = Outcome::Status::kDifferences;
  if (!repairs) return;
  int64_t& unrepaired =
      std::get<int64_t>(outcome.fields.try_emplace("unrepaired", int64_t{0}).first->second);
  unrepaired += result.unrepaired;
  outcome.shortfall = fmt::format("the repair left {} of the differences", unrepaired);
}

Outcome run_audits(const Request& request, Context& context, std::vector<targets::Audit> audits,
                   const verify::ComparisonOptions& options) {
  Outcome outcome;
  for (targets::Audit& audit : audits) {
    verify::Comparison comparison(context, std::move(audit), options);
    run_comparison(request, comparison, options.repair, outcome);
  }
  return outcome;
}

Outcome compare_with_source(const Request& request, Context& context, targets::Verifiable& subject,
                            const verify::ComparisonOptions& options) {
  return run_audits(request, context, subject.open_audits(verify::audit_options(context, options)),
                    options);
}

std::string difference_line(std::string_view kind, std::string_view name) {
  return fmt::format("{} {}\n", kind, as_word(name, true));
}

}  // namespace widescan::jobs
