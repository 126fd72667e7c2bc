#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/transports/mlx5/rules/connection_judge.h"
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

struct WorkQueueNotes {
  struct Progress {
    bool entry_written = false;
    bool record_owed = false;
  };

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

class WorkQueueRules final : public ConnectionJudge<WorkQueueNotes> {
 public:
  explicit WorkQueueRules(const Court& court)
      : ConnectionJudge(court, {Kind::object, Kind::message, Kind::ring, Kind::mapping,
                                Kind::callback, Kind::lock, Kind::return_}) {}

 private:
  void judge_connection(const Event& event, Case& notes) override {
    if (event.object == notes.sq || event.object == notes.rq) on_work_queue(event, notes);
    if (event.action == Action::mapped) on_mapped(event, notes);
    if (event.action == Action::unmapped) std::erase(notes.fresh_mappings, event.object);
    if (event.kind() == Kind::callback) on_callback(event, notes);
    if (event.action == Action::unlocked && event.name == names::sq_lock)
      check_backlog(event, notes);
    if (event.action == Action::unlocked || event.action == Action::returned) {
      check_record_written(event, notes.send);
      check_record_written(event, notes.receive);
    }
  }

  void on_work_queue(const Event& event, Case& notes) {
    const bool send = event.object == notes.sq;
    WorkQueueNotes::Progress& progress = send ? notes.send : notes.receive;
    const RingState& queue = ring(event.object);
    if (event.action == Action::sent) {
      check_record_written(event, progress);
      progress.entry_written = true;
      on_entry(event, notes, queue);
    } else if (event.action == Action::produced) {
      progress.record_owed = true;
    } else if (event.action == Action::published && event.name == names::doorbell) {
      const std::uint64_t due = send ? queue.producer : queue.producer & wqe_counter_mask;
      if (!std::exchange(progress, {}).entry_written)
        report(doorbell_record, event, "the doorbell record is written before the entry");
      else if (event.values[ring_move::to] != due)
        report(doorbell_record, event,
               fmt::format("the doorbell record of {} is set to {}, not {}",
                           state_.name(event.object), event.values[ring_move::to], due));
    } else if (event.action == Action::consumed && send && !notes.posted.empty()) {
      notes.completing = notes.posted.front();
      notes.posted.pop_front();
    } else if (event.action == Action::consumed && !send && !notes.receive_mappings.empty()) {
      notes.received_mappings = std::move(notes.receive_mappings.front());
      notes.receive_mappings.pop_front();
    }
  }

  void on_entry(const Event& event, Case& notes, const RingState& queue) {
    const std::uint64_t slot = event.values[ring_entry::slot];
    if (queue.slots != 0 && slot != queue.producer % queue.slots)
      report(slot_mismatch, event,
             fmt::format("the entry for pc {} of {} is written to slot {}", queue.producer,
                         state_.name(event.object), slot));
    if (event.object == notes.rq) {
      notes.receive_mappings.push_back(std::exchange(notes.fresh_mappings, {}));
      return;
    }
    const ObjectId request = event.object_at(ring_entry::request);
    notes.posted.push_back(request);
    const auto place = std::ranges::find(notes.accepted, request);
    if (place == notes.accepted.end()) return;
    if (place != notes.accepted.begin())
      report(send_order, event,
             fmt::format("a send overtakes {} that were accepted before it",
                         place - notes.accepted.begin()));
    notes.accepted.erase(place);
  }

  void check_record_written(const Event& event, WorkQueueNotes::Progress& progress) {
    if (std::exchange(progress.record_owed, false))
      report(doorbell_record, event,
             "an entry was posted, but its doorbell record was not updated");
  }

  void check_backlog(const Event& event, const Case& notes) {
    const RingState& sq = ring(notes.sq);
    const std::uint64_t waiting = ring(notes.backlog).used();
    if (waiting != 0 && sq.used() < sq.slots && is_active(notes))
      report(backlog_idle, event,
             fmt::format("the backlog holds {}, but only {} of {} slots are in use", waiting,
                         sq.used(), sq.slots));
  }

  void on_mapped(const Event& event, Case& notes) {
    const bool send = event.name == names::send_mapping;
    if (!send && event.name != names::receive_mapping) return;
    notes.fresh_mappings.push_back(event.object);
    const auto direction = static_cast<Direction>(event.values[mapping_creation::direction]);
    if (direction != (send ? Direction::to_device : Direction::from_device))
      report(buffer_direction, event,
             fmt::format("a {} buffer is mapped {}", event.name, name_of(direction)));
  }

  void on_callback(const Event& event, Case& notes) {
    if (event.name == names::recv_cb && event.action == Action::entered)
      check_unmapped(event, notes.received_mappings);
    if (event.name != names::complete || event.action == Action::left) return;
    if (event.action == Action::registered) {
      notes.accepted.push_back(event.object);
      notes.send_mappings[event.object] = std::exchange(notes.fresh_mappings, {});
      return;
    }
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
        report(still_mapped, Evidence::of(event), event.actor,
               fmt::format("{} runs before its buffer is unmapped", event.name), {mapping});
  }
};

}  // namespace

RuleSet work_queue_rules() {
  return {{&slot_mismatch, &backlog_idle, &send_order, &doorbell_record, &buffer_direction,
           &still_mapped},
          make_judge<WorkQueueRules>,
          transport_name};
}

}  // namespace fabscope::mlx5
