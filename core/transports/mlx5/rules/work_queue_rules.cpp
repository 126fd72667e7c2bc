#include <algorithm>
#include <map>

#include "core/transports/mlx5/rules/facts.h"
#include "core/transports/mlx5/rules/rules.h"

namespace fabscope::mlx5 {
namespace {

constexpr Rule slot_mismatch{
    "mlx5.slot-mismatch", Severity::error, "A work queue's slots do not match its counters",
    "The occupied slots must be exactly those from cc to pc - 1: an entry goes into slot pc mod "
    "size, and a completion takes the buffer that was posted at cc."};
constexpr Rule backlog_idle{
    "mlx5.backlog-idle", Severity::error, "Sends wait in the backlog while the send queue has room",
    "Each send completion must post the head of the backlog. Otherwise a later send overtakes it, "
    "or it waits for ever."};
constexpr Rule send_order{"mlx5.send-order", Severity::error,
                          "Sends are posted in another order than they were accepted",
                          "A reliable connection promises the order in which send returned 0."};
constexpr Rule doorbell_record{
    "mlx5.doorbell", Severity::error, "A doorbell record is early, wrong or missing",
    "The entry must be written first, and then the record must equal pc: all 32 bits for the send "
    "queue, the low 16 for the receive queue. Otherwise the NIC reads a stale entry, or none."};
constexpr Rule buffer_direction{
    "mlx5.direction", Severity::error, "A buffer is mapped in the wrong direction",
    "Sends are mapped to_device and receives from_device, whatever the caller left in dma_dir."};
constexpr Rule still_mapped{
    "mlx5.still-mapped", Severity::error, "A callback gets a buffer that is still mapped",
    "The callback may read or free the buffer, so it must be unmapped first."};

class WorkQueueRules final : public Judge {
 public:
  explicit WorkQueueRules(const Court& court) : Judge(court) {
    using Self = WorkQueueRules;
    constexpr auto locate = &Facts::locate;
    constexpr auto at_queue = &Facts::locate_at<&Parts::sq, &Parts::rq>;
    on(own(Action::sent), at_queue, &Self::on_entry);
    on(own(Action::produced), at_queue, &Self::on_produced);
    on(own(Action::published).named(names::doorbell), at_queue, &Self::check_doorbell);
    on(own(Action::consumed), at_queue, &Self::on_consumed);
    on(own(Action::mapped).named(names::send_mapping), locate,
       &Self::on_mapped<Direction::to_device>);
    on(own(Action::mapped).named(names::receive_mapping), locate,
       &Self::on_mapped<Direction::from_device>);
    on(own(Action::unmapped), locate, &Self::on_unmapped);
    on(own(Action::entered).named(names::recv_cb), locate, &Self::on_received);
    on(own(Action::registered).named(names::complete), locate, &Self::on_accepted);
    on(own({Action::entered, Action::removed}).named(names::complete), locate, &Self::on_completed);
    on(own(Action::unlocked).named(names::sq_lock), locate, &Self::check_backlog);
    on(own({Action::unlocked, Action::returned}), locate, &Self::check_records);
    on(connection_destroyed, [this](const Event& event) { notes_.erase(event.object); });
  }

 private:
  struct Progress {
    bool entry_written = false;
    bool record_owed = false;
  };

  struct Notes {
    std::vector<ObjectId> fresh_mappings;  ///< Made for a buffer that is about to be queued.
    std::map<ObjectId, std::vector<ObjectId>> send_mappings;  ///< By completion.
    std::deque<ObjectId> accepted;
    std::deque<ObjectId> posted;
    ObjectId completing = ObjectId::none;
    std::deque<std::vector<ObjectId>> receive_mappings;
    std::vector<ObjectId> received_mappings;
    Progress send;
    Progress receive;
  };

  Progress& progress_of(ObjectId queue, const Parts& parts) {
    Notes& notes = notes_[parts.connection];
    return queue == parts.sq ? notes.send : notes.receive;
  }

  void on_entry(const Event& event, const Parts& parts) {
    Progress& progress = progress_of(event.object, parts);
    check_record_written(event, progress);
    progress.entry_written = true;
    const auto entry = event.as<RingEntry>();
    const RingState& queue = facts_.ring(event.object);
    if (queue.slots != 0 && entry.slot != queue.producer % queue.slots)
      report(slot_mismatch, event, "the entry for pc {} of {} is written to slot {}",
             queue.producer, state_.name(event.object), *entry.slot);
    Notes& notes = notes_[parts.connection];
    if (event.object == parts.rq) {
      notes.receive_mappings.push_back(std::exchange(notes.fresh_mappings, {}));
      return;
    }
    notes.posted.push_back(entry.request);
    const auto place = std::ranges::find(notes.accepted, *entry.request);
    if (place == notes.accepted.end()) return;
    if (place != notes.accepted.begin())
      report(send_order, event, "a send overtakes {} that were accepted before it",
             place - notes.accepted.begin());
    notes.accepted.erase(place);
  }

