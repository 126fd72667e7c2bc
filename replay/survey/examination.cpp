#include "replay/survey/examination.h"

#include "core/rules/general/abridged.h"
#include "replay/survey/findings_report.h"

namespace fabscope {
namespace {

class StoppableSink final : public EventSink {
 public:
  StoppableSink(EventSink& next, const std::atomic<bool>& stops) : next_(next), stops_(stops) {}

  void accept(const Event& event) override {
    if (stops_) throw InputError("the check was cancelled");
    next_.accept(event);
  }

 private:
  EventSink& next_;
  const std::atomic<bool>& stops_;
};

}  // namespace

std::string FirstCause::title() const {
  // A host that logs an error is often not the one at fault.
  if (place.line != 0)
    return fmt::format("{} in the log of {}, at {}", finding.rule, finding.blame,
                       where_is(finding, place));
  return fmt::format("{} blames {}, at {}", finding.rule, finding.blame, where_is(finding, place));
}

Examination examine(const Registry& registry, const ExaminationRequest& request,
                    const std::atomic<bool>& stops) {
  Examination result;
  TraceFile& file = result.file;
  Surveyed surveyed;
  if (request.surveyed) {
    surveyed = *request.surveyed;
    file = {.name = request.name, .capture = std::make_shared<CaptureReader>(request.capture)};
    file.metadata = file.capture->metadata();
    file.lines = LineTable(file.metadata.source_lines);
  } else {
    Surveyor surveyor(registry);
    StoppableSink sink(surveyor, stops);
    file = read_trace({{request.name}, request.capture}, registry, sink);
    surveyed = surveyor.finish();
    const auto first = file.capture->batch_at(Seq{1});
    if (request.keeps_findings || (first && begins_abridged_trace(first->events()[0])))
      surveyed.findings = file.capture->findings();
  }
  result.survey = std::move(surveyed.survey);
  result.findings = std::move(surveyed.findings);
  result.verdict = file.verdict(result.findings, registry);
  if (const Finding* fatal = first_error(result.findings))
    result.first_cause = {*fatal, file.place_of(*fatal),
                          explain_first_error(registry, file, result.findings, *fatal),
                          std::ranges::count(result.verdict.unexpected, *fatal) == 0};
  return result;
}

std::shared_ptr<const Survey> survey_of(StoredTrace& trace, const Registry& registry) {
  Surveyor surveyor(registry);
  trace.reader().read(surveyor);
  return surveyor.finish().survey;
}

}  // namespace fabscope
