#include "core/rules/general/rules.h"
#include "core/trace/vocabulary.h"

namespace fabscope {
namespace {

constexpr Rule use_after_free{
    "memory.use-after-free", Severity::error, "Freed memory is read, written or mapped",
    "The block may already belong to someone else. Look for the event that freed it, or for a "
    "buffer of GPU memory, the one that revoked or unpinned it."};
constexpr Rule double_free{
    "memory.double-free", Severity::error, "A block is freed twice",
    "Two paths both think that they own the block, often an error path and a callback."};
constexpr Rule memory_out_of_bounds{
    "memory.out-of-bounds", Severity::error, "An access goes past the end of its block",
    "The reference refuses the access; real code would reach a neighbouring block."};
constexpr Rule freed_while_mapped{
    "memory.freed-while-mapped", Severity::error, "A block is freed while a device can reach it",
    "The device may read or write memory that has been handed out again. A buffer given to a "
    "driver belongs to it until its completion callback."};
constexpr Rule written_while_mapped{
    "memory.written-while-mapped", Severity::error,
    "The processor writes a buffer that a device owns",
    "Between map and unmap a streaming buffer belongs to the device, which may see the old bytes, "
    "the new ones or a mixture."};

class MemoryRules final : public Judge {
 public:
  explicit MemoryRules(const Court& court)
      : Judge(court, {Action::mapped, Action::freed, Action::read, Action::written}) {}

  void judge(const Event& event) override {
    const Action action = event.action;
    const bool maps = action == Action::mapped;
    const ObjectId id = maps ? *event.as<MappingCreation>().block : event.object;
    const bool revoked = !maps && event.name == caller_copy::revoked;
    if (revoked || state_.is_dead(id)) {
      // A driver maps or copies what it is given, so the block's owner answers for that.
      const bool given = maps || revoked || event.name == caller_copy::name;
      report(action == Action::freed ? double_free : use_after_free, event,
             given ? giver_of(id, event) : event.actor, "{} is {} after {}", state_.name(id),
             name_of(action),
             revoked ? "the memory behind it was freed or unpinned" : "it was freed");
      return;
    }
    const auto* block = state_.find<BlockState>(id);
    if (block == nullptr || maps) return;
    const std::uint64_t offset = event.as<MemoryAccess>().offset;
    const std::uint64_t size = event.as<MemoryAccess>().size;
    if (action == Action::freed) {
      if (block->mapping_count != 0)
        report(freed_while_mapped, event, "{} is freed while it is mapped for DMA",
               state_.name(id));
    } else if (offset > block->size || size > block->size - offset) {
      report(memory_out_of_bounds, event, "{} bytes are {} at offset {} of {}, which has {}", size,
             name_of(action), offset, state_.name(id), block->size);
    } else if (action == Action::written && block->lent_count != 0) {
      report(written_while_mapped, event, "{} is written while it is mapped for DMA",
             state_.name(id));
    }
  }

 private:
  /// The block's owner or, if it died so long ago that it is forgotten, whoever made the call.
  [[nodiscard]] ObjectId giver_of(ObjectId block, const Event& event) const {
    if (state_.find(block) != nullptr) return owner_of(block);
    const auto* thread = state_.find<ThreadState>(event.thread);
    return thread == nullptr || thread->frames.empty()
               ? event.actor
               : thread->callback_author(thread->frames.front().actor);
  }
};

}  // namespace

RuleSet memory_rules() {
  return {{&use_after_free, &double_free, &memory_out_of_bounds, &freed_while_mapped,
           &written_while_mapped},
          make_judge<MemoryRules>};
}

}  // namespace fabscope