  void on_produced(const Event& event, const Parts& parts) {
    progress_of(event.object, parts).record_owed = true;
  }

  void check_doorbell(const Event& event, const Parts& parts) {
    const std::uint64_t producer = facts_.ring(event.object).producer;
    const std::uint64_t due = event.object == parts.sq ? producer : producer & wqe_counter_mask;
    const std::uint64_t record = event.as<RingMove>().to;
    if (!std::exchange(progress_of(event.object, parts), {}).entry_written)
      report(doorbell_record, event, "the doorbell record is written before the entry");
    else if (record != due)
      report(doorbell_record, event, "the doorbell record of {} is set to {}, not {}",
             state_.name(event.object), record, due);
  }

  void on_consumed(const Event& event, const Parts& parts) {
    Notes& notes = notes_[parts.connection];
    if (event.object == parts.sq && !notes.posted.empty()) {
      notes.completing = notes.posted.front();
      notes.posted.pop_front();
    } else if (event.object == parts.rq && !notes.receive_mappings.empty()) {
      notes.received_mappings = std::move(notes.receive_mappings.front());
      notes.receive_mappings.pop_front();
    }
  }

  void check_records(const Event& event, const Parts& parts) {
    Notes& notes = notes_[parts.connection];
    check_record_written(event, notes.send);
    check_record_written(event, notes.receive);
  }

  void check_record_written(const Event& event, Progress& progress) {
    if (std::exchange(progress.record_owed, false))
      report(doorbell_record, event,
             "an entry was posted, but its doorbell record was not updated");
  }

  void check_backlog(const Event& event, const Parts& parts) {
    const RingState& sq = facts_.ring(parts.sq);
    const std::uint64_t waiting = facts_.ring(parts.backlog).used();
    if (waiting != 0 && sq.used() < sq.slots && facts_.is_active(parts))
      report(backlog_idle, event, "the backlog holds {}, but only {} of {} slots are in use",
             waiting, sq.used(), sq.slots);
  }

  template <Direction Due>
  void on_mapped(const Event& event, const Parts& parts) {
    notes_[parts.connection].fresh_mappings.push_back(event.object);
    if (const Direction direction = event.as<MappingCreation>().direction; direction != Due)
      report(buffer_direction, event, "a {} buffer is mapped {}", event.name, name_of(direction));
  }

  void on_unmapped(const Event& event, const Parts& parts) {
    std::erase(notes_[parts.connection].fresh_mappings, event.object);
  }

  void on_received(const Event& event, const Parts& parts) {
    check_unmapped(event, notes_[parts.connection].received_mappings);
  }

  void on_accepted(const Event& event, const Parts& parts) {
    Notes& notes = notes_[parts.connection];
    notes.accepted.push_back(event.object);
    notes.send_mappings[event.object] = std::exchange(notes.fresh_mappings, {});
  }

  void on_completed(const Event& event, const Parts& parts) {
    Notes& notes = notes_[parts.connection];
    // A flush follows no completion, and has an order of its own.
    const ObjectId due = std::exchange(notes.completing, ObjectId::none);
    if (due != ObjectId::none && due != event.object)
      report(slot_mismatch, event,
             "a completion takes another buffer than the one that was posted at cc");
    if (const auto entry = notes.send_mappings.extract(event.object); !entry.empty())
      check_unmapped(event, entry.mapped());
  }

  void check_unmapped(const Event& event, const std::vector<ObjectId>& mappings) {
    for (const ObjectId mapping : mappings)
      if (!state_.is_dead(mapping))
        report(still_mapped, event, event.actor,
               fmt::format("{} runs before its buffer is unmapped", event.name), {mapping});
  }

  const Facts& facts_ = facts<Facts>();
  ByConnection<Notes> notes_;
};

}  // namespace

RuleSet work_queue_rules() {
  return {{&slot_mismatch, &backlog_idle, &send_order, &doorbell_record, &buffer_direction,
           &still_mapped},
          make_judge<WorkQueueRules>,
          transport_name};
}

}  // namespace fabscope::mlx5
