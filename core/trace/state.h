#pragma once

#include <deque>
#include <string>
#include <variant>
#include <vector>

#include "core/trace/id_table.h"
#include "core/trace/vocabulary.h"

namespace fabscope {

struct RingState {
  struct Pointer {
    std::string name;
    Action role = Action::published;
    std::uint64_t value = 0;

    bool operator==(const Pointer&) const = default;
  };

  std::uint64_t slots = 0;
  std::uint64_t modulus = 0;
  std::uint64_t producer = 0;
  std::uint64_t consumer = 0;
  std::vector<Pointer> pointers;  ///< Each pointer that has moved, by the model's name for it.

  [[nodiscard]] std::uint64_t distance(std::uint64_t from, std::uint64_t to) const;
  [[nodiscard]] std::uint64_t used() const { return distance(consumer, producer); }
  bool operator==(const RingState&) const = default;
};

struct BlockState {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  std::uint64_t mapping_count = 0;
  std::uint64_t lent_count = 0;  ///< Mappings that are not coherent, so the device owns the bytes.

  bool operator==(const BlockState&) const = default;
};

struct MappingState {
  std::uint64_t address = 0;
  std::uint64_t size = 0;
  Direction direction = Direction::bidirectional;
  ObjectId block = ObjectId::none;
  std::uint64_t dma_bytes = 0;

  bool operator==(const MappingState&) const = default;
};

struct LockState {
  ObjectId holder = ObjectId::none;    ///< A thread.
  ObjectId taken_by = ObjectId::none;  ///< The actor whose code took it.

  bool operator==(const LockState&) const = default;
};

struct CallbackState {
  bool once = false;
  std::uint64_t run_count = 0;

  bool operator==(const CallbackState&) const = default;
};

struct QueuePairState {
  ObjectId node = ObjectId::none;
  std::uint64_t number = 0;
  ObjectId peer = ObjectId::none;

  bool operator==(const QueuePairState&) const = default;
};

/// A thread, or a device, which acts as its own thread.
struct ThreadState {
  /// A call, callback or wait in progress, by the event that began it.
  struct Frame {
    Action action = Action::called;
    std::string name;
    ObjectId object = ObjectId::none;
    ObjectId actor = ObjectId::none;
    Seq seq = Seq::none;

    bool operator==(const Frame&) const = default;
  };

  bool user = false;
  std::vector<Frame> frames;  ///< Outermost first.

  /// The wait or lock request that blocks the thread, or null.
  [[nodiscard]] const Frame* blocked_on() const;
  /// The innermost callback that it runs, or null.
  [[nodiscard]] const Frame* callback() const;
  /// The actor of the call or wait that this callback's own code has begun, or else `fallback`.
  [[nodiscard]] ObjectId callback_author(ObjectId fallback) const;
  bool operator==(const ThreadState&) const = default;
};

struct Object {
  using Detail = std::variant<std::monostate, RingState, BlockState, MappingState, LockState,
                              CallbackState, QueuePairState, ThreadState>;

  ObjectId id = ObjectId::none;
  ObjectId parent = ObjectId::none;
  ObjectId creator = ObjectId::none;  ///< The actor that made it.
  ObjectId owner = ObjectId::none;    ///< The user's thread on whose behalf it exists, if any.
  ObjectType type = ObjectType::resource;
  std::string name;
  std::string transport;
  std::string state;
  bool halted = false;
  bool is_handle = false;  ///< A call returned it, so its owner has to release it.
  bool closing = false;    ///< The call that releases it has begun.
  Seq created = Seq::none;
  Seq changed = Seq::none;  ///< The latest event about it.
  Seq destroyed = Seq::none;
  std::uint64_t live_child_count = 0;
  Detail detail;

  [[nodiscard]] bool alive() const { return destroyed == Seq::none; }
  template <class T>
  [[nodiscard]] const T* as() const {
    return std::get_if<T>(&detail);
  }
  bool operator==(const Object&) const = default;
};

/// The objects of a run after some event: a fold over the events so far. It takes any sequence of
/// events, however wrong, because judging them is the rules' job.
class State {
 public:
  /// Dead objects are forgotten beyond this many, so that memory does not grow with the run.
  static constexpr std::size_t dead_history = 1024;

  State() = default;
  /// Restores a state from its `objects()`.
  State(std::vector<Object> objects, Seq seq, Time time);

  void apply(const Event& event);

  [[nodiscard]] Seq seq() const { return seq_; }
  [[nodiscard]] Time time() const { return time_; }
  [[nodiscard]] const Object* find(ObjectId id) const { return objects_.find(id); }
  template <class T>
  [[nodiscard]] const T* find(ObjectId id) const {
    const Object* object = find(id);
    return object == nullptr ? nullptr : object->as<T>();
  }
  /// Live and remembered dead objects, in order of creation.
  [[nodiscard]] std::vector<const Object*> objects() const { return objects_.in_order(); }
  /// Those of them that are threads or devices.
  [[nodiscard]] std::vector<const Object*> threads() const;
  [[nodiscard]] std::span<const ObjectId> thread_ids() const { return threads_; }
  /// In no particular order.
  [[nodiscard]] std::span<const ObjectId> held_locks() const { return held_locks_; }

  /// True for destroyed objects, remembered or not.
  [[nodiscard]] bool is_dead(ObjectId id) const;
  /// True if the object or an ancestor is in a halted state.
  [[nodiscard]] bool is_halted(ObjectId id) const;
  [[nodiscard]] std::string name(ObjectId id) const;
  /// The names from the object's node down to it, such as "host/card.driver/conn/sq".
  [[nodiscard]] std::string path(ObjectId id) const;

 private:
  Object* edit(ObjectId id) { return objects_.find(id); }
  template <class T>
  T* edit(ObjectId id);
  void create(const Event& event, ObjectType type);
  /// The user's thread that acts in the event, or whose call it serves.
  [[nodiscard]] ObjectId user_behind(const Event& event) const;
  void index(const Object& object);
  void forget(ObjectId id);
  void destroy(Object& object);
  void count_mapping(const MappingState& mapping, std::uint64_t step);
  void track_frames(const Event& event);
  void pass_lock(Object& object, const Event& event);
  void update(Object& object, const Event& event);

  IdTable<Object> objects_;
  std::vector<ObjectId> threads_;  ///< In rising order.
  std::vector<ObjectId> held_locks_;
  std::deque<ObjectId> dead_;
  ObjectId newest_ = ObjectId::none;
  Seq seq_ = Seq::none;
  Time time_{};
};

}  // namespace fabscope
