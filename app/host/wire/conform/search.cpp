#include "app/host/wire/conform/search.h"

#include <random>

namespace fabscope::conform {
namespace {

class TrialMaker {
 public:
  TrialMaker(const Settings& settings, std::uint64_t seed) : settings_(settings), random_(seed) {}

  Trial make(std::span<const Role> roles) {
    const bool has_agent = !settings_.command.empty();
    Trial trial{roles[below(roles.size())]};
    for (std::uint32_t count = 1 + below(5); count > 0; --count) trial.work.push_back(work());
    const std::uint32_t psn_count = trial.psn_count(settings_.mtu);
    // Each fault may cost a retry or two, of which there are six.
    for (const std::size_t count = 1 + below(3); trial.faults.size() < count;)
      if (const auto mishap = static_cast<Mishap>(below(raw(Mishap::plain_ack)));
          fits(mishap, trial.role) && (has_agent || mishap != Mishap::no_receive))
        trial.faults.push_back({mishap, below(psn_count)});
    if (has_agent && below(4) == 0) trial.first_psn = roce::Psn() + -std::int64_t{below(psn_count)};
    trial.is_burst = trial.role == Role::responder && below(2) == 0;
    return trial;
  }

 private:
  std::uint32_t below(std::uint64_t end) { return static_cast<std::uint32_t>(random_() % end); }

  Work work() {
    Work made{*std::next(settings_.ops.begin(), below(settings_.ops.size())), roce::atomic_size};
    if (made.is_atomic()) return made;
    const std::uint32_t mtu = settings_.mtu;
    const std::uint32_t whole = mtu * below(below(8) == 0 ? 12 : 4);
    const std::array<std::uint32_t, 4> rests{0, below(9), mtu - below(5), below(mtu)};
    made.size = whole + rests[below(rests.size())];
    return made;
  }

  const Settings& settings_;
  std::mt19937_64 random_;
};

/// Gives a request another size, or takes it out. The faults behind it stay with their packets.
Trial with_size(Trial trial, std::size_t index, std::optional<std::uint32_t> size,
                std::uint32_t mtu) {
  std::uint32_t first = 0;
  for (const Work& work : std::span(trial.work).first(index))
    first += roce::packets_for(work.size, mtu);
  const std::uint32_t old_end = first + roce::packets_for(trial.work[index].size, mtu);
  const std::uint32_t end = first + (size ? roce::packets_for(*size, mtu) : 0);
  if (!size)
    std::erase_if(trial.faults, [&](const Fault& it) { return it.at >= first && it.at < old_end; });
  for (Fault& fault : trial.faults)
    if (fault.at >= old_end)
      fault.at -= old_end - end;
    else if (fault.at >= end)
      fault.at = end - 1;
  if (size)
    trial.work[index].size = *size;
  else
    trial.work.erase(trial.work.begin() + static_cast<std::ptrdiff_t>(index));
  return trial;
}

/// Each is one step smaller, the largest steps first.
std::vector<Trial> smaller_than(const Trial& trial, std::uint32_t mtu) {
  std::vector<Trial> all;
  for (std::size_t index = 0; index < trial.work.size() && trial.work.size() > 1; ++index)
    all.push_back(with_size(trial, index, std::nullopt, mtu));
  for (std::ptrdiff_t index = 0; index < std::ssize(trial.faults); ++index) {
    std::vector<Fault>& faults = all.emplace_back(trial).faults;
    faults.erase(faults.begin() + index);
  }
  if (trial.first_psn) all.emplace_back(trial).first_psn.reset();
  if (trial.is_burst) all.emplace_back(trial).is_burst = false;
  for (std::size_t index = 0; index < trial.work.size(); ++index) {
    const Work& work = trial.work[index];
    const std::uint32_t size = work.size;
    for (const std::uint32_t less :
         std::set{4U, size % 4, size % mtu, mtu + 4, size - mtu, size / mtu * mtu})
      if (less < size && less != 0 && !work.is_atomic())
        all.push_back(with_size(trial, index, less, mtu));
  }
  return all;
}

Attempt shrink(Tester& tester, Attempt failure) {
  for (bool has_shrunk = true; std::exchange(has_shrunk, false);)
    for (const Trial& smaller : smaller_than(failure.trial, tester.settings().mtu)) {
      Attempt attempt = tester.attempt(smaller);
      if (attempt.result != Result::fail) continue;
      failure = std::move(attempt);
      has_shrunk = true;
      break;
    }
  return failure;
}

}  // namespace

Search explore(Tester& tester, std::span<const Role> roles, std::uint64_t count,
               std::uint64_t seed) {
  Search search;
  TrialMaker maker(tester.settings(), seed);
  for (; count > 0 && !search.stop; --count) {
    Attempt attempt = tester.attempt(maker.make(roles), Tester::IdleFaults::do_not_matter);
    search.packet_count += attempt.frames.size();
    switch (attempt.result) {
      case Result::pass: ++search.passed_count; break;
      case Result::not_supported: ++search.skipped_count; break;
      case Result::fail: search.stop = shrink(tester, std::move(attempt)); break;
      case Result::no_answer: search.stop = std::move(attempt); break;
    }
  }
  return search;
}

}  // namespace fabscope::conform
