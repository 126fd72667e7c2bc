#include "app/gui/document.h"

#include <fmt/core.h>

#include <algorithm>

#include "core/trace/describe.h"
#include "core/trace/text.h"

namespace fabscope::gui {
namespace {

constexpr std::uint64_t events_per_frame = 20'000;

}  // namespace

Document::Document(const Registry& known, const WindowRequest& request)
    : registry(known),
      title(printable(std::filesystem::path(request.file).filename().string())),
      source(known, request.file, request.recipe),
      filter_(Filter::parse_option(request.filter, known.filter_scope())) {
  // Nobody is there to run a scenario whose picture is wanted.
  if (!request.screenshot.empty()) source.extend_to(Seq{UINT64_MAX});
  source.extend_to(Seq{request.at.value_or(0)});
  if (request.at > source.event_count())
    throw InputError(fmt::format("{}: there is no event {}; the last is {}", request.file,
                                 request.at.value_or(0), source.event_count()));
  move_to(request.at ? *request.at : raw(telling_event()));
}

Seq Document::telling_event() {
  const std::vector<Finding>& findings = source.findings();
  if (!findings.empty())
    return source.first_failure(registry).value_or(
        std::ranges::max_element(findings, {}, &Finding::severity)->seq);
  // At the very end everything has been destroyed, so the last traffic shows more.
  const std::uint64_t last = source.event_count();
  for (std::uint64_t seq = last; seq > 0 && last - seq < events_per_frame; --seq)
    if (const auto event = source.event_at(Seq{seq}); event && event->kind() == Kind::ring)
      return event->seq;
  return Seq{last};
}

void Document::move_to(std::uint64_t seq) {
  source.extend_to(Seq{seq});
  // Reading may come upon damage, which shortens the capture.
  do {
    source.fold_to(state_, Seq{std::clamp<std::uint64_t>(seq, 1, source.event_count())});
    event_ = source.event_at(state_.seq());
  } while (!event_ && source.event_count() != 0);
  if (!event_) throw InputError(source.warning());
}

void Document::step(std::int64_t rows) {
  if (filter_.empty()) {
    move_to(static_cast<std::uint64_t>(
        std::max<std::int64_t>(1, static_cast<std::int64_t>(cursor()) + rows)));
    return;
  }
  const auto place = static_cast<std::int64_t>(cursor_row());
  const bool listed = std::ranges::binary_search(matches_, cursor());
  const std::int64_t wanted = place + rows - (rows > 0 && !listed ? 1 : 0);
  for (std::uint64_t spent = 0; wanted >= std::ssize(matches_) && spent < events_per_frame;
       ++spent) {
    source.extend_to(Seq{raw(filter_state_.seq()) + 1});
    if (!filtering()) break;
    search(1);
  }
  if (matches_.empty()) return;
  const Seq target = matches_[static_cast<std::size_t>(
      std::clamp<std::int64_t>(wanted, 0, std::ssize(matches_) - 1))];
  if ((target > cursor()) == (rows > 0)) move_to(raw(target));
}

void Document::go_to_finding(bool forwards) {
  const auto found = forwards ? findings_in(Seq{raw(cursor()) + 1}, Seq{UINT64_MAX})
                              : findings_in(Seq::none, Seq{raw(cursor()) - 1});
  if (!found.empty()) move_to(raw((forwards ? found.front() : found.back()).seq));
}

std::span<const Finding> Document::findings_in(Seq first, Seq last) const {
  const std::vector<Finding>& findings = source.findings();
  const auto begin = std::ranges::lower_bound(findings, first, {}, &Finding::seq);
  return {begin, std::ranges::upper_bound(begin, findings.end(), last, {}, &Finding::seq)};
}

ObjectId Document::node_of(ObjectId id) const {
  constexpr int max_depth = 32;
  const Object* object = state().find(id);
  for (int depth = 0; object != nullptr && object->type != ObjectType::node && depth < max_depth;
       ++depth)
    object = state().find(object->parent);
  return object == nullptr ? ObjectId::none : object->id;
}

bool Document::is_lit(ObjectId id) const {
  return id == event().object || id == selected ||
         std::ranges::any_of(findings_in(cursor(), cursor()), [&](const Finding& finding) {
           return std::ranges::find(finding.objects, id) != finding.objects.end();
         });
}

void Document::set_filter(std::string_view text) {
  filter_ = Filter::parse(text, registry.filter_scope());
  filter_state_ = {};
  matches_.clear();
}

void Document::search(std::uint64_t event_budget) {
  for (; event_budget > 0 && filtering(); --event_budget) {
    const auto event = source.event_at(Seq{raw(filter_state_.seq()) + 1});
    if (!event) return;
    filter_state_.apply(*event);
    if (filter_.matches(*event, filter_state_, registry.layouts())) matches_.push_back(event->seq);
  }
}

std::uint64_t Document::cursor_row() const {
  if (filter_.empty()) return raw(cursor()) - 1;
  return static_cast<std::uint64_t>(std::ranges::lower_bound(matches_, cursor()) -
                                    matches_.begin());
}

Row Document::row(std::uint64_t index) {
  return row_for(filter_.empty() ? Seq{index + 1} : matches_[index]);
}

Row Document::row_for(Seq seq) {
  constexpr std::size_t max_cached_rows = 8192;
  constexpr std::uint64_t rows_before = 64;
  if (const auto found = rows_.find(seq); found != rows_.end()) return found->second;
  if (rows_.size() > max_cached_rows) rows_.clear();
  // Going back means folding from a snapshot, so the rows above come along at once.
  const std::uint64_t first =
      seq > row_state_.seq() ? raw(seq) : std::max(raw(seq), rows_before + 1) - rows_before;
  for (std::uint64_t at = first; at <= raw(seq); ++at) {
    source.fold_to(row_state_, Seq{at});
    if (const auto event = source.event_at(Seq{at}))
      rows_[event->seq] = {event->seq,
                           event->time,
                           event->kind(),
                           name_of(event->action),
                           printable(row_state_.path(event->object)),
                           printable(headline(*event, row_state_, registry.layouts()))};
  }
  return rows_[seq];
}

bool Document::work(Time elapsed) {
  search(events_per_frame);
  if (playing) {
    owed_steps_ += std::chrono::duration<double>(elapsed).count() * events_per_second;
    const auto steps = static_cast<std::int64_t>(owed_steps_);
    owed_steps_ -= static_cast<double>(steps);
    const Seq before = cursor();
    if (steps > 0) step(steps);
    const bool stuck = steps > 0 && cursor() == before && !filtering();
    playing = source.growing() || (!stuck && raw(cursor()) < source.event_count());
  }
  return playing || filtering();
}

}  // namespace fabscope::gui
