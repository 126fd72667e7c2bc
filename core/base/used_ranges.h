#pragma once

#include <boost/icl/interval_map.hpp>
#include <cstdint>

namespace fabscope {

/// Which addresses, offsets or ports are taken. Ranges may overlap. Neighbours are joined, so that
/// a search passes them in one step.
class UsedRanges {
 public:
  void add(std::uint64_t start, std::uint64_t size) {
    counts_.add({Interval(start, start + size), 1});
  }
  /// Takes back one `add`.
  void remove(std::uint64_t start, std::uint64_t size) {
    counts_.subtract({Interval(start, start + size), 1});
  }

  /// The start of the lowest free range of that size, at `least` or above.
  [[nodiscard]] std::uint64_t first_fit(std::uint64_t least, std::uint64_t size) const {
    std::uint64_t start = least;
    for (auto used = counts_.lower_bound(Interval(least, least + 1));
         used != counts_.end() && used->first.lower() < start + size; ++used)
      start = used->first.upper();
    return start;
  }

 private:
  using Interval = boost::icl::right_open_interval<std::uint64_t>;

  boost::icl::interval_map<std::uint64_t, int, boost::icl::partial_absorber, std::less,
                           boost::icl::inplace_plus, boost::icl::inter_section, Interval>
      counts_;
};

}  // namespace fabscope
