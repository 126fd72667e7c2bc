#include "replay/export/html/report.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "replay/export/html/graph_picture.h"
#include "replay/export/html/ladder_picture.h"
#include "replay/survey/findings_report.h"
#include "replay/survey/host_matrix.h"
#include "replay/survey/units.h"

namespace fabscope::html {
namespace {

constexpr std::string_view page_style = R"(
:root { color-scheme: light dark; --ground: #fff; --card: #eef0f4; --line: #d5dae3; --text: #1a1e27;
  --faint: #5b6475; --blue: #1561c9; --green: #11784a; --teal: #08727f; --violet: #7141c8;
  --amber: #b26a00; --red: #c6262e }
@media (prefers-color-scheme: dark) { :root { --ground: #1b1e25; --card: #272b35; --line: #404756;
  --text: #e2e6ee; --faint: #97a0b3; --blue: #66aaff; --green: #5fd39a; --teal: #4cc9d6;
  --violet: #bb9bff; --amber: #f2b955; --red: #ff7479 } }
body { font: 15px/1.45 system-ui, sans-serif; background: var(--ground); color: var(--text);
  max-width: 1134px; margin: 2em auto; padding: 0 1em; overflow-wrap: anywhere }
h1 { font-size: 1.5em; margin: 0 } h2 { font-size: 1.15em; margin: 1.8em 0 .5em }
p, li { margin: .35em 0 } summary { cursor: pointer; margin: .3em 0 }
.faint { color: var(--faint) } .blue { color: var(--blue) } .green { color: var(--green) }
.teal { color: var(--teal) } .violet { color: var(--violet) } .amber { color: var(--amber) }
.red { color: var(--red) }
.card { background: var(--card); border-left: 4px solid; border-radius: 4px; padding: .5em 1em;
  margin: 1em 0 } .card p, .card li, .card summary { color: var(--text) }
.wide { overflow-x: auto } table { border-collapse: collapse; font-size: 13.5px }
th, td { padding: .2em .45em; text-align: right; white-space: nowrap;
  border-bottom: 1px solid var(--line) } th:first-child, td:first-child { text-align: left }
.wide > table:not(.matrix) th { white-space: normal; overflow-wrap: normal; vertical-align: bottom }
.matrix td { text-align: center; padding: .2em; min-width: 1.5em; border: 1px solid var(--line) }
.matrix td[title] { background: color-mix(in srgb, currentColor 22%, transparent); font-weight: 600 }
.matrix thead th { padding: .4em .2em; vertical-align: bottom; text-align: center }
.matrix thead span { writing-mode: vertical-rl; transform: rotate(180deg) }
figure { margin: .8em 0 } figcaption > span { margin-left: 1em; font-size: 13px }
svg { width: 100%; font-size: 12px } text { fill: var(--faint) } .name { fill: var(--text) }
.end { text-anchor: end } .middle { text-anchor: middle } .grid { stroke: var(--line) }
.solid { fill: currentColor } path.faint { opacity: .45 } .current { fill: var(--card) }
.line { fill: none; stroke: currentColor; stroke-width: 1.5 } .dashed { stroke-dasharray: 5 3 }
)";

class Report : Immovable {
 public:
  Report(const Examination& examined, const ReportScope& scope, const Registry& registry,
         std::ostream& out)
      : examined_(examined),
        survey_(*examined.survey),
        scope_(scope),
        registry_(registry),
        out_(out),
        page_(out) {
    for (const Finding& finding : examined.findings)
      if (!scope.listed || scope.listed->has(finding.seq)) findings_.push_back(&finding);
    plot_ = plot(survey_, {scope.range, 1, scope.listed});
  }

  void write(std::span<const std::string> warnings) {
    const std::string name = std::filesystem::path(examined_.file.name).filename();
    page_.add(R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{} - Fabscope</title><style>)",
              name);
    out_ << page_style;
    page_.add("</style></head><body>\n<h1>{}</h1>", name);
    page_.add("<p class=\"faint\">{} events, checked by Fabscope {}</p>\n",
              grouped(examined_.file.capture->event_count()), FABSCOPE_VERSION);
    add_verdict(warnings);
    if (examined_.first_cause) add_first_cause(*examined_.first_cause);
    if (scope_.listed)
      page_.add(
          "<p><b>The rest is only about {}.</b> It has {} of the {}. A row of the hosts or "
          "connections still counts the whole connection.</p>\n",
          scope_.text, findings_.size(), counted(examined_.findings.size(), "finding"));
    add_findings();
    add_hosts();
    add_connections();
    add_graphs();
    if (const Finding* worst = worst_finding()) add_ladder(page_, examined_, worst->seq, registry_);
    page_.add("</body></html>\n");
  }

 private:
  [[nodiscard]] const Finding* worst_finding() const {
    return findings_.empty() ? nullptr
                             : *std::ranges::max_element(findings_, {}, &Finding::severity);
  }

  /// Says how many are left out.
  template <class T>
  void add_some(std::span<const T> items, std::size_t limit, const auto& add_item) {
    page_.add("<ul>");
    for (const T& item : items.first(std::min(limit, items.size()))) {
      page_.add("<li>");
      add_item(item);
      page_.add("</li>\n");
    }
    if (items.size() > limit) page_.add("<li>and {} more</li>", grouped(items.size() - limit));
    page_.add("</ul>");
  }

  void add_verdict(std::span<const std::string> warnings) {
    constexpr std::size_t limit = 20;
    const Verdict& verdict = examined_.verdict;
    page_.add(R"(<div class="card {}"><b>{}</b>)", class_of(hue_of(verdict.answer())),
              verdict.summary(examined_.findings));
    std::vector<std::string> failures;
    failures.reserve(verdict.unmet.size());
    for (const Unmet& unmet : verdict.unmet)
      failures.push_back(
          describe(unmet, examined_.file.metadata.config.value_or(RunConfig()).name));
    const auto add_lines = [&](std::string_view lead, std::span<const std::string> lines) {
      if (!lines.empty())
        add_some(lines, limit, [&](const std::string& line) { page_.add("{}{}", lead, line); });
    };
    add_lines("Failed: ", failures);
    add_lines("Not examined: ", verdict.unexamined);
    add_lines("Warning: ", warnings);
    page_.add("<details{}><summary>What was examined</summary>", verdict.failed() ? "" : " open");
    add_lines("", verdict.examined);
    page_.add("</details>");
    page_.add("</div>\n");
  }

  void add_message(const Finding& finding) {
    for (const std::string_view part : parts_of(finding.message)) page_.add("<p>{}</p>", part);
  }

  void add_first_cause(const FirstCause& cause) {
    page_.add(R"(<h2>{}</h2><div class="card red"><b>{}</b>)", cause.heading(), cause.title());
    add_message(cause.finding);
    for (const std::string& paragraph : cause.explanation) page_.add("<p>{}</p>", paragraph);
    page_.add("</div>\n");
  }

  void add_findings() {
    constexpr std::size_t limit = 30;
    if (!findings_.empty()) page_.add("<h2>Findings</h2>");
    for (const FindingGroup& group : group_by_rule(registry_, findings_)) {
      const Finding& first = *group[0];
      const Rule* rule = registry_.find_rule(first.rule);
      page_.add(R"(<details><summary><b class="{}">{} {}</b> × {}: {}</summary>)",
                class_of(hue_of(first.severity)), name_of(first.severity), first.rule,
                grouped(group.size()), rule == nullptr ? "" : rule->summary);
      if (rule != nullptr) page_.add(R"(<p class="faint">{}</p>)", rule->explanation);
      add_some<SubjectGroup>(
          group_by_subject(group, survey_.connections), limit, [&](const SubjectGroup& it) {
            page_.add(R"(<b>{}</b> <span class="faint">{}, from {}</span>)", it.subject,
                      counted(it.findings.size(), "finding"),
                      where_is(*it.findings[0], examined_.file.place_of(*it.findings[0])));
            add_message(*it.findings[0]);
          });
      page_.add("</details>\n");
    }
  }

  void add_hosts() {
    constexpr std::size_t limit = 32;
    const HostMatrix matrix(survey_, plot_, examined_.findings, registry_);
    const auto hosts = matrix.hosts().first(std::min(limit, matrix.hosts().size()));
    if (!matrix.is_telling()) return;
    page_.add("<h2>Hosts</h2><p>{}", matrix.summary());
    if (hosts.size() < matrix.hosts().size())
      page_.add(" These are the worst {} of {}.", hosts.size(), grouped(matrix.hosts().size()));
    page_.add(R"(</p><div class="wide"><table class="matrix"><thead><tr><th></th>)");
    for (const HostMatrix::Host& host : hosts) page_.add("<th><span>{}</span></th>", host.name);
    page_.add("</tr></thead>\n");
    for (std::size_t row = 0; row < hosts.size(); ++row) {
      page_.add(R"(<tr><th class="{}">{}</th>)", row < matrix.sick_count() ? "red" : "",
                hosts[row].name);
      for (std::size_t column = 0; column < hosts.size(); ++column) {
        if (const HostMatrix::Cell* cell = matrix.cell(row, column))
          page_.add(R"(<td class="{}" title="{}">{}</td>)", class_of(cell->hue()), cell->text(),
                    cell->count());
        else
          page_.add("<td></td>");
      }
      page_.add("</tr>\n");
    }
    page_.add("</table></div><p class=\"faint\">{}</p>\n", HostMatrix::legend);
  }

  void add_connections() {
    constexpr std::size_t limit = 25;
    std::vector<std::size_t> rows = plot_.listed_connections();
    const std::size_t count = rows.size();
    if (count == 0) return;
    rows.resize(std::min(limit, count));
    const std::optional<std::size_t> slowest = survey_.connection_at(plot_.total.slowest_answer);
    if (slowest && std::ranges::count(rows, *slowest) == 0) rows.push_back(*slowest);
    page_.add(R"(<h2>Connections</h2><div class="wide"><table><tr>)");
    for (const ConnectionColumn& column : connection_columns())
      page_.add("<th>{}</th>", column.title_in_survey);
    for (const std::size_t place : rows) {
      const ConnectionRow& row = survey_.connections.rows[place];
      page_.add("</tr>\n<tr class=\"{}\">", row.error_count != 0 ? "red" : "");
      for (const ConnectionColumn& column : connection_columns())
        page_.add("<td>{}</td>", column.text(row));
    }
    page_.add("</tr></table></div>\n");
    if (count > limit)
      page_.add("<p class=\"faint\">These are the worst {} of {}{}.</p>\n", limit, grouped(count),
                rows.size() > limit ? ", and the one with the slowest ACK" : "");
  }

  void add_graphs() {
    const Plot fine = plot(survey_, {scope_.range, graph_column_count, scope_.listed});
    const std::vector<Graph> graphs = graphs_of(fine, survey_);
    if (graphs.empty() || scope_.range.from == scope_.range.to) return;
    std::vector<std::string> parts = fine.total.describe(scope_.range.to - scope_.range.from);
    if (const Seq slowest = fine.total.slowest_answer; slowest != Seq::none)
      parts.push_back(
          fmt::format("slowest {}, at {}", rough_time(fine.total.slowest_latency),
                      short_time(examined_.file.capture->state_at(slowest).time(), Time(1))));
    page_.add("<h2>Graphs</h2><p>{}.", fmt::to_string(fmt::join(parts, "; ")));
    std::optional<Time> time;
    if (const Finding* worst = worst_finding()) {
      time = examined_.file.capture->state_at(worst->seq).time();
      page_.add(" The dashed line is at event {}, {}.", raw(worst->seq), worst->rule);
    }
    page_.add("</p>\n");
    for (const Graph& graph : graphs) add_graph(page_, graph, fine, time);
  }

  const Examination& examined_;
  const Survey& survey_;
  const ReportScope& scope_;
  const Registry& registry_;
  std::ostream& out_;
  Page page_;
  std::vector<const Finding*> findings_;  ///< Those in the scope.
  Plot plot_;
};

}  // namespace

void write_report(const Examination& examined, const ReportScope& scope,
                  std::span<const std::string> warnings, const Registry& registry,
                  std::ostream& out) {
  Report(examined, scope, registry, out).write(warnings);
}

}  // namespace fabscope::html
