#include "core/sim/faults.h"

namespace fabscope {

FaultTarget target_of(FaultType type) {
  switch (type) {
    case FaultType::fail_alloc: return FaultTarget::allocation;
    case FaultType::fail_map: return FaultTarget::mapping;
    case FaultType::fail_command: return FaultTarget::command;
    case FaultType::fail_copy: return FaultTarget::user_copy;
    default: return FaultTarget::packet;
  }
}

void Faults::arm(std::span<const FaultSpec> specs) {
  std::array<std::size_t, fault_names.size()> counts{};
  for (const FaultSpec& spec : specs) armed_.push_back({&spec, ++counts[raw(spec.type)]});
}

std::optional<FiredFault> Faults::strike(FaultSite& site, Subject subject, const Event& event) {
  ++site.chance_count;
  if (disarmed_ || armed_.empty()) return std::nullopt;
  return match(site, subject, event);
}

std::optional<FiredFault> Faults::match(const FaultSite& site, Subject subject, Event probe) {
  scheduler_.tracer().stamp(subject, probe);
  std::optional<FiredFault> fired;
  for (Armed& fault : armed_) {
    const FaultSpec& spec = *fault.spec;
    const bool spent = spec.times != 0 && fault.fire_count == spec.times;
    if (spent || target_of(spec.type) != site.target ||
        !spec.where.matches(probe, state_, layouts_))
      continue;
    // Every fault counts the match, but only the first that fires has an effect.
    if (++fault.match_count < spec.first || fired) continue;
    std::optional<std::uint32_t> detail;
    if (spec.rate.millionths < Probability::certain) {
      detail = choices_.fire(
          {fault_names[raw(spec.type)], site.name, site.chance_count, fault.statement, spec.rate});
      if (!detail) continue;
    }
    ++fault.fire_count;
    scheduler_.note_fault();
    fired = {&spec, detail};
  }
  return fired;
}

}  // namespace fabscope
