// Whose a caller's buffer is, and when.

#include "core/transports/usnic/rules/facts.h"
#include "core/transports/usnic/rules/rules.h"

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

class BufferRules final : public Judge {
 public:
  explicit BufferRules(const Court& court) : Judge(court) {
    on(Action::written, &BufferRules::check_write);
    on(own(Action::unmapped), &BufferRules::check_deregistration);
    on(own(Action::returned), &Facts::poster, &BufferRules::check_registered);
  }

 private:
  void check_registered(const Event& /*event*/, const EndpointFacts& endpoint) const {
    const Posting& call = endpoint.post();
    if (call.registered || call.descriptors.empty()) return;
    const std::uint64_t last = wq::address.get(call.descriptors.back());
    if (last - endpoint.copy_slots.address >= endpoint.copy_slots.size)
      report(unregistered_buffer, call.call, call.caller,
             "{} of {} bytes on {} posts memory that is not registered", call.name(), call.length(),
             state_.name(endpoint.id));
  }

  void report_use(const Event& event, ObjectId block, std::string_view deed,
                  const Posting& posting) const {
    report(buffer_in_use, event, "{} is {} before the {} of event {} has completed",
           state_.name(block), deed, posting.name(), raw(posting.call.seq));
  }

  void check_write(const Event& event) const {
    if (facts_.endpoints.empty()) return;
    const std::uint64_t offset = event.as<MemoryAccess>().offset;
    const std::uint64_t size = event.as<MemoryAccess>().size;
    for (const auto& [block, claim] : facts_.claims_on(event.object)) {
      if (!claim.extent.overlaps(offset, size)) continue;
      report_use(event, block, "written", *claim.posting);
      break;
    }
    const auto* thread = state_.find<ThreadState>(event.thread);
    if (thread == nullptr || thread->frames.empty()) return;
    const auto found = facts_.endpoints.find(thread->frames.back().object);
    if (found == facts_.endpoints.end()) return;
    const EndpointFacts& endpoint = found->second;
    if (!endpoint.call || event.object == endpoint.copy_slots.block) return;
    const std::vector<Extent>& buffers = endpoint.call->buffers;
    if (endpoint.prefix == 0 || buffers.empty() || event.object != buffers[0].block ||
        offset < buffers[0].offset + prefix_padding ||
        offset + size > buffers[0].offset + prefix_size)
      report(prefix_touched, event, endpoint.provider, "{} writes {} bytes at offset {} of {}",
             endpoint.call->name(), size, offset, state_.name(event.object));
  }

  void check_deregistration(const Event& event) const {
    const auto* mapping = state_.find<MappingState>(event.object);
    if (mapping == nullptr) return;
    for (const auto& [block, claim] : facts_.claims_on(mapping->block)) {
      if (claim.extent.size == 0 ||
          claim.extent.address + claim.extent.size - 1 - mapping->address >= mapping->size)
        continue;
      report_use(event, block, "deregistered", *claim.posting);
      break;
    }
  }

  const Facts& facts_ = facts<Facts>();
};

}  // namespace

RuleSet buffer_rules() {
  return {{&unregistered_buffer, &buffer_in_use, &prefix_touched},
          make_judge<BufferRules>,
          transport_name};
}

}  // namespace fabscope::usnic
