// Whose a caller's buffer is, and when.

#include <fmt/core.h>

#include "core/transports/usnic/rules/facts.h"

namespace fabscope::usnic {
namespace {

constexpr Rule unregistered_buffer{
    "usnic.unregistered", Severity::error, "The NIC is given a buffer that is not registered",
    "Only what is copied may be unregistered: injects and most sends of up to 950 bytes. Software "
    "does not check. The reference's NIC drops such a send, and every frame for such a receive."};
constexpr Rule buffer_in_use{
    "usnic.buffer-in-use", Severity::error,
    "A buffer is written or deregistered before its request has completed",
    "Unless it is copied, a buffer and its prefix belong to the provider until the completion is "
    "read; for a silent send, until that of a later one."};
constexpr Rule prefix_touched{
    "usnic.prefix-touched", Severity::error,
    "A post writes a caller's buffer outside bytes 22 to 63 of its prefix",
    "That is where the header goes. The 22 bytes before it are never used, and the rest is "
    "payload."};

void check_registered(const Hearing& hearing, const EndpointFacts& endpoint, const Posting& call) {
  if (call.registered || call.descriptors.empty()) return;
  const std::uint64_t last = wq::address.get(call.descriptors.back());
  if (last - endpoint.copy_slots.address >= endpoint.copy_slots.size)
    hearing.judge.report(unregistered_buffer, call.call, call.caller,
                         fmt::format("{} of {} bytes on {} posts memory that is not registered",
                                     call.name(), call.length(), hearing.state.name(endpoint.id)));
}

void report_use(const Hearing& hearing, ObjectId block, std::string_view deed,
                const Posting& posting) {
  hearing.charge(
      buffer_in_use, hearing.event.actor,
      fmt::format("{} is {} before the {} of event {} has completed", hearing.state.name(block),
                  deed, posting.name(), raw(posting.call.seq)));
}

void check_write(const Hearing& hearing) {
  const Event& event = hearing.event;
  const std::uint64_t offset = event.values[memory_access::offset];
  const std::uint64_t size = event.values[memory_access::size];
  for (const auto& [block, claim] : hearing.facts.claims_on(event.object)) {
    if (!claim.extent.overlaps(offset, size)) continue;
    report_use(hearing, block, "written", *claim.posting);
    break;
  }
  const auto* thread = hearing.state.find<ThreadState>(event.thread);
  if (thread == nullptr || thread->frames.empty()) return;
  const auto found = hearing.facts.endpoints.find(thread->frames.back().object);
  if (found == hearing.facts.endpoints.end()) return;
  const EndpointFacts& endpoint = found->second;
  if (!endpoint.call || event.object == endpoint.copy_slots.block) return;
  const std::vector<Extent>& buffers = endpoint.call->buffers;
  if (endpoint.prefix == 0 || buffers.empty() || event.object != buffers[0].block ||
      offset < buffers[0].offset + prefix_padding ||
      offset + size > buffers[0].offset + prefix_size)
    hearing.charge(prefix_touched, endpoint.provider,
                   fmt::format("{} writes {} bytes at offset {} of {}", endpoint.call->name(), size,
                               offset, hearing.state.name(event.object)));
}

void check_deregistration(const Hearing& hearing) {
  const auto* mapping = hearing.state.find<MappingState>(hearing.event.object);
  if (mapping == nullptr) return;
  for (const auto& [block, claim] : hearing.facts.claims_on(mapping->block)) {
    if (claim.extent.size == 0 ||
        claim.extent.address + claim.extent.size - 1 - mapping->address >= mapping->size)
      continue;
    report_use(hearing, block, "deregistered", *claim.posting);
    break;
  }
}

void hear_buffer(const Hearing& hearing) {
  const Action action = hearing.event.action;
  if (action == Action::written) check_write(hearing);
  if (action == Action::unmapped) check_deregistration(hearing);
  if (action != Action::returned || hearing.endpoint == nullptr) return;
  const EndpointFacts& endpoint = *hearing.endpoint;
  if (endpoint.call) check_registered(hearing, endpoint, *endpoint.call);
}

}  // namespace

RuleGroup buffer_rules() {
  return {{&unregistered_buffer, &buffer_in_use, &prefix_touched}, hear_buffer};
}

}  // namespace fabscope::usnic
