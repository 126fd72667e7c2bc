#include "app/host/driver/runtime/locks.h"

#include <algorithm>
#include <cerrno>

namespace fabscope::driver {
namespace {

namespace lock_request {
enum : std::uint8_t { address, type, flags, name };
}

bool has_flag(const fabscope_request& request, fabscope_lock_flag flag) {
  return (request.arguments[lock_request::flags] & flag) != 0;
}

bool has_type(const fabscope_request& request, fabscope_lock_type type) {
  return request.arguments[lock_request::type] == type;
}

}  // namespace

bool Locks::Entry::keeps_out(bool shared) const {
  return !forgotten && !holds.empty() && (!shared || !holds[0].shared || waiting_writer_count != 0);
}

Subject Locks::create(std::string_view name, const fabscope_request& request) {
  const Subject subject =
      driver_tracer_.tracer.create(driver_tracer_.module, ObjectType::lock, name);
  if (has_type(request, FABSCOPE_SPINLOCK))
    driver_tracer_.tracer.set_state(subject, spinlock_state);
  return subject;
}

Locks::EntryPtr Locks::entry_for(const fabscope_request& request) {
  EntryPtr& lock = locks_[request.arguments[lock_request::address]];
  if (lock) return lock;
  lock = std::make_shared<Entry>();
  lock->name = memory_.text_at(request.arguments[lock_request::name]);
  lock->name.erase(0, lock->name.find_first_not_of('&'));
  if (lock->name.empty()) lock->name = "uninitialised lock";
  lock->subject = create(lock->name, request);
  return lock;
}

Task<int> Locks::wait_for_holders(EntryPtr lock, fabscope_request request) {
  const bool shared = has_flag(request, FABSCOPE_SHARED);
  // New readers queue behind a writer, except on a spinlock.
  const std::size_t queues = !shared && has_type(request, FABSCOPE_RW_SEMAPHORE) ? 1 : 0;
  lock->waiting_writer_count += queues;
  Wake outcome = Wake::woken;
  while (outcome == Wake::woken && lock->keeps_out(shared)) {
    const auto changed = [&, seen = lock->release_count] {
      return lock->release_count != seen || !lock->keeps_out(shared);
    };
    outcome = co_await lock->waiters.wait_for(
        driver_tracer_.machine.scheduler, lock->holds[0].subject, lock->name, changed,
        {.interruptible = has_flag(request, FABSCOPE_INTERRUPTIBLE)});
  }
  lock->waiting_writer_count -= queues;
  if (outcome == Wake::woken) co_return 0;
  lock->waiters.wake_all();
  co_return -EINTR;
}

Task<std::int64_t> Locks::acquire(const Fiber& fiber) {
  const fabscope_request& request = fiber.request();
  const bool shared = has_flag(request, FABSCOPE_SHARED);
  EntryPtr lock = entry_for(request);
  while (lock->keeps_out(shared)) {
    if (has_flag(request, FABSCOPE_TRY)) co_return -EBUSY;
    // A request ends only when that very lock is taken.
    if (has_type(request, FABSCOPE_MUTEX) && !has_flag(request, FABSCOPE_INTERRUPTIBLE)) {
      driver_tracer_.emit(lock->subject, {.action = Action::requested, .name = lock->name}, &fiber);
      while (lock->keeps_out(shared)) co_await lock->waiters.park(driver_tracer_.machine.scheduler);
    } else if (const auto error =
                   co_await driver_tracer_.within(fiber, wait_for_holders(lock, request))) {
      co_return error;
    }
    if (!lock->forgotten) break;
    // The caller's next access reports it.
    if (!memory_.may_touch({request.arguments[lock_request::address], 1}, true)) co_return 0;
    lock = entry_for(request);
  }
  const Subject subject = lock->holds.empty() ? lock->subject : create(lock->name, request);
  lock->holds.push_back({driver_tracer_.tracer.context.thread, subject, shared});
  driver_tracer_.emit(subject, {.action = Action::taken, .name = lock->name}, &fiber);
  co_return 0;
}

void Locks::end_hold(Entry& lock, const Hold& hold, const Fiber* fiber) {
  Tracer& tracer = driver_tracer_.tracer;
  const ObjectId thread = std::exchange(tracer.context.thread, hold.thread);
  driver_tracer_.emit(hold.subject, {.action = Action::unlocked, .name = lock.name}, fiber);
  tracer.context.thread = thread;
  if (hold.subject.id != lock.subject.id) tracer.destroy(hold.subject);
  ++lock.release_count;
  lock.waiters.wake_all();
}

void Locks::release(const Fiber& fiber) {
  const EntryPtr lock = entry_for(fiber.request());
  const auto hold =
      std::ranges::find(lock->holds, driver_tracer_.tracer.context.thread, &Hold::thread);
  if (hold == lock->holds.end()) {
    driver_tracer_.emit(lock->subject, {.action = Action::unlocked, .name = lock->name}, &fiber);
    return;
  }
  if (hold->shared != has_flag(fiber.request(), FABSCOPE_SHARED))
    driver_tracer_.complain(names::warning, &fiber,
                            lock->name + " is released in another mode than it was taken");
  end_hold(*lock, *hold, &fiber);
  lock->holds.erase(hold);
}

bool Locks::is_locked(std::uint64_t address) const {
  const auto found = locks_.find(address);
  return found != locks_.end() && !found->second->holds.empty();
}

void Locks::forget(Extent extent) {
  for (auto place = locks_.lower_bound(extent.start);
       place != locks_.end() && extent.holds(place->first, 1); place = locks_.erase(place)) {
    Entry& lock = *place->second;
    for (const Hold& hold : std::exchange(lock.holds, {})) end_hold(lock, hold, nullptr);
    lock.forgotten = true;
    lock.waiters.wake_all();
    driver_tracer_.tracer.destroy(lock.subject);
  }
}

}  // namespace fabscope::driver
