#include "app/gui/model/capture/judgement.h"

#include <algorithm>

#include "app/gui/model/capture/source.h"

namespace fabscope::gui {
namespace {

/// Of too many the worst are kept, so that no flood of warnings hides an error.
void list_findings(Judgement& judgement) {
  std::vector<Finding>& findings = judgement.findings;
  if (findings.size() > max_listed_findings) {
    std::ranges::sort(findings, [](const Finding& one, const Finding& other) {
      return std::tie(other.severity, one.seq) < std::tie(one.severity, other.seq);
    });
    judgement.unlisted_count = findings.size() - max_listed_findings;
    findings.resize(max_listed_findings);
  }
  std::ranges::sort(findings, is_listed_before);
}

Judgement judgement_from(Examination examined) {
  std::string summary = examined.verdict.summary(examined.findings);
  Judgement judgement{.stated = {std::move(examined.verdict), std::move(summary),
                                 examined.file.metadata.config.value_or(RunConfig()).name,
                                 std::move(examined.first_cause)},
                      .findings = std::move(examined.findings),
                      .last = Seq{examined.file.capture->event_count()},
                      .survey = std::move(examined.survey)};
  list_findings(judgement);
  return judgement;
}

}  // namespace

std::unique_ptr<BackgroundJob<Judgement>> start_judging(const Registry& registry,
                                                        ExaminationRequest request) {
  return std::make_unique<BackgroundJob<Judgement>>(
      [&registry, request = std::move(request)](const std::atomic<bool>& stops) -> Judgement {
        try {
          return judgement_from(examine(registry, request, stops));
        } catch (const InputError& error) {
          return {.stated = {{.unexamined = {error.what()}}, "INCONCLUSIVE: it cannot be checked"}};
        }
      });
}

}  // namespace fabscope::gui
