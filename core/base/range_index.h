#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <set>
#include <tuple>

namespace fabscope {

/// Finds items by their ranges of numbers, which may overlap. Ranges of a similar size are kept
/// together, so that a search knows how far back to look among them.
template <class Item>
class RangeIndex {
 public:
  void add(std::uint64_t start, std::uint64_t size, Item item) {
    entries_.emplace(class_of(size), start, item);
  }
  void remove(std::uint64_t start, std::uint64_t size, Item item) {
    entries_.erase({class_of(size), start, item});
  }
  [[nodiscard]] bool empty() const { return entries_.empty(); }

  /// Appends each item whose range overlaps or touches that one, and some that lie just before it.
  /// It gives up, and returns false, rather than let `found` grow beyond `limit`.
  bool find_near(std::uint64_t start, std::uint64_t size, auto& found,
                 std::size_t limit = SIZE_MAX) const {
    const std::uint64_t end = start + std::min(size, UINT64_MAX - start);
    for (auto entry = entries_.begin(); entry != entries_.end();) {
      const std::uint64_t size_class = std::get<0>(*entry);
      entry = entries_.lower_bound(std::pair(size_class, start - std::min(start, size_class)));
      for (; entry != entries_.end() && place_of(*entry) <= std::pair(size_class, end); ++entry) {
        if (found.size() >= limit) return false;
        found.push_back(std::get<2>(*entry));
      }
      entry = entries_.upper_bound(Place(size_class, UINT64_MAX));
    }
    return true;
  }

 private:
  using Place = std::pair<std::uint64_t, std::uint64_t>;  ///< A class of sizes, and a start.
  using Entry = std::tuple<std::uint64_t, std::uint64_t, Item>;

  /// The greatest size that is kept together with this one.
  static std::uint64_t class_of(std::uint64_t size) {
    return size > UINT64_MAX / 2 ? UINT64_MAX : std::bit_ceil(size);
  }

  static Place place_of(const Entry& entry) { return {std::get<0>(entry), std::get<1>(entry)}; }

  struct Order {
    using is_transparent = void;

    bool operator()(const Entry& left, const Entry& right) const { return left < right; }
    bool operator()(const Entry& left, const Place& right) const { return place_of(left) < right; }
    bool operator()(const Place& left, const Entry& right) const { return left < place_of(right); }
  };

  std::set<Entry, Order> entries_;
};

}  // namespace fabscope
