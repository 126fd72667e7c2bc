#include "core/hosting/holds.h"

namespace fabscope {

Hold Holds::begin(const ProgramCall& call, std::function<void()> resume,
                  std::vector<Destination> destinations) {
  if (call.perturbation != Perturbation::late_watched) destinations.clear();
  // Only a damaged capture uses a number twice.
  release(call.perturbation_number);
  const Hold hold = Hold::begin();
  entries_[call.perturbation_number] = {call, hold, std::move(resume), std::move(destinations)};
  return hold;
}

void Holds::aim_at_packets(const ProgramCall& call) {
  if (call.perturbation == Perturbation::late_datagram)
    faults_.aim = {
        .keep = [this, call](std::function<void()> launch) { begin(call, std::move(launch)); }};
  if (call.perturbation == Perturbation::lost_request) faults_.aim = {.passing_count = 0};
  if (call.perturbation == Perturbation::lost_answer) faults_.aim = {.passing_count = 1};
}

void Holds::release(std::uint64_t number) {
  const auto entry = entries_.extract(number);
  if (!entry) return;
  entry.mapped().hold.release();
  entry.mapped().resume();
}

std::vector<Holds::Destination> Holds::watched_in(ProgramId program) const {
  std::vector<Destination> found;
  for (const auto& [number, entry] : entries_)
    for (const Destination& it : entry.watched)
      if (it.start.program == program && it.size != 0) found.push_back(it);
  return found;
}

std::optional<ProgramCall> Holds::take_writer_of(ProgramAddress place) {
  for (auto& [number, entry] : entries_) {
    if (std::ranges::none_of(entry.watched, [&](const Destination& it) {
          return it.start.program == place.program && place.address - it.start.address < it.size;
        }))
      continue;
    entry.watched.clear();
    return entry.call;
  }
  return std::nullopt;
}

}  // namespace fabscope
