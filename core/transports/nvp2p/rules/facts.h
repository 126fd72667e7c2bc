#pragma once

// What the rules remember of a trace: a fold over the providers' events.

#include <deque>
#include <map>
#include <set>

#include "core/base/range_index.h"
#include "core/rules/subscriber.h"
#include "core/transports/nvp2p/wire/events.h"

namespace fabscope::nvp2p {

constexpr Interest own(Interest it) { return it.from(transport_name); }

struct GpuRecord {
  ObjectId id = ObjectId::none;
  Profile profile = Profile::current;
  std::uint64_t page_size_code = 0;
  std::uint64_t page_bytes = 0;
};

/// Those of any call that the rules need. One that the call does not have is 0.
struct CallArguments : TypedValues {
  fields::Process process;
  fields::Token token;
  fields::Address address;
  fields::Length length;
  fields::Flags flags;
  fields::Table table;
  fields::DmaMapping mapping;
  fields::PciDev pci_dev;
  fields::DataBlock data_block;
  fields::HasCallback has_callback;
};

/// A call on a provider that has not returned.
struct CallRecord : CallArguments {
  std::string name;
  GpuRecord gpu;
  Seq seq = Seq::none;
  ObjectId actor = ObjectId::none;
};

struct PinRecord : PinCreation {
  ObjectId id = ObjectId::none;
  CallRecord get;
  bool persistent = false;
  std::uint64_t table = 0;

  std::string state;
  Seq ended = Seq::none;
  Seq ending_call = Seq::none;
  Seq table_freed = Seq::none;
  std::uint64_t callbacks_entered = 0;
  std::uint64_t callbacks_left = 0;

  [[nodiscard]] bool live() const { return ended == Seq::none; }
  [[nodiscard]] bool was_revoked() const {
    return state == names::revoking || state == names::revoked;
  }
};

struct ExtentRecord : ExtentCreation {
  std::uint64_t pin_count = 0;  ///< Of the live pins that it meets.

  /// Whether a pin or another extent is of the same list, and has a page in common with it.
  [[nodiscard]] bool meets(const auto& other) const {
    return *block == other.block && *window == other.window && *persistent == other.persistent &&
           address < other.address + other.length && other.address < address + length;
  }
};

struct MappingRecord {
  ObjectId block = ObjectId::none;
  ObjectId pin = ObjectId::none;
  CallRecord map;
  std::uint64_t pointer = 0;
  bool freed = false;
};

/// Pins whose tables are gone, and freed mappings, are forgotten beyond a bounded history.
class Facts final : public Subscriber {
 public:
  explicit Facts(const Court& court);

  // What an event is about, if that is known.
  template <class Values>
  [[nodiscard]] std::optional<Values> values_of(const Event& event) const {
    return event.has<Values>() ? std::optional(event.as<Values>()) : std::nullopt;
  }
  [[nodiscard]] const GpuRecord* gpu_of(const Event& event) const {
    return entry_or_null(gpus_, event.object);
  }
  [[nodiscard]] std::optional<CallRecord> call_begun_by(const Event& event) const;
  [[nodiscard]] const CallRecord* call_around(const Event& event) const;
  [[nodiscard]] const CallRecord* call_ended_by(const Event& event) const;
  [[nodiscard]] const PinRecord* pin_of(const Event& event) const { return pin(event.object); }
  [[nodiscard]] const PinRecord* pin_of_callback(const Event& event) const;
  [[nodiscard]] const PinRecord* pin_of_table(const Event& event) const {
    return pin_with_block(event.object);
  }

  // Each gives null for what it does not know.
  [[nodiscard]] const WindowCreation* window(ObjectId id) const {
    return entry_or_null(windows_, id);
  }
  [[nodiscard]] const PinRecord* pin(ObjectId id) const { return entry_or_null(pins_, id); }
  [[nodiscard]] const ExtentRecord* extent(ObjectId id) const {
    return entry_or_null(extents_, id);
  }
  [[nodiscard]] const PinRecord* pin_with_block(ObjectId table_block) const;
  /// Those that the call's pointers name.
  [[nodiscard]] const PinRecord* pin_given_to(const CallRecord& call) const;
  [[nodiscard]] const MappingRecord* mapping_given_to(const CallRecord& call) const;

