// A completion queue's ring, its latched error, and what is bound to what.

#include "core/scenario/errno_names.h"
#include "core/transports/usnic/rules/facts.h"
#include "core/transports/usnic/rules/rules.h"

namespace fabscope::usnic {
namespace {

constexpr Rule entry_color{
    "usnic.color", Severity::error, "A CQ entry has the wrong colour or slot",
    "Entries have colour 1 on the first pass through the ring, 0 on the second, and so on. That is "
    "all that tells a new entry from an old one."};
constexpr Rule queue_overflow{"usnic.cq-overflow", Severity::error,
                              "A CQ has more unread entries than it can hold",
                              "A real VIC cannot see that, and overwrites them; the reference's "
                              "holds new ones back. A receive takes an entry for each descriptor "
                              "that it uses, so size the CQ for the credits of all its rings.",
                              Premise::honest_peers};
constexpr Rule error_latch{"usnic.latch", Severity::error,
                           "A read of a CQ disagrees with its entries or its latched error",
                           "A read gives the completions before an error. Further reads give "
                           "-FI_EAVAIL and consume nothing, until one fi_cq_readerr has taken it."};
constexpr Rule lifecycle{"usnic.lifecycle", Severity::error,
                         "An endpoint is without a CQ or address vector that it needs",
                         "fi_enable needs a CQ for each direction, and a CQ or address vector that "
                         "is bound refuses to close."};

class QueueRules final : public Judge {
 public:
  explicit QueueRules(const Court& court) : Judge(court) {
    on(own(Action::changed).named(names::enabled), &Facts::endpoint, &QueueRules::check_enabling);
    on(own(Action::destroyed), &QueueRules::check_unbound);
    on(own({Action::sent, Action::delivered}).named(names::cqe), &Facts::queue,
       &QueueRules::check_entry);
    on(own(Action::returned), &Facts::queue, &QueueRules::check_read);
  }

 private:
  void check_entry(const Event& event, const QueueFacts& queue) const {
    if (event.bytes.size() != descriptor_size) return;
    const std::uint64_t slot = event.as<RingEntry>().slot;
    const bool written = event.action == Action::sent;
    const std::uint64_t number = written ? queue.written : queue.read;
    const std::uint64_t color = 1 - number / queue.size % 2;
    if (cq::color.get(event.bytes) != color || slot != number % queue.size)
      report(entry_color, event, "entry {} is {} with colour {} in slot {}, not {} in {}", number,
             written ? "written" : "taken", cq::color.get(event.bytes), slot, color,
             number % queue.size);
    if (written && queue.written - queue.read == queue.size - 1)
      report(queue_overflow, event, queue.owner, "{} gets a further entry while {} are unread",
             state_.name(queue.id), queue.size - 1);
    if (!written && queue.latched)
      report(error_latch, event, queue.provider, "an entry is consumed while an error is latched");
  }

  void check_read(const Event& event, const QueueFacts& queue) const {
    if (facts_.reading != &queue) return;
    std::int64_t due = queue.with_sources ? 0 : -EAGAIN;
    if (event.name == names::cq_readerr)
      due = queue.latched ? 1 : -EAGAIN;
    else if (queue.success_count != 0)
      due = static_cast<std::int64_t>(queue.success_count);
    else if (queue.latched)
      due = -fi::eavail;
    if (result_of(event) != due)
      report(error_latch, event, queue.provider, "{} gives {}, not {}", event.name,
             result_text(result_of(event)), result_text(due));
  }

  void check_enabling(const Event& event, const EndpointFacts& /*endpoint*/) const {
    if (event.bytes.size() == settings::size &&
        (settings::tx_cq.get(event.bytes) == 0 || settings::rx_cq.get(event.bytes) == 0))
      report(lifecycle, event, state_.name(event.object) + " is enabled without both CQs");
  }

  void check_unbound(const Event& event) const {
    for (const auto& [id, endpoint] : facts_.endpoints)
      if (event.object == endpoint.tx_cq || event.object == endpoint.rx_cq ||
          event.object == endpoint.av)
        report(lifecycle, event, endpoint.provider, "{} is closed while it is bound to {}",
               state_.name(event.object), state_.name(id));
  }

  const Facts& facts_ = facts<Facts>();
};

}  // namespace

RuleSet queue_rules() {
  return {{&entry_color, &queue_overflow, &error_latch, &lifecycle},
          make_judge<QueueRules>,
          transport_name};
}

}  // namespace fabscope::usnic
