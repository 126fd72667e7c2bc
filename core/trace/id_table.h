#pragma once

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "core/trace/event.h"

namespace fabscope {

/// Owns values that have an ObjectId `id`, at fixed addresses. Every event looks up several, so
/// the first ids of a run, which are most often all of them, index an array.
template <class Value>
class IdTable {
 public:
  IdTable() = default;
  IdTable(const IdTable& other) {
    for (const Value* value : other.in_order()) add(*value);
  }
  IdTable(IdTable&&) noexcept = default;
  IdTable& operator=(const IdTable& other) {
    if (this != &other) *this = IdTable(other);
    return *this;
  }
  IdTable& operator=(IdTable&&) noexcept = default;
  ~IdTable() = default;

  [[nodiscard]] Value* find(ObjectId id) const {
    return raw(id) < early_.size() ? early_[raw(id)] : find_late(id);
  }

  /// Its id must be new.
  Value& add(Value value) { return add_blank(value.id) = std::move(value); }

  /// For a value that is too large to move on the way. The id must be new.
  Value& add_blank(ObjectId id) {
    const std::uint64_t index = raw(id);
    Value& kept = blank();
    kept.id = id;
    if (index >= early_count) return *(late_[id] = &kept);
    if (index >= early_.size()) early_.resize(std::clamp(2 * index, first_count, early_count));
    return *(early_[index] = &kept);
  }

  void erase(ObjectId id) {
    if (raw(id) >= early_.size()) {
      if (const auto node = late_.extract(id)) spare_.push_back(node.mapped());
    } else if (early_[raw(id)] != nullptr) {
      spare_.push_back(std::exchange(early_[raw(id)], nullptr));
    }
  }

  /// By id.
  [[nodiscard]] std::vector<const Value*> in_order() const {
    std::vector<const Value*> all;
    all.reserve(chunks_.size() * chunk_size);
    for (const Value* value : early_)
      if (value != nullptr) all.push_back(value);
    for (const auto& [id, value] : late_) all.push_back(value);
    std::ranges::sort(all.end() - std::ssize(late_), all.end(), {}, &Value::id);
    return all;
  }

 private:
  static constexpr std::uint64_t first_count = 128;
  static constexpr std::uint64_t early_count = 65'536;
  static constexpr std::size_t chunk_size = 32;

  [[nodiscard]] Value* find_late(ObjectId id) const {
    const auto found = late_.find(id);
    return found == late_.end() ? nullptr : found->second;
  }

  Value& blank() {
    if (!spare_.empty()) {
      Value* place = spare_.back();
      spare_.pop_back();
      return *place = Value();
    }
    if (chunks_.empty() || chunks_.back().size() == chunk_size)
      chunks_.emplace_back().reserve(chunk_size);
    return chunks_.back().emplace_back();
  }

  std::vector<Value*> early_;
  std::unordered_map<ObjectId, Value*> late_;
  std::vector<std::vector<Value>> chunks_;  ///< None grows beyond its first capacity.
  std::vector<Value*> spare_;
};

}  // namespace fabscope
