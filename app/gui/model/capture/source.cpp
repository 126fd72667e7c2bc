#include "app/gui/model/capture/source.h"

#include <algorithm>

namespace fabscope::gui {

bool is_listed_before(const Finding& one, const Finding& other) {
  return std::tie(one.seq, other.severity, one.rule, one.message) <
         std::tie(other.seq, one.severity, other.rule, other.message);
}

Source::Source(const std::filesystem::path& capture) : reader_(capture) {
  static_cast<void>(batch_at(Seq{1}));
  reader_.require_events();
  load_more_findings();
}

const Source::Summary* Source::summary_at(Seq seq) const {
  const auto all = summaries();
  const auto found = std::ranges::lower_bound(all, seq, {}, &Summary::last);
  return found == all.end() || seq == Seq::none ? nullptr : &*found;
}

std::string Source::warning() const {
  const std::string text = reader_.warning();
  return text.substr(std::min(text.size(), path().string().size() + 2));
}

void Source::refresh() {
  const Seq before = last();
  reader_.refresh();
  if (stored_findings_) {
    if (last() == before && !metadata().complete) return;
    findings_ = std::move(*stored_findings_);
    stored_findings_.reset();
    ++findings_version_;
  }
  load_more_findings();
}

bool Source::poll() {
  if (metadata().complete) return false;
  std::error_code error;
  const auto written = std::filesystem::last_write_time(path(), error);
  const std::pair stamp{written, std::filesystem::file_size(path(), error)};
  // Two commits can fall within one tick of the file's clock.
  const bool is_recent =
      std::chrono::abs(decltype(written)::clock::now() - written) < std::chrono::seconds(2);
  if (error || (std::exchange(stamp_, stamp) == stamp && !is_recent)) return false;
  const Seq before = last();
  refresh();
  return last() != before || metadata().complete;
}

std::span<const Finding> Source::findings(Seq from, Seq to) const {
  const auto begin = std::ranges::lower_bound(findings_, from, {}, &Finding::seq);
  return {begin, std::ranges::upper_bound(begin, findings_.end(), std::min(to, last()), {},
                                          &Finding::seq)};
}

const Finding* Source::finding_at(Seq seq) const {
  const auto here = findings(seq, seq);
  return here.empty() ? nullptr : here.data();
}

void Source::load_more_findings() {
  constexpr std::size_t piece = 2048;
  std::vector<Finding> more;
  if (findings_.size() < max_listed_findings) more = reader_.findings_after(findings_place_, piece);
  has_all_findings_ = more.size() < piece;
  if (more.empty()) return;
  // A rule may decide late, so these can belong among those before.
  const Seq earliest = std::ranges::min_element(more, {}, &Finding::seq)->seq;
  const auto settled =
      std::ranges::lower_bound(findings_, earliest, {}, &Finding::seq) - findings_.begin();
  std::ranges::move(more, std::back_inserter(findings_));
  std::sort(findings_.begin() + settled, findings_.end(), is_listed_before);
  ++findings_version_;
}

void Source::replace_findings(std::vector<Finding> findings) {
  findings_.swap(findings);
  if (!metadata().complete && !stored_findings_) stored_findings_ = std::move(findings);
  has_all_findings_ = true;
  ++findings_version_;
}

std::shared_ptr<const Batch> Source::batch_at(Seq seq) {
  auto found = cache_.lower_bound(seq);
  if (found == cache_.end() || found->second.batch->events().front().seq > seq) {
    Cached fresh{reader_.batch_at(seq), sizeof(Batch)};
    if (!fresh.batch) return nullptr;
    for (const Event& event : fresh.batch->events())
      fresh.size += sizeof event + event.bytes.size();
    cache_size_ += fresh.size;
    make_room();
    found = cache_.emplace(fresh.batch->events().back().seq, fresh).first;
  }
  found->second.last_use = ++use_count_;
  return found->second.batch;
}

void Source::make_room() {
  constexpr std::size_t max_size = std::size_t{48} << 20U;
  constexpr std::size_t max_count = 4096;
  while (!cache_.empty() && (cache_size_ > max_size || cache_.size() > max_count)) {
    const auto oldest =
        std::ranges::min_element(cache_, {}, [](const auto& it) { return it.second.last_use; });
    cache_size_ -= oldest->second.size;
    cache_.erase(oldest);
  }
}

std::span<const Event> Source::events_from(Seq seq) {
  const auto batch = batch_at(seq);
  if (!batch) return {};
  return batch->events().subspan(raw(seq) - raw(batch->events().front().seq));
}

EventPtr Source::event_at(Seq seq) {
  const auto batch = batch_at(seq);
  return batch ? EventPtr(batch, events_from(seq).data()) : nullptr;
}

void Source::fold_to(State& state, Seq seq) {
  constexpr std::uint64_t near = 16'384;
  if (seq < state.seq() || seq > state.seq() + near) {
    State snapshot = reader_.snapshot_before(seq);
    if (seq < state.seq() || snapshot.seq() > state.seq()) state = std::move(snapshot);
  }
  while (state.seq() < seq) {
    const auto events = events_from(state.seq() + 1);
    if (events.empty()) break;
    for (const Event& event : events.first(std::min(events.size(), raw(seq) - raw(state.seq()))))
      state.apply(event);
  }
}

}  // namespace fabscope::gui
