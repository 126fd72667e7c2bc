#include <set>

#include "core/transports/nvp2p/rules/facts.h"
#include "core/transports/nvp2p/rules/rules.h"

namespace fabscope::nvp2p {
namespace {

constexpr Rule call_in_callback{"nvp2p.call-in-callback", Severity::error,
                                "A callback makes a call that takes the API lock",
                                "The provider holds that lock while it calls back. Later drivers "
                                "give -EIO, and the first ones deadlock. A callback may only call "
                                "free_page_table and free_dma_mapping, and wait for its device."};
constexpr Rule atomic_call{
    "nvp2p.atomic-call", Severity::error,
    "A call that may sleep is made under a spinlock or in an interrupt",
    "Both gets, both puts and dma_map_pages wait for the API lock. Hand the work to a thread; an "
    "ordinary pin with token 0 has to be put by its own process."};
constexpr Rule unaligned{"nvp2p.unaligned", Severity::error,
                         "A get's address or length is not a multiple of the page size",
                         "Round the start down and the end up. Drivers before 555.42.02 round the "
                         "length up themselves, and later ones give -EINVAL."};
constexpr Rule data_freed{"nvp2p.data-freed", Severity::error,
                          "A callback's data is freed before its pin has ended",
                          "The callback may be running, or run later. Only the return of put_pages "
                          "shows that it is over: a flag that the callback sets does not."};
constexpr Rule map_outside_pin{"nvp2p.map-outside-pin", Severity::error,
                               "A CPU mapping goes beyond its pin",
                               "The addresses past the table's last entry belong to some other "
                               "pin, or to none. The reference refuses with -EINVAL."};
constexpr Rule client_assertion{"nvp2p.client-assertion", Severity::error,
                                "A client hits a WARN_ON or BUG_ON",
                                "Something has happened that its author held to be impossible."};

class CallRules final : public Judge {
 public:
  explicit CallRules(const Court& court) : Judge(court) {
    const Interest called = own(Action::called);
    // The calls that take the API lock, and those that do so only in the legacy profile.
    for (const auto name :
         {names::get_pages, names::put_pages, names::get_pages_persistent,
          names::put_pages_persistent, names::dma_map_pages, names::create_context,
          names::destroy_context, names::allocate, names::free, names::close_file})
      on(called.named(name), &CallRules::check_context);
    for (const auto name : {names::init_mapping, names::destroy_mapping, names::dma_unmap_pages})
      on(called.named(name), &Facts::gpu_of, &CallRules::check_legacy_context);
    for (const auto name : {names::get_pages, names::get_pages_persistent})
      on(called.named(name), &Facts::call_begun_by, &CallRules::check_alignment);
    on(called.named(names::remap), &Facts::call_begun_by, &CallRules::check_remap);
    for (const auto name : {names::warn_on, names::bug_on})
      on(own(Action::changed).named(name), &CallRules::report_assertion);
    on(Action::taken, &CallRules::note_lock);
    on(Action::freed, &CallRules::check_data);
  }

 private:
  void report_assertion(const Event& event) {
    report(client_assertion, event, "{} hits a {} on {}", state_.name(event.actor), event.name,
           state_.name(event.object));
  }

  void check_legacy_context(const Event& event, const GpuRecord& gpu) {
    if (gpu.profile == Profile::legacy) check_context(event);
  }

  void note_lock(const Event& event) {
    const Object* lock = state_.find(event.object);
    if (lock != nullptr && lock->state == spinlock_state) spinlocks_.insert(lock->id);
  }

  void check_context(const Event& event) {
    const auto* thread = state_.find<ThreadState>(event.thread);
    if (thread == nullptr || facts_.gpu_of(event) == nullptr) return;
    // A client that is called at the wrong time cannot know; its caller answers for that.
    const ObjectId author = thread->callback_author(event.actor);
    for (const ThreadState::Frame& frame : thread->frames)
      if (frame.action == Action::entered &&
          (frame.name == names::free_callback || frame.name == names::destroy_callback))
        report(call_in_callback, event, author,
               fmt::format("{} is called in {}", event.name, state_.path(frame.object)),
               {frame.object});
    const std::string thread_name = state_.name(event.thread);
    if (thread_name.ends_with(".irq") || thread_name.ends_with(".tasklet"))
      report(atomic_call, event, author, "{} is called on {}, which must not sleep", event.name,
             thread_name);
    for (const ObjectId id : spinlocks_)
      if (const auto* lock = state_.find<LockState>(id);
          lock != nullptr && lock->holder == event.thread)
        report(atomic_call, event, lock->taken_by,
               fmt::format("{} is called under spinlock {}", event.name, state_.name(id)), {id});
  }

  void check_alignment(const Event& event, const CallRecord& call) {
    if (call.address % call.gpu.page_bytes != 0 || call.length % call.gpu.page_bytes != 0)
      report(unaligned, event, "{} is asked for {} bytes at {:#x}, with pages of {}", call.name,
             *call.length, *call.address, call.gpu.page_bytes);
  }

  void check_remap(const Event& event, const CallRecord& call) {
    const PinRecord* pin = facts_.pin_given_to(call);
    const auto remap = event.as<RemapCall>();
    if (pin != nullptr && (remap.offset > pin->length || remap.size > pin->length - remap.offset))
      report(map_outside_pin, event, "{} bytes are mapped from offset {} of {}, which has {}",
             *remap.size, *remap.offset, state_.name(pin->id), *pin->length);
  }

  void check_data(const Event& event) {
    for (const ObjectId id : facts_.live_pins_with_data(event.object))
      if (const PinRecord* pin = facts_.pin(id); !pin->persistent)
        report(data_freed, event, event.actor,
               fmt::format("{} is freed while {} is {}", state_.name(event.object), state_.path(id),
                           pin->state),
               {id});
  }

  const Facts& facts_ = facts<Facts>();
  std::set<ObjectId> spinlocks_;
};

}  // namespace

RuleSet call_rules() {
  return {{&call_in_callback, &atomic_call, &unaligned, &data_freed, &map_outside_pin,
           &client_assertion},
          make_judge<CallRules>,
          transport_name};
}

}  // namespace fabscope::nvp2p
