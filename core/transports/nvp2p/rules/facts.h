#pragma once

// What the rules remember of a trace: a fold over the providers' events.

#include <deque>
#include <map>

#include "core/trace/state.h"
#include "core/transports/nvp2p/wire/interface.h"

namespace fabscope::nvp2p {

struct GpuRecord {
  ObjectId id = ObjectId::none;
  Profile profile = Profile::current;
  std::uint64_t page_size_code = 0;
  std::uint64_t page_bytes = 0;
};

struct WindowRecord {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::uint64_t reserved = 0;
};

/// A call on a provider that has not returned. An argument that it does not have is 0.
struct CallRecord {
  std::string name;
  GpuRecord gpu;
  Seq seq = Seq::none;
  ObjectId actor = ObjectId::none;
  ObjectId process = ObjectId::none;
  std::uint64_t token = 0;
  std::uint64_t address = 0;
  std::uint64_t length = 0;
  std::uint64_t flags = 0;
  std::uint64_t table = 0;
  std::uint64_t mapping = 0;
  std::uint64_t pci_dev = 0;
  ObjectId data_block = ObjectId::none;
  bool has_callback = false;
};

struct PinRecord {
  ObjectId id = ObjectId::none;
  CallRecord get;
  bool persistent = false;
  std::uint64_t address = 0;
  std::uint64_t length = 0;
  ObjectId window = ObjectId::none;
  ObjectId block = ObjectId::none;
  ObjectId p2p_object = ObjectId::none;
  ObjectId table_block = ObjectId::none;
  std::uint64_t table = 0;

  std::string state;
  Seq ended = Seq::none;
  Seq ending_call = Seq::none;
  Seq table_freed = Seq::none;
  std::uint64_t callbacks_entered = 0;
  std::uint64_t callbacks_left = 0;

  // Kept by the checks.
  std::uint64_t late_put_count = 0;
  std::uint64_t free_call_count = 0;
  bool version_read = false;

  [[nodiscard]] bool live() const { return ended == Seq::none; }
  [[nodiscard]] bool was_revoked() const;
};

struct MappingRecord {
  ObjectId block = ObjectId::none;
  ObjectId pin = ObjectId::none;
  CallRecord map;
  std::uint64_t pointer = 0;
  bool freed = false;
  std::uint64_t free_call_count = 0;  ///< Kept by the checks.
};

/// Like the state, it is brought up to date after the checks have seen an event. Pins whose tables
/// are gone, and freed mappings, are forgotten beyond a bounded history.
class Facts {
 public:
  void apply(const Event& event, const State& state);

  /// The call that a `called` event begins, if it is on a provider.
  [[nodiscard]] std::optional<CallRecord> parse_call(const Event& event) const;
  /// What `apply` does with such an event.
  void begin_call(ObjectId thread, CallRecord call) { calls_[thread].push_back(std::move(call)); }

  // Each gives null for what it does not know.
  [[nodiscard]] const CallRecord* call_of(ObjectId thread) const;
  /// The call that the event returns from.
  [[nodiscard]] const CallRecord* call_ended_by(const Event& event) const;
  [[nodiscard]] const WindowRecord* window(ObjectId id) const;
  [[nodiscard]] PinRecord* pin(ObjectId id);
  [[nodiscard]] PinRecord* pin_with_block(ObjectId table_block);
  /// Those that the call's pointers name.
  [[nodiscard]] PinRecord* pin_of(const CallRecord& call);
  [[nodiscard]] MappingRecord* mapping_of(const CallRecord& call);

  [[nodiscard]] const std::map<ObjectId, PinRecord>& pins() const { return pins_; }
  [[nodiscard]] const std::map<ObjectId, const PinRecord*>& live_pins() const { return live_; }
  [[nodiscard]] const std::map<ObjectId, MappingRecord>& mappings() const { return mappings_; }

 private:
  using Pointer = std::pair<ObjectId, std::uint64_t>;  ///< A provider and an address.

  void on_created(const Event& event, const State& state);
  void on_changed(const Event& event);
  void on_mapping(const Event& event, const State& state);
  void on_freed(const Event& event);
  void forget_oldest();

  std::map<ObjectId, GpuRecord> gpus_;
  std::map<ObjectId, WindowRecord> windows_;
  std::map<ObjectId, std::vector<CallRecord>> calls_;  ///< By thread, outermost first.
  std::map<ObjectId, PinRecord> pins_;
  std::map<ObjectId, const PinRecord*> live_;
  std::map<ObjectId, ObjectId> pins_by_block_;
  std::map<ObjectId, MappingRecord> mappings_;
  std::map<Pointer, ObjectId> blocks_;
  std::deque<ObjectId> freed_blocks_;
};

/// True if the event has exactly those fields.
[[nodiscard]] bool has_shape(const Event& event, Shape shape);
/// 0 if the event lacks it.
[[nodiscard]] inline std::uint64_t value_of(const Event& event, const FieldSpec& field) {
  return event.value(field.name).value_or(0);
}
[[nodiscard]] inline ObjectId object_of(const Event& event, const FieldSpec& field) {
  return static_cast<ObjectId>(value_of(event, field));
}
[[nodiscard]] inline std::int64_t returned_value(const Event& event) {
  return static_cast<std::int64_t>(event.values[call_return::result]);
}

}  // namespace fabscope::nvp2p