  // Each gives the oldest first.
  [[nodiscard]] std::vector<ObjectId> extents_meeting(const auto& pin_or_extent) const {
    std::vector<ObjectId> found = extent_places_.near(pin_or_extent);
    std::erase_if(found, [&](ObjectId id) { return !extents_.at(id).meets(pin_or_extent); });
    return found;
  }
  [[nodiscard]] std::vector<ObjectId> live_pins_meeting(const ExtentRecord& extent) const;
  /// Those whose callback's data lies in the block.
  [[nodiscard]] std::vector<ObjectId> live_pins_with_data(ObjectId block) const;

  [[nodiscard]] const std::map<ObjectId, PinRecord>& pins() const { return pins_; }
  [[nodiscard]] const std::map<ObjectId, const PinRecord*>& live_pins() const { return live_; }
  [[nodiscard]] const std::map<ObjectId, MappingRecord>& mappings() const { return mappings_; }

 private:
  using Pointer = std::pair<ObjectId, std::uint64_t>;  ///< A provider and an address.

  /// Pins or extents, by their blocks and addresses.
  class Places {
   public:
    void add(ObjectId id, const auto& range) {
      by_block_[range.block].add(range.address, range.length, id);
    }
    void remove(ObjectId id, const auto& range) {
      RangeIndex<ObjectId>& index = by_block_[range.block];
      index.remove(range.address, range.length, id);
      if (index.empty()) by_block_.erase(range.block);
    }
    [[nodiscard]] std::vector<ObjectId> near(const auto& range) const {
      std::vector<ObjectId> found;
      if (const auto* index = entry_or_null(by_block_, range.block))
        index->find_near(range.address, range.length, found);
      std::ranges::sort(found);
      return found;
    }

   private:
    std::map<ObjectId, RangeIndex<ObjectId>> by_block_;
  };

  void add_gpu(const Event& event, const GpuCreation& gpu);
  void add_window(const Event& event, const WindowCreation& made) { windows_[event.object] = made; }
  void add_pin(const Event& event, const PinCreation& made);
  void add_extent(const Event& event, const ExtentCreation& made);
  void remove_extent(const Event& event);
  void add_mapping(const Event& event, const CallRecord& call);
  void begin_call(const Event& event, const CallRecord& call) {
    calls_[event.thread].push_back(call);
  }
  void end_call(const Event& event, const CallRecord& /*call*/) { calls_[event.thread].pop_back(); }
  void count_callback(const Event& event, const PinRecord& called) {
    PinRecord& record = pins_[called.id];
    ++(event.action == Action::entered ? record.callbacks_entered : record.callbacks_left);
  }
  void note_state(const Event& event);
  void note_free(const Event& event);
  void forget_oldest();

  std::map<ObjectId, GpuRecord> gpus_;
  std::map<ObjectId, WindowCreation> windows_;
  std::map<ObjectId, std::vector<CallRecord>> calls_;  ///< By thread, outermost first.
  std::map<ObjectId, PinRecord> pins_;
  std::map<ObjectId, const PinRecord*> live_;
  Places live_places_;
  std::set<std::pair<ObjectId, ObjectId>> live_by_data_;  ///< The block, and the pin.
  std::map<ObjectId, ExtentRecord> extents_;
  Places extent_places_;
  std::map<ObjectId, ObjectId> pins_by_block_;
  std::map<ObjectId, MappingRecord> mappings_;
  std::map<Pointer, ObjectId> blocks_;
  std::deque<ObjectId> freed_blocks_;
};

}  // namespace fabscope::nvp2p
