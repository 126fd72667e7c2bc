#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/transports/nvp2p/rules/rules.h"
#include "core/transports/nvp2p/wire/events.h"

namespace fabscope::nvp2p {
namespace {

constexpr Rule call_in_callback{
    "nvp2p.call-in-callback", Severity::error, "A callback makes a call that takes the API lock",
    "The provider holds that lock while it calls back. Later drivers give -EIO, and the first ones "
    "deadlock. A callback may only call free_page_table and free_dma_mapping, and wait for its "
    "device."};
constexpr Rule atomic_call{
    "nvp2p.atomic-call", Severity::error,
    "A call that may sleep is made under a spinlock or in an interrupt",
    "Both gets, both puts and dma_map_pages wait for the API lock. Hand the work to a thread; an "
    "ordinary pin with token 0 has to be put by its own process."};
constexpr Rule unaligned{
    "nvp2p.unaligned", Severity::error,
    "A get's address or length is not a multiple of the page size",
    "Round the start down and the end up. Drivers before 555.42.02 round the length up themselves, "
    "and later ones give -EINVAL."};
constexpr Rule data_freed{
    "nvp2p.data-freed", Severity::error, "A callback's data is freed before its pin has ended",
    "The callback may be running, or run later. Only the return of put_pages shows that it is "
    "over: a flag that the callback sets does not."};
constexpr Rule map_outside_pin{
    "nvp2p.map-outside-pin", Severity::error, "A CPU mapping goes beyond its pin",
    "The addresses past the table's last entry belong to some other pin, or to none. The reference "
    "refuses with -EINVAL."};
constexpr Rule client_assertion{"nvp2p.client-assertion", Severity::error,
                                "A client hits a WARN_ON or BUG_ON",
                                "Something has happened that its author held to be impossible."};

class CallRules final : public Check {
 public:
  using Check::Check;

  void see(const Event& event) override {
    if (event.action == Action::taken) note_lock(event);
    if (event.action == Action::freed) check_data(event);
    if (event.action == Action::changed &&
        (event.name == names::warn_on || event.name == names::bug_on))
      judge_.report(client_assertion, event,
                    fmt::format("{} hits a {} on {}", state_.name(event.actor), event.name,
                                state_.name(event.object)));
  }

  void see_call(const Event& event, const CallRecord& call) override {
    if (takes_api_lock(call)) check_context(event);
    if (call.name == names::get_pages || call.name == names::get_pages_persistent)
      check_alignment(event, call);
    if (call.name == names::remap) check_remap(event, call);
  }

 private:
  static bool takes_api_lock(const CallRecord& call) {
    if (call.name == names::init_mapping || call.name == names::destroy_mapping ||
        call.name == names::dma_unmap_pages)
      return call.gpu.profile == Profile::legacy;
    return call.name != names::free_page_table && call.name != names::free_dma_mapping &&
           call.name != names::remap;
  }

  void note_lock(const Event& event) {
    const Object* lock = state_.find(event.object);
    if (lock != nullptr && lock->state == spinlock_state) spinlocks_.insert(lock->id);
  }

  void check_context(const Event& event) {
    const auto* thread = state_.find<ThreadState>(event.thread);
    if (thread == nullptr) return;
    // A client that is called at the wrong time cannot know; its caller answers for that.
    const ObjectId author = thread->callback_author(event.actor);
    for (const ThreadState::Frame& frame : thread->frames)
      if (frame.action == Action::entered &&
          (frame.name == names::free_callback || frame.name == names::destroy_callback))
        judge_.report(call_in_callback, Evidence::of(event), author,
                      fmt::format("{} is called in {}", event.name, state_.path(frame.object)),
                      {frame.object});
    const std::string thread_name = state_.name(event.thread);
    if (thread_name.ends_with(".irq") || thread_name.ends_with(".tasklet"))
      judge_.report(
          atomic_call, Evidence::of(event), author,
          fmt::format("{} is called on {}, which must not sleep", event.name, thread_name));
    for (const ObjectId id : spinlocks_)
      if (const auto* lock = state_.find<LockState>(id);
          lock != nullptr && lock->holder == event.thread)
        judge_.report(atomic_call, Evidence::of(event), lock->taken_by,
                      fmt::format("{} is called under spinlock {}", event.name, state_.name(id)),
                      {id});
  }

  void check_alignment(const Event& event, const CallRecord& call) {
    if (call.address % call.gpu.page_bytes != 0 || call.length % call.gpu.page_bytes != 0)
      judge_.report(unaligned, event,
                    fmt::format("{} is asked for {} bytes at {:#x}, with pages of {}", call.name,
                                call.length, call.address, call.gpu.page_bytes));
  }

  void check_remap(const Event& event, const CallRecord& call) {
    const PinRecord* pin = facts_.pin_of(call);
    const std::uint64_t offset = value_of(event, fields::offset);
    const std::uint64_t size = value_of(event, fields::size);
    if (pin != nullptr && (offset > pin->length || size > pin->length - offset))
      judge_.report(map_outside_pin, event,
                    fmt::format("{} bytes are mapped from offset {} of {}, which has {}", size,
                                offset, state_.name(pin->id), pin->length));
  }

  void check_data(const Event& event) {
    for (const auto& [id, pin] : facts_.live_pins())
      if (pin->get.data_block == event.object && !pin->persistent)
        judge_.report(data_freed, Evidence::of(event), event.actor,
                      fmt::format("{} is freed while {} is {}", state_.name(event.object),
                                  state_.path(id), pin->state),
                      {id});
  }

  std::set<ObjectId> spinlocks_;
};

}  // namespace

CheckFamily call_rules() {
  return {{&call_in_callback, &atomic_call, &unaligned, &data_freed, &map_outside_pin,
           &client_assertion},
          make_check<CallRules>,
          {Action::taken, Action::freed, Action::changed}};
}

}  // namespace fabscope::nvp2p
