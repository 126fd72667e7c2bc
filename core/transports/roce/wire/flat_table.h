#pragma once

#include <bit>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "core/base/prefetch.h"

namespace fabscope::roce {

using fabscope::prefetch;

/// Owns values that have a `key`, at fixed addresses. With thousands of connections taking turns,
/// each line of memory that a lookup touches is a cache miss. A std::unordered_map follows three
/// pointers in a row; this follows one, and fetches the whole value at once.
template <class Value, class Hash>
class FlatTable {
 public:
  using Key = decltype(Value::key);

  [[nodiscard]] Value* find(const Key& key) const {
    return slots_.empty() ? nullptr : slots_[place_of(key)].value.get();
  }

  /// Prefetches what `guess` will need.
  void foresee(const Key& key) const {
    if (!slots_.empty()) prefetch(slots_[hash_of(key) & (slots_.size() - 1)], 2);
  }

  /// Most likely the key's value, found without touching it.
  [[nodiscard]] const Value* guess(const Key& key) const {
    if (slots_.empty()) return nullptr;
    const std::uint32_t hash = hash_of(key);
    std::size_t at = hash & (slots_.size() - 1);
    while (slots_[at].value && slots_[at].hash != hash) at = after(at);
    return slots_[at].value.get();
  }

  [[nodiscard]] std::size_t size() const { return size_; }

  /// Also says whether the value is new.
  std::pair<Value&, bool> find_or_add(const Key& key) {
    if (2 * size_ >= slots_.size()) rebuild(std::max<std::size_t>(16, 2 * slots_.size()));
    Slot& slot = slots_[place_of(key)];
    if (slot.value) return {*slot.value, false};
    slot = {hash_of(key), std::make_unique<Value>()};
    slot.value->key = key;
    ++size_;
    return {*slot.value, true};
  }

  void erase(const Key& key) {
    if (find(key) == nullptr) return;
    std::size_t at = place_of(key);
    slots_[at] = {};
    --size_;
    // Those behind it may have been pushed there by it.
    for (at = after(at); slots_[at].value; at = after(at)) insert(std::exchange(slots_[at], {}));
  }

  /// In no particular order.
  [[nodiscard]] std::vector<Value*> values() const {
    std::vector<Value*> all;
    for (const Slot& slot : slots_)
      if (slot.value) all.push_back(slot.value.get());
    return all;
  }

 private:
  struct Slot {
    std::uint32_t hash = 0;
    std::unique_ptr<Value> value;
  };

  static std::uint32_t hash_of(const Key& key) {
    return static_cast<std::uint32_t>(Hash()(key) * 0x9e3779b97f4a7c15U >> 32U);
  }
  [[nodiscard]] std::size_t after(std::size_t at) const { return (at + 1) & (slots_.size() - 1); }

  /// Of the key, or of the free slot where it belongs.
  [[nodiscard]] std::size_t place_of(const Key& key) const {
    const std::uint32_t hash = hash_of(key);
    std::size_t at = hash & (slots_.size() - 1);
    for (; slots_[at].value; at = after(at)) {
      if (slots_[at].hash != hash) continue;
      prefetch(*slots_[at].value);
      if (slots_[at].value->key == key) break;
    }
    return at;
  }

  void insert(Slot slot) {
    std::size_t at = slot.hash & (slots_.size() - 1);
    while (slots_[at].value) at = after(at);
    slots_[at] = std::move(slot);
  }

  void rebuild(std::size_t slot_count) {
    for (Slot& slot : std::exchange(slots_, std::vector<Slot>(slot_count)))
      if (slot.value) insert(std::move(slot));
  }

  std::vector<Slot> slots_;
  std::size_t size_ = 0;
};

}  // namespace fabscope::roce
