// A completion queue's ring, its latched error, and what is bound to what.

#include <fmt/core.h>

#include "core/scenario/errno_names.h"
#include "core/transports/usnic/rules/facts.h"

namespace fabscope::usnic {
namespace {

constexpr Rule entry_color{
    "usnic.color", Severity::error, "A CQ entry has the wrong colour or slot",
    "Entries have colour 1 on the first pass through the ring, 0 on the second, and so on. That is "
    "all that tells a new entry from an old one."};
constexpr Rule queue_overflow{
    "usnic.cq-overflow", Severity::error, "A CQ has more unread entries than it can hold",
    "A real VIC cannot see that, and overwrites them; the reference's holds new ones back. A "
    "receive takes an entry for each descriptor that it uses, so size the CQ for the credits of "
    "all "
    "its rings.",
    Premise::honest_peers};
constexpr Rule error_latch{
    "usnic.latch", Severity::error,
    "A read of a CQ disagrees with its entries or its latched error",
    "A read gives the completions before an error. Further reads give -FI_EAVAIL and consume "
    "nothing, until one fi_cq_readerr has taken it."};
constexpr Rule lifecycle{
    "usnic.lifecycle", Severity::error,
    "An endpoint is without a CQ or address vector that it needs",
    "fi_enable needs a CQ for each direction, and a CQ or address vector that is bound refuses to "
    "close."};

void check_entry(const Hearing& hearing, const QueueFacts& queue) {
  const Event& event = hearing.event;
  const bool written = event.action == Action::sent;
  const std::uint64_t number = written ? queue.written : queue.read;
  const std::uint64_t color = 1 - number / queue.size % 2;
  if (cq::color.get(event.bytes) != color || event.values[ring_entry::slot] != number % queue.size)
    hearing.charge(entry_color, event.actor,
                   fmt::format("entry {} is {} with colour {} in slot {}, not {} in {}", number,
                               written ? "written" : "taken", cq::color.get(event.bytes),
                               event.values[ring_entry::slot], color, number % queue.size));
  if (written && queue.written - queue.read == queue.size - 1)
    hearing.charge(queue_overflow, queue.owner,
                   fmt::format("{} gets a further entry while {} are unread",
                               hearing.state.name(queue.id), queue.size - 1));
  if (!written && queue.latched)
    hearing.charge(error_latch, queue.provider, "an entry is consumed while an error is latched");
}

void check_read(const Hearing& hearing, const QueueFacts& queue) {
  std::int64_t due = queue.with_sources ? 0 : -EAGAIN;
  if (hearing.event.name == names::cq_readerr)
    due = queue.latched ? 1 : -EAGAIN;
  else if (queue.success_count != 0)
    due = static_cast<std::int64_t>(queue.success_count);
  else if (queue.latched)
    due = -fi::eavail;
  if (hearing.result() != due)
    hearing.charge(error_latch, queue.provider,
                   fmt::format("{} gives {}, not {}", hearing.event.name,
                               result_text(hearing.result()), result_text(due)));
}

void check_bindings(const Hearing& hearing) {
  const Event& event = hearing.event;
  if (hearing.is(Action::changed, names::enabled) && hearing.endpoint != nullptr &&
      event.bytes.size() == settings::size &&
      (settings::tx_cq.get(event.bytes) == 0 || settings::rx_cq.get(event.bytes) == 0))
    hearing.charge(lifecycle, event.actor,
                   hearing.state.name(event.object) + " is enabled without both CQs");
  if (event.action != Action::destroyed) return;
  for (const auto& [id, endpoint] : hearing.facts.endpoints)
    if (event.object == endpoint.tx_cq || event.object == endpoint.rx_cq ||
        event.object == endpoint.av)
      hearing.charge(lifecycle, endpoint.provider,
                     fmt::format("{} is closed while it is bound to {}",
                                 hearing.state.name(event.object), hearing.state.name(id)));
}

void hear_queue(const Hearing& hearing) {
  check_bindings(hearing);
  const Event& event = hearing.event;
  if (hearing.queue == nullptr) return;
  if (event.name == names::cqe && event.bytes.size() == descriptor_size)
    check_entry(hearing, *hearing.queue);
  if (event.action == Action::returned && hearing.facts.reading == hearing.queue)
    check_read(hearing, *hearing.queue);
}

}  // namespace

RuleGroup queue_rules() {
  return {{&entry_color, &queue_overflow, &error_latch, &lifecycle}, hear_queue};
}

}  // namespace fabscope::usnic
