#include "app/gui/screens/campaign_screen.h"

#include "app/gui/model/live/interventions.h"
#include "app/gui/panes/verdict_bar.h"
#include "app/gui/screens/coverage_chart.h"
#include "app/gui/screens/dialogs.h"
#include "core/base/text.h"

namespace fabscope::gui {
namespace {

std::uint64_t number_in(const TextField& field, std::string_view what, std::uint64_t most) {
  const std::uint64_t number = parse_number(field.text()).value_or(0);
  if (number == 0 || number > most)
    throw InputError("{} must be a number from 1 to {}, not '{}'", what, most, field.text());
  return number;
}

/// For a failure that has no capture, such as a decoder's crash.
Dialog make_failure_report(const KeptFailure& kept) {
  const std::string log = read_whole(kept.log);
  const std::vector<std::string_view> parts = split(log, '\n');
  const std::vector<std::string> lines(parts.begin(), parts.end());
  RowList rows;
  rows.reveal(lines.size(), 0);
  const auto draw = [input = kept.input.string(), log, lines, rows](UiHost& ui, Box box) mutable {
    Box buttons = cut_button_row(box);
    if (Button{.label = "Copy the log"}.put(buttons, Align::right)) ui.copy(log);
    draw_text(buttons, "The input is " + input, {paint().faint});
    rows.draw("log", box, lines.size(), line_height(Face::mono),
              [&](std::uint64_t index, const Box& row) {
                draw_text(row, lines[index], {.face = Face::mono});
              });
    return false;
  };
  return {kept.failure.signature, {70, 36}, draw};
}

}  // namespace

CampaignScreen::CampaignScreen(const Registry& registry)
    : registry_(registry), known_targets_(list_targets(registry)) {
  folder_.set_text("campaign");
  seconds_.set_text("60");
  jobs_.set_text("1");
}

void CampaignScreen::watch(const std::filesystem::path& folder) {
  if (watch_ && watch_->folder() == folder) return;
  if (watch_ && watch_->runs()) throw InputError("a campaign is running; stop it first");
  watch_ = std::make_unique<CampaignWatch>(folder, registry_);
  folder_.set_text(folder.string());
  takes_over_targets_ = true;
}

void CampaignScreen::propose(const Document& document) {
  std::error_code ignored;
  const std::filesystem::path home = std::filesystem::path(document.file()).parent_path();
  if (!can_intervene(document) ||
      (watch_ &&
       (watch_->runs() || equivalent(home, CampaignFolder{watch_->folder()}.findings(), ignored))))
    return;
  const RunConfig config = config_of(document);
  // What the user has ticked since stays, as long as the same scenario is open.
  if (!scenario_ || campaign_label(*scenario_) != campaign_label(config) ||
      scenario_->defects != config.defects) {
    targets_ = {campaign_label(config)};
    defects_ = {config.defects.begin(), config.defects.end()};
  }
  scenario_ = config;
  leaves_out_interventions_ = document.live() != nullptr && document.live()->is_by_hand();
}

void CampaignScreen::start() {
  constexpr std::uint64_t year_s = 366ULL * 24 * 3600;
  constexpr std::uint64_t max_jobs = 4096;
  if (folder_.text().empty()) throw InputError("a campaign needs a folder");
  CampaignOptions options{.targets = {targets_.begin(), targets_.end()},
                          .time = std::chrono::seconds(number_in(seconds_, "the time", year_s)),
                          .jobs = static_cast<unsigned>(number_in(jobs_, "jobs", max_jobs)),
                          .defects = {defects_.begin(), defects_.end()}};
  watch(folder_.text());
  for (std::string& target : options.targets)
    if (scenario_ && target == campaign_label(*scenario_))
      target = campaign_target(*scenario_, registry_, watch_->folder());
  takes_over_targets_ = false;
  watch_->start(registry_, options);
}

void CampaignScreen::draw(UiHost& ui, Box toolbar, Box box) {
  static const CampaignSight nothing;
  const CampaignSight& sight = watch_ ? watch_->sight() : nothing;
  const bool runs = watch_ && watch_->runs();
  if (Button{runs ? icon::stop : icon::play, runs ? "Stop" : "Start", "", Button::Style::primary}
          .put(toolbar))
    ui.later([this, runs] { runs ? watch_->stop() : start(); });
  toolbar.cut_left(em(0.5F));
  put_text(toolbar, "Fuzzing campaign", {.face = Face::bold});
  if (runs || sight.is_running)
    put_pill(toolbar, runs ? "running" : "running in another process", paint().green);
  else if (!sight.targets.empty())
    put_pill(toolbar, "stopped", paint().faint);

  // Start then goes on with what the folder has been fuzzing.
  if (!sight.targets.empty() && std::exchange(takes_over_targets_, false) && targets_.empty()) {
    for (const TargetSummary& target : sight.targets) targets_.insert(target.argument);
    defects_.insert(sight.defects.begin(), sight.defects.end());
  }

  const float gap = em(0.375F);
  if (!sight.targets.empty() || !sight.findings.empty())
    draw_verdict_bar(ui, cut_verdict_bar(box), watch_->verdict(), nullptr);
  draw_form(ui, draw_pane(box.cut_left(std::min(em(21), box.width() / 3))));
  box.cut_left(gap);
  if (const std::string trouble = watch_ ? watch_->failure() + sight.error : ""; !trouble.empty()) {
    const Box banner =
        box.cut_top(std::min(em(8), wrapped_height(trouble, box.width() - em()) + em()));
    draw_card(banner, paint().red, 0.13F);
    draw_wrapped(banner.inset(em(0.5F), em(0.4F)), trouble);
    box.cut_top(gap);
  }
  if (sight.targets.empty()) {
    draw_placeholder(draw_pane(box),
                     runs ? "Starting the workers…"
                          : "Tick the targets to fuzz, or none for all of them, and press Start. "
                            "A folder that holds a campaign goes on from where it was.");
    return;
  }
  const bool shows_source = shows_source_ && sight.has_module;
  const float findings_height =
      std::min(box.height() * 0.25F,
               em(2.3F + 2.5F * as_float(std::max<std::size_t>(sight.findings.size(), 1))));
  draw_findings(ui,
                draw_pane(box.cut_bottom(shows_source ? findings_height : box.height() * 0.34F)));
  box.cut_bottom(gap);
  if (!shows_source) {
    const float table_height =
        std::min(box.height() * 0.4F, em(2) + em(1.4F) * as_float(sight.targets.size()));
    draw_targets(draw_pane(box.cut_bottom(table_height)));
    box.cut_bottom(gap);
  }
  draw_reach(ui, draw_pane(box).inset(em(0.3F), 0));
}

void CampaignScreen::draw_reach(UiHost& ui, Box box) {
  const CampaignSight& sight = watch_->sight();
  const std::array tabs{Tab{icon::chart, "Edges covered, by time spent"},
                        Tab{icon::code, "Lines reached"}};
  Box heading = box.cut_top(em(1.7F));
  if (sight.has_module)
    shows_source_ = put_tabs(heading, tabs, shows_source_ ? 1 : 0) == 1;
  else
    draw_text(heading, tabs[0].label, {paint().faint, Face::bold});
  if (shows_source_ && sight.has_module)
    source_.draw(ui, box.inset(0, em(0.3F)));
  else
    draw_coverage(sight, highlighted_, box);
}

void CampaignScreen::draw_form(UiHost& ui, Box box) {
  box = box.inset(em(0.3F), em(0.3F));
  for (const auto& [label, field] :
       {std::pair{"Folder", &folder_}, {"Seconds", &seconds_}, {"Jobs", &jobs_}}) {
    Box row = box.cut_top(em(2.1F)).inset(0, em(0.15F));
    draw_text(row.cut_left(em(4.5F)), label, {paint().faint});
    if (field->draw(label, row, {}) && field == &folder_)
      ui.later([this] { watch(folder_.text()); });
  }
  if (!registry_.module.path.empty()) {
    Box row = box.cut_top(em(1.6F));
    offer_tooltip(row, registry_.module.path);
    draw_text(row.cut_left(em(4.5F)), "Module", {paint().faint});
    draw_text(row, std::filesystem::path(registry_.module.path).filename().native());
  }
  if (scenario_ && leaves_out_interventions_ && targets_.contains(campaign_label(*scenario_))) {
    constexpr std::string_view caveat = "What was done by hand is not part of the campaign.";
    draw_wrapped(box.cut_top(wrapped_height(caveat, box.width())), caveat, {paint().amber});
  }
  const auto titled = [](std::string_view title, std::size_t count) {
    return count == 0 ? std::string(title) : fmt::format("{} {}", title, count);
  };
  const std::array tabs{Tab{icon::campaign, titled("Targets", targets_.size())},
                        Tab{icon::bug, titled("Defects", defects_.size())}};
  Box heading = box.cut_top(em(1.9F));
  tab_ = put_tabs(heading, tabs, tab_);
  draw_choices(box);
}

void CampaignScreen::draw_choices(Box box) {
  static_cast<void>(search_.draw(
      "search", box.cut_top(em(2.3F)).inset(0, em(0.3F)),
      {tab_ == 0 ? "Search, or name a scenario" : "Search", icon::filter, Face::plain}));
  const std::string word = search_.text();
  std::set<std::string>& ticked = tab_ == 0 ? targets_ : defects_;
  std::vector<std::pair<std::string, std::string_view>> shown;
  const auto offer = [&](std::string_view name, std::string_view summary) {
    if ((name.contains(word) || ticked.contains(std::string(name))) &&
        std::ranges::count(shown, name,
                           [](const auto& it) { return std::string_view(it.first); }) == 0)
      shown.emplace_back(name, summary);
  };
  if (tab_ == 0) {
    if (scenario_) offer(campaign_label(*scenario_), "The scenario that was open");
    for (const TargetInfo& target : known_targets_) offer(target.name, target.summary);
    for (const std::string& name : targets_) offer(name, "A scenario");
    if (!word.empty()) offer(word, "A scenario");
  } else {
    for (const Transport& transport : registry_.transports())
      for (const Defect& defect : transport.defects) offer(defect.name, defect.summary);
  }
  choices_.draw("campaign choices", box, shown.size(), em(1.4F),
                [&](std::uint64_t index, const Box& row) {
                  const auto& [name, summary] = shown[index];
                  draw_choice(row, false);
                  if (draw_checkbox(row, name, ticked.contains(name)) && ticked.erase(name) == 0)
                    ticked.insert(name);
                  offer_tooltip(row, summary);
                });
}

void CampaignScreen::draw_targets(Box box) {
  const auto draw_cells = [](const Box& row, const std::array<std::string, 6>& cells,
                             const Ink& name_ink, Ink ink) {
    const Box inner = row.inset(em(0.4F), 0);
    draw_text(inner.part(0, 0.3F), cells[0], name_ink);
    ink.align = Align::right;
    for (std::size_t index = 1; index < cells.size(); ++index)
      draw_text(inner.part(0.16F + 0.14F * as_float(index), 0.3F + 0.14F * as_float(index)),
                cells[index], ink);
  };
  Box heading = box.cut_top(em(1.4F));
  heading.cut_right(ImGui::GetStyle().ScrollbarSize);
  draw_cells(heading, {"Target", "Time", "Runs", "Runs a second", "Edges", "Corpus"}, caption_ink(),
             caption_ink());
  const std::vector<TargetSummary>& targets = watch_->sight().targets;
  target_rows_.draw(
      "targets", box, targets.size(), em(1.35F), [&](std::uint64_t index, const Box& row) {
        const TargetSummary& target = targets[index];
        const FuzzProgress& made = target.progress;
        if (draw_choice(row, target.name == highlighted_))
          highlighted_ = target.name == highlighted_ ? "" : target.name;
        const double seconds = std::max(1.0, std::chrono::duration<double>(made.time).count());
        const auto rate = static_cast<std::uint64_t>(
            std::min(1e15, static_cast<double>(made.run_count) / seconds));
        draw_cells(row,
                   {target.name, short_time(made.time), grouped(made.run_count), grouped(rate),
                    grouped(made.edge_count), grouped(target.input_count)},
                   {colour_of_target(index)}, {});
      });
}

void CampaignScreen::draw_findings(UiHost& ui, Box box) {
  const std::vector<CampaignFinding>& findings = watch_->sight().findings;
  draw_text(box.cut_top(em(1.7F)).inset(em(0.4F), 0),
            findings.empty() ? "Findings" : counted(findings.size(), "finding"),
            {paint().faint, Face::bold});
  if (findings.empty()) draw_placeholder(box, "None so far.");
  finding_rows_.draw(
      "campaign findings", box, findings.size(), em(2.5F), [&](std::uint64_t index, Box row) {
        const CampaignFinding& finding = findings[index];
        const KeptFailure& kept = finding.kept;
        if (draw_choice(row, false) && finding.is_filed()) {
          if (kept.capture.empty())
            ui.later([&ui, kept] { ui.show_dialog(make_failure_report(kept)); });
          else
            ui.open(kept.capture, {}, nullptr);
        }
        row = row.inset(em(0.4F), em(0.1F));
        put_icon(row, 1.5F, icon::error, paint().red);
        const std::string_view offer = kept.capture.empty() ? "Show the log" : "Open the capture";
        if (index + watch_->sight().unreached_count < findings.size())
          put_pill(row, finding.is_filed() ? offer : "not filed yet",
                   finding.is_filed() ? paint().blue : paint().faint, Align::right);
        Box first = row.cut_top(em(1.25F));
        put_text(first, kept.failure.signature, {.face = Face::bold});
        draw_text(first, "in " + finding.target, {paint().faint});
        draw_text(row, kept.failure.message, caption_ink());
      });
}

}  // namespace fabscope::gui
