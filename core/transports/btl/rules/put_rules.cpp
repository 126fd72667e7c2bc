#include <algorithm>

#include "core/transports/btl/rules/facts.h"
#include "core/transports/btl/rules/rules.h"

namespace fabscope::btl {
namespace {

constexpr Rule put_range{
    "btl.put-range", Severity::error, "A put lies outside a live registration",
    "Both descriptors, and any whose registration they borrow, have to live until the put ends. "
    "Also check the byte order of the remote address. The reference stops the DMA.",
    Premise::honest_peers};
constexpr Rule registration_limit{"btl.registration-limit", Severity::error,
                                  "A side has more than 16 registrations",
                                  "The device has no more handles than that."};
constexpr Rule put_early{
    "btl.put-early", Severity::error, "A put completes before its last byte has landed",
    "The caller may now reuse the source, or tell the peer to read the target. Look for another "
    "write to the status word, such as the one that ends a put from the peer.",
    Premise::honest_peers};
constexpr Rule put_failed{
    "btl.put-failed", Severity::warning, "A put ends without completing",
    "The driver refused the request, or the status word was not set within a second. Upstream "
    "would abort or spin for ever; the reference gives ERROR."};
constexpr Rule source_in_use{
    "btl.buffer-in-use", Severity::error, "The source of a put is written before the put completes",
    "The peer may get the old bytes, the new ones or a mixture. The source belongs to the BTL "
    "until the completion callback."};

struct PutNotes {
  struct Range {
    std::uint64_t address = 0;
    std::uint64_t size = 0;

    [[nodiscard]] bool holds(const Range& part) const {
      return part.address - address <= size && part.size <= size - (part.address - address);
    }
  };
  struct Put {
    Range source;
    Range target;
    std::uint64_t landed = 0;  ///< From the start of the target, without a gap.
  };

  std::map<ObjectId, Range> registrations;
  std::optional<Put> put;
};

class PutRules final : public Judge {
 public:
  explicit PutRules(const Court& court) : Judge(court) {
    on(own(Action::mapped).named(names::registration), &Facts::side_of,
       &PutRules::check_registration);
    on(own(Action::unmapped), &Facts::side_of, &PutRules::check_deregistration);
    on(own(Action::sent).named(names::dma), &Facts::side_of, &PutRules::check_request);
    on(own(Action::dma_write), &Facts::side_of, &PutRules::note_landing);
    on(own(Action::entered).named(names::put_complete), &Facts::side_of,
       &PutRules::check_completion);
    on(own(Action::removed).named(names::put_complete), &Facts::side_of, &PutRules::report_failure);
    on(Action::written, &PutRules::check_write);
    on(own({Action::changed, Action::destroyed}),
       [this](const Event& event) { sources_.erase(event.object); });
    on(own(Action::changed).named(names::in_put), &PutRules::add_source);
  }

 private:
  using Range = PutNotes::Range;
  struct Source : PutStart {
    Seq since;
  };

  void add_source(const Event& event) {
    sources_[event.object] = {event.as<PutStart>(), event.seq};
  }

  void check_write(const Event& event) {
    const auto write = event.as<MemoryAccess>();
    for (const auto& [fragment, source] : sources_)
      if (source.block == event.object && write.offset < source.size && write.size != 0)
        report(source_in_use, event, event.actor,
               fmt::format("{} is written before the put of event {} has completed",
                           state_.name(event.object), raw(source.since)),
               {fragment});
  }

  void note_landing(const Event& event, const Side& side) {
    const auto write = event.as<DmaAccess>();
    std::optional<PutNotes::Put>& put = notes_[side.peer].put;
    if (put && write.address == put->target.address + put->landed) put->landed += write.size;
  }

  void report_failure(const Event& event, const Side& side) {
    report(put_failed, event, facts_.caller_of(event), "a put of {} is given up",
           state_.name(side.endpoint));
    notes_[&side].put.reset();
  }

  bool is_registered(const Side& side, const Range& range) {
    return std::ranges::any_of(notes_[&side].registrations,
                               [&](const auto& entry) { return entry.second.holds(range); });
  }

  void check_registration(const Event& event, const Side& side) {
    const auto made = event.as<MappingCreation>();
    std::map<ObjectId, Range>& registrations = notes_[&side].registrations;
    registrations[event.object] = {made.address, made.size};
    if (registrations.size() > max_regions)
      report(registration_limit, event, "{} has {} registrations", state_.name(side.device),
             registrations.size());
  }

  void check_deregistration(const Event& event, const Side& side) {
    const auto gone = notes_[&side].registrations.extract(event.object);
    if (gone.empty()) return;
    const auto needs = [&](const std::optional<PutNotes::Put>& put, Range PutNotes::Put::* end) {
      return put && put->landed < put->target.size && gone.mapped().holds((*put).*end);
    };
    if (needs(notes_[&side].put, &PutNotes::Put::source) ||
        needs(notes_[side.peer].put, &PutNotes::Put::target))
      report(put_range, event, facts_.caller_of(event), "{:#x} is deregistered during a put",
             gone.mapped().address);
  }

  void check_request(const Event& event, const Side& side) {
    if (event.bytes.size() != dma::request_size) return;
    const auto range = [&](const dma::DescriptorFields& fields) {
      return Range{in_order(fields.address, side.order).get(event.bytes),
                   in_order(dma::transfer_size, side.order).get(event.bytes)};
    };
    const PutNotes::Put put{range(dma::local), range(dma::remote)};
    const bool has_source = is_registered(side, put.source);
    if (!has_source || !is_registered(*side.peer, put.target))
      report(put_range, event, facts_.caller_of(event),
             "the {} bytes at {:#x} that a put {} are not registered", put.source.size,
             has_source ? put.target.address : put.source.address, has_source ? "writes" : "reads");
    notes_[&side].put = put;
  }

  void check_completion(const Event& event, const Side& side) {
    const std::optional<PutNotes::Put> put = std::exchange(notes_[&side].put, {});
    const std::uint64_t size = event.as<CallbackEntry>().size;
    const std::uint64_t landed = put ? put->landed : 0;
    if (landed < size)
      report(put_early, event, "a put of {} completes when {} of its {} bytes have landed",
             state_.name(side.endpoint), landed, size);
  }

  const Facts& facts_ = facts<Facts>();
  std::map<const Side*, PutNotes> notes_;
  std::map<ObjectId, Source> sources_;  ///< By the fragment that is in a put.
};

}  // namespace

RuleSet put_rules() {
  return {{&put_range, &registration_limit, &put_early, &put_failed, &source_in_use},
          make_judge<PutRules>,
          transport_name};
}

}  // namespace fabscope::btl
