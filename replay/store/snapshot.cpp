#include "replay/store/snapshot.h"

#include <boost/mp11/algorithm.hpp>

#include "replay/store/capnp_io.h"

namespace fabscope {
namespace {

/// Raise it whenever the state, or what `transfer` does with it, changes.
constexpr std::uint32_t snapshot_version = 1;

// One description of each structure serves both to write and to read it.
void transfer(auto& /*archive*/, std::monostate& /*none*/) {}
void transfer(auto& archive, RingState::Pointer& it) { archive(it.name, it.role, it.value); }
void transfer(auto& archive, RingState& it) {
  archive(it.slots, it.modulus, it.producer, it.consumer, it.pointers);
}
void transfer(auto& archive, BlockState& it) {
  archive(it.address, it.size, it.mapping_count, it.lent_count);
}
void transfer(auto& archive, MappingState& it) {
  archive(it.address, it.size, it.direction, it.block, it.dma_bytes);
}
void transfer(auto& archive, LockState& it) { archive(it.holder, it.taken_by); }
void transfer(auto& archive, CallbackState& it) { archive(it.once, it.run_count); }
void transfer(auto& archive, QueuePairState& it) { archive(it.node, it.number, it.peer); }
void transfer(auto& archive, ThreadState::Frame& it) {
  archive(it.action, it.name, it.object, it.actor, it.seq);
}
void transfer(auto& archive, ThreadState& it) { archive(it.user, it.frames); }

void transfer(auto& archive, Object& it) {
  std::size_t index = it.detail.index();
  archive(it.id, it.parent, it.creator, it.owner, it.type, it.name, it.transport, it.state,
          it.halted, it.is_handle, it.closing, it.created, it.changed, it.destroyed,
          it.live_child_count, index);
  constexpr std::size_t count = std::variant_size_v<Object::Detail>;
  if (index != it.detail.index() && index < count)
    boost::mp11::mp_with_index<count>(index, [&](auto known) { it.detail.emplace<known>(); });
  std::visit([&](auto& detail) { transfer(archive, detail); }, it.detail);
}

/// Numbers and texts in the order in which they were put, taken back in the same order.
template <bool Reading>
struct Archive {
  std::vector<std::uint64_t> numbers;
  std::vector<std::conditional_t<Reading, std::string, std::string_view>> texts;
  std::size_t next_number = 0;
  std::size_t next_text = 0;

  void operator()(auto&... values) { (move(values), ...); }

  template <class T>
    requires std::is_scalar_v<T>
  void move(T& value) {
    if constexpr (Reading)
      value = static_cast<T>(take(numbers, next_number));
    else
      numbers.push_back(static_cast<std::uint64_t>(value));
  }
  void move(std::string& text) {
    if constexpr (Reading)
      text = take(texts, next_text);
    else
      texts.push_back(text);
  }
  template <class T>
  void move(std::vector<T>& items) {
    std::size_t size = items.size();
    move(size);
    for (std::size_t index = 0; index < size; ++index)
      transfer(*this, Reading ? items.emplace_back() : items[index]);
  }

  static const auto& take(const auto& items, std::size_t& next) {
    if (next == items.size()) throw DamagedData("the snapshot ends early");
    return items[next++];
  }
};

}  // namespace

Bytes encode_snapshot(const State& state) {
  const std::vector<const Object*> objects = state.objects();
  Seq seq = state.seq();
  std::int64_t time = state.time().count();
  std::size_t count = objects.size();
  constexpr std::size_t usual_numbers = 20;
  constexpr std::size_t usual_texts = 4;
  Archive<false> archive;
  archive.numbers.reserve(count * usual_numbers);
  archive.texts.reserve(count * usual_texts);
  archive(seq, time, count);
  // Writing changes nothing, and a copy of a large state would take longer than all the rest.
  for (const Object* object : objects) transfer(archive, const_cast<Object&>(*object));

  capnp::MallocMessageBuilder message(list_size(archive.numbers) + 3 * list_size(archive.texts) +
                                      16);
  auto snapshot = message.initRoot<schema::Snapshot>();
  snapshot.setVersion(snapshot_version);
  snapshot.setNumbers({archive.numbers.data(), archive.numbers.size()});
  auto texts = snapshot.initTexts(list_size(archive.texts));
  for (unsigned index = 0; const std::string_view text : archive.texts)
    set_text(texts, index++, text);
  return serialize(message);
}

State decode_snapshot(ByteView message) {
  Archive<true> archive;
  read_message<schema::Snapshot>(message, [&](auto snapshot) {
    if (snapshot.getVersion() != snapshot_version)
      throw DamagedData("the snapshot is of another version");
    for (const std::uint64_t number : snapshot.getNumbers()) archive.numbers.push_back(number);
    for (const auto text : snapshot.getTexts())
      archive.texts.emplace_back(text.begin(), text.size());
  });
  std::vector<Object> objects;
  Seq seq = Seq::none;
  std::int64_t time = 0;
  archive(seq, time, objects);
  return {std::move(objects), seq, Time(time)};
}

}  // namespace fabscope
