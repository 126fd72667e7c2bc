#include "app/gui/model/document.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>

#include "core/scenario/hosted_commands.h"
#include "core/trace/describe.h"
#include "replay/survey/units.h"

namespace fabscope::gui {

Document::Document(const Registry& known, Opened opened, std::filesystem::path state_folder)
    : registry(known),
      opened_(std::move(opened)),
      state_folder_(std::move(state_folder)),
      live_(opened_.config ? std::make_shared<LiveRun>(known, *opened_.config) : nullptr),
      source_(std::make_unique<Source>(live_ ? live_->capture() : opened_.capture)),
      is_hosted_(!live_ && hosts_programs(recorded_scenario(source_->metadata(), known))),
      listing_(*source_, known.layouts()),
      link_totals_(known.layouts()) {
  bookmarks_ = read_bookmarks(source_->path());
  for (auto& [seq, note] : read_bookmarks(bookmark_file())) bookmarks_[seq] = std::move(note);
  go_to_telling_event();
  playback.follows_end = is_unfinished() && source_->findings().empty();
  if (playback.follows_end) show(source_->last());
}

std::string Document::title() const {
  return std::filesystem::path(opened_.file).filename().string();
}

std::string Document::warning() const {
  std::vector<std::string> parts;
  if (!live_) parts = {source_->warning(), opened_.warning};
  if (const std::string& recorded = source_->metadata().module_hash;
      !recorded.empty() && !registry.module.hash.empty() && recorded != registry.module.hash)
    parts.emplace_back("recorded with another build of the module; Ctrl+E searches with this one");
  if (unlisted_finding_count_ != 0)
    parts.push_back(fmt::format("the {} mildest findings are not listed; 'check' prints all",
                                unlisted_finding_count_));
  std::erase(parts, "");
  return fmt::to_string(fmt::join(parts, "; "));
}

bool Document::is_involved(ObjectId id) const { return std::ranges::count(involved_, id) != 0; }

bool Document::is_lit(ObjectId id) const {
  return id != ObjectId::none && (id == event_->object || id == selected || is_involved(id));
}

std::optional<std::uint64_t> Document::origin(const Object& object, std::string_view field) {
  constexpr std::size_t max_origins = 16'384;
  if (origins_.size() > max_origins) origins_.clear();
  const auto [entry, is_new] = origins_.try_emplace(object.id);
  if (const EventPtr event = is_new ? source_->event_at(object.created) : nullptr)
    for (std::size_t index = 0; index < event->shape.size(); ++index)
      entry->second.emplace(event->shape[index].name, event->values[index]);
  const auto found = entry->second.find(field);
  return found == entry->second.end() ? std::nullopt : std::optional(found->second);
}

Fields Document::fields_of(const Event& event, const State& state) {
  return fabscope::fields_of(timing_.timed(event), state, registry.layouts());
}

void Document::show(Seq seq) {
  const Seq before = cursor();
  // Reading may come upon damage, which shortens the capture.
  for (event_ = nullptr; !event_;) {
    if (source_->last() == Seq::none) throw InputError(source_->warning());
    seq = std::clamp(seq, Seq{1}, source_->last());
    const auto [first, last] = History::stretch_around(seq);
    if (!history_ || history_->first() != first) {
      source_->fold_to(before_history_, first - 1);
      history_ = std::make_unique<History>(before_history_, registry.layouts());
      ++history_count_;
    }
    history_->extend(*source_, last);
    if (seq < cursor() || cursor() < before_history_.seq()) state_ = before_history_;
    source_->fold_to(state_, seq);
    if (cursor() == seq && history_->find(seq) != nullptr) event_ = source_->event_at(seq);
  }
  objects_ = state_.objects();
  if (cursor() != before) peek.reset();
  note_involved();
}

void Document::note_involved() {
  involved_.clear();
  const auto add = [this](ObjectId id) {
    if (id != ObjectId::none && !is_involved(id)) involved_.push_back(id);
  };
  for (const Finding& finding : findings_here()) {
    std::ranges::for_each(finding.objects, add);
    add(event_->object);
    add(static_cast<ObjectId>(event_->value("via").value_or(0)));
    if (const auto* mapping = state_.find<MappingState>(event_->object)) add(mapping->block);
  }
}

void Document::set_filter(Filter filter) {
  listing_ = Listing(*source_, registry.layouts(), std::move(filter), survey_);
  ++filter_count_;
}

Document::Listed& Document::listed() {
  const std::tuple key{filter_count_, source_->findings_version(), source_->last(),
                       listing_.searched()};
  if (key == listed_.key) return listed_;
  listed_ = {key, listed_.version + 1};
  for (const Finding& finding : source_->findings())
    if (listing_.filter().empty() || listing_.has(finding.seq))
      listed_.findings.push_back(&finding);
  return listed_;
}

std::string Document::listed_findings_text() {
  const std::size_t count = source_->findings().size();
  return (listed_findings().size() == count ? "" : grouped(listed_findings().size()) + " of ") +
         grouped(count);
}

std::span<const Transit> Document::connection_packets(const Event& packet) {
  const std::optional<std::size_t> row = survey_ && packet.action == Action::observed
                                             ? survey_->connections.row_of(packet.object)
                                             : std::nullopt;
  if (!row) return {};
  if (std::exchange(packets_history_, history_version()) != history_version())
    connection_packets_.clear();
  return connection_packets_
      .try_emplace(*row, *survey_, *row, *history_, *source_, registry.layouts())
      .first->second.transits();
}

std::shared_ptr<const EventSet> Document::listed_events() {
  if (!listed().events) listed_.events = listing_.as_set();
  return listed_.events;
}

std::filesystem::path Document::bookmark_file() const {
  if (live_) return saved_copy_;
  if (!opened_.folder && access(opened_.capture.c_str(), W_OK) == 0 &&
      access(absolute(opened_.capture).parent_path().c_str(), W_OK) == 0)
    return opened_.capture;
  // The digest comes from the file, so it must not be able to name another place.
  const std::string& digest = source_->metadata().digest;
  if (state_folder_.empty() || digest.empty() ||
      digest.find_first_not_of("0123456789abcdef") != std::string::npos)
    return {};
  return state_folder_ / "bookmarks" / (digest + ".db");
}

void Document::set_bookmark(Seq seq, const std::optional<std::string>& note) {
  Bookmarks changed;
  if (note)
    changed[seq] = bookmarks_[seq] = note->substr(0, max_note_size);
  else
    bookmarks_.erase(seq);
  const std::filesystem::path file = bookmark_file();
  if (file.empty()) {
    has_unsaved_work = true;
    return;
  }
  std::error_code ignored;
  if (file.extension() == ".db" && !exists(file, ignored)) {
    create_directories(file.parent_path(), ignored);
    const std::ofstream made(file, std::ios::app);
  }
  write_bookmarks(file, changed, note ? Seq::none : seq);
}

void Document::adopt(std::shared_ptr<LiveRun> run, Seq seq) {
  run->commit();
  auto source = std::make_unique<Source>(run->capture());
  forget_verdict();
  source_.swap(source);
  live_ = std::move(run);
  set_filter(listing_.filter());
  state_paths_ = {};
  link_totals_ = LinkTotals(registry.layouts());
  searched_count = 0;
  before_history_ = state_ = {};
  history_.reset();
  origins_.clear();
  jumps_.clear();
  range.reset();
  saved_copy_.clear();
  told_ = Seq::none;
  bookmarks_.erase(bookmarks_.upper_bound(seq), bookmarks_.end());
  playback.playing = playback.follows_end = false;
  ++generation_;
  show(seq);
}

void Document::catch_up() {
  if (!live_ || source_->metadata().complete) return;
  live_->commit();
  source_->refresh();
}

void Document::note_saved(const std::filesystem::path& copy) {
  saved_copy_ = copy;
  has_unsaved_work = false;
}

void Document::note_scenario_saved(const std::filesystem::path& path, const std::string& text) {
  if (!opened_.config) return;
  opened_.file = opened_.config->name = path;
  opened_.config->text = text;
}

void Document::start(IncrementalJob job) {
  if (job_ && !job_->gives_way)
    throw InputError("wait for the work that is under way ({}), or cancel it",
                     job_->progress.label);
  job_ = std::make_shared<IncrementalJob>(std::move(job));
}

std::optional<Progress> Document::progress() const {
  if (job_) return job_->progress;
  if (!listing_.is_searching() || playback.playing) return std::nullopt;
  Progress filtering{"Filtering"};
  filtering.reach(raw(listing_.searched()), raw(source_->last()));
  return filtering;
}

void Document::cancel() {
  if (!job_) listing_.stop();
  job_.reset();
  catch_up();
  show(cursor());
}

bool Document::do_a_piece() {
  if (!source_->has_all_findings()) {
    source_->load_more_findings();
    if (source_->has_all_findings() && is_at_telling_event()) go_to_telling_event();
    note_involved();
  } else if (const std::shared_ptr<IncrementalJob> job = std::move(job_)) {
    // It is put back only if it neither ends, throws nor starts another.
    if (job->piece(job->progress) && !job_) job_ = job;
  } else if (listing_.is_searching()) {
    listing_.search();
  } else if (state_paths_.is_searching()) {
    state_paths_.search(*source_);
  } else if (link_totals_.is_counting()) {
    link_totals_.count(*source_);
  } else {
    return false;
  }
  return true;
}

bool Document::work(Deadline deadline, Time elapsed) {
  if (playback.playing && !job_) play(deadline, elapsed);
  bool worked = false;
  while (do_a_piece()) {
    worked = true;
    if (deadline.passed()) break;
  }
  is_resting_ = !worked && !playback.playing;
  return judge(deadline) || !is_resting_;
}

bool Document::judge(Deadline deadline) {
  const bool is_due = live_ ? source_->metadata().complete : !has_just_grown_;
  if (verdict_ || !is_due) return false;
  const bool may_wait = deadline.at == Deadline().at;
  // The first frame has the processor to itself.
  if (!std::exchange(has_had_a_frame_, true) && !may_wait) return true;
  if (!judging_)
    judging_ = start_judging(registry, {source_->path(), opened_.file, live_ != nullptr,
                                        std::exchange(opened_.import, nullptr)});
  if (std::optional<Judgement> judgement = judging_->take(may_wait ? deadline : Deadline::in({})))
    take_in(std::move(*judgement));
  return true;
}

void Document::take_in(Judgement judgement) {
  judging_.reset();
  verdict_ = std::move(judgement.stated);
  survey_ = std::move(judgement.survey);
  ++history_count_;  // So that the views take in what the survey adds to it.
  timing_ = PacketTiming(survey_);
  if (listing_.filter().needs_timing()) set_filter(listing_.filter());
  if (judgement.last == Seq::none) return;
  const bool follows_verdict = is_at_telling_event() && !playback.follows_end;
  unlisted_finding_count_ = judgement.unlisted_count;
  source_->replace_findings(std::move(judgement.findings));
  // Where the judge came upon damage, the capture ends for the panes too.
  static_cast<void>(source_->batch_at(judgement.last + 1));
  if (follows_verdict)
    go_to_telling_event();
  else if (cursor() > source_->last())
    show(source_->last());
  note_involved();
}

void Document::forget_verdict() {
  judging_.reset();
  verdict_.reset();
  survey_.reset();
  timing_ = PacketTiming();
  unlisted_finding_count_ = 0;
}

bool Document::poll() {
  const bool had_grown = std::exchange(has_just_grown_, false);
  if (!is_unfinished() || !source_->poll()) return had_grown;
  has_just_grown_ = is_unfinished();
  forget_verdict();
  show(playback.follows_end ? source_->last() : cursor());
  if (playback.follows_end && !is_unfinished()) go_to_telling_event();
  return true;
}

}  // namespace fabscope::gui
