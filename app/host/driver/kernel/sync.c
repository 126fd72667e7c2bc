#include "internal.h"

bool fabscope_change_bit(unsigned long number, volatile void* bits, bool value) {
  volatile u8* byte = (volatile u8*)bits + number / 8;
  const bool before = *byte >> number % 8 & 1;
  if (before != value) *byte ^= 1U << number % 8;
  return before;
}

unsigned long fabscope_find_bit(const void* bits, unsigned long count, unsigned long from,
                                bool value) {
  while (from < count && (((const u8*)bits)[from / 8] >> from % 8 & 1) != value) ++from;
  return min(from, count);
}

void refcount_inc(refcount_t* count) {
  fabscope_warn_if(atomic_fetch_inc(&count->refs) <= 0, "a count of references rises from 0");
}

bool refcount_dec_and_test(refcount_t* count) {
  const int left = atomic_dec_return(&count->refs);
  fabscope_warn_if(left < 0, "a count of references falls below 0");
  return left == 0;
}

int kref_put(struct kref* count, void (*release)(struct kref*)) {
  if (!refcount_dec_and_test(&count->refcount)) return 0;
  release(count);
  return 1;
}

int kref_put_mutex(struct kref* count, void (*release)(struct kref*), struct mutex* lock) {
  if (atomic_add_unless(&count->refcount.refs, -1, 1)) return 0;
  mutex_lock(lock);
  // `release` unlocks it.
  if (kref_put(count, release)) return 1;
  mutex_unlock(lock);
  return 0;
}

void fabscope_might_sleep(const char* what) {
  fabscope_assert(in_atomic(), FABSCOPE_ATOMIC_SLEEP, what);
}

void preempt_disable(void) { ++current->atomic_depth; }
void preempt_enable(void) { --current->atomic_depth; }
bool in_atomic(void) { return current->atomic_depth > 0; }
bool in_interrupt(void) { return current->in_interrupt; }

void fabscope_lock_init(struct fabscope_lock* lock, const char* name) {
  lock->name = name;
  fabscope_ask(FABSCOPE_LOCK_INIT, lock);
}

static void count_spinlocks(enum fabscope_lock_type type, int step) {
  if (type != FABSCOPE_SPINLOCK) return;
  struct task_struct* task = current;
  task->atomic_depth += step;
  task->spinlock_count += step;
}

int fabscope_lock(struct fabscope_lock* lock, enum fabscope_lock_type type, unsigned flags) {
  if (type != FABSCOPE_SPINLOCK && !(flags & FABSCOPE_TRY))
    fabscope_might_sleep(type == FABSCOPE_MUTEX ? "mutex_lock" : "taking an rw_semaphore");
  fabscope_switch();
  const int result = (int)fabscope_ask(FABSCOPE_LOCK, lock, type, flags, lock->name);
  // It may have been freed during the wait.
  fabscope_check(lock, sizeof(*lock), true);
  if (result == 0) count_spinlocks(type, 1);
  return result;
}

void fabscope_unlock(struct fabscope_lock* lock, enum fabscope_lock_type type, unsigned flags) {
  fabscope_ask(FABSCOPE_UNLOCK, lock, type, flags, lock->name);
  count_spinlocks(type, -1);
  fabscope_switch();
}

bool fabscope_is_locked(const struct fabscope_lock* lock) {
  fabscope_check(lock, sizeof(*lock), false);
  return fabscope_ask(FABSCOPE_IS_LOCKED, lock);
}

static void wake_in_place(wait_queue_head_t* queue) {
  ++queue->wake_count;
  fabscope_ask(FABSCOPE_WAKE, queue);
}

void wake_up(wait_queue_head_t* queue) {
  fabscope_switch();
  wake_in_place(queue);
  fabscope_switch();
}

static unsigned long general_wake_count;

void fabscope_wake_everyone(void) {
  ++general_wake_count;
  fabscope_ask(FABSCOPE_WAKE, NULL);
}

unsigned long fabscope_wake_count(const wait_queue_head_t* queue) {
  return queue->wake_count + general_wake_count;
}

long fabscope_sleep_on(wait_queue_head_t* queue, unsigned long seen, const char* what, long timeout,
                       bool interruptible) {
  const long year = 365L * 24 * 3600 * HZ;
  if (fabscope_wake_count(queue) != seen) return timeout;
  const unsigned long start = jiffies;
  const long result = fabscope_ask(FABSCOPE_WAIT, queue, what,
                                   timeout > year ? -1 : timeout * NSEC_PER_MSEC, interruptible);
  if (result != 0) return result == -EINTR ? -ERESTARTSYS : 0;
  return timeout > year ? timeout : max(timeout - (long)(jiffies - start), 1L);
}

void prepare_to_wait(wait_queue_head_t* queue, wait_queue_entry_t* entry, int state) {
  fabscope_switch();
  current->prepared =
      (struct fabscope_wait){queue, fabscope_wake_count(queue), state == TASK_INTERRUPTIBLE};
  fabscope_switch();
}

void finish_wait(wait_queue_head_t* queue, wait_queue_entry_t* entry) {
  current->prepared.queue = NULL;
  fabscope_switch();
}

long schedule_timeout(long timeout) {
  const struct fabscope_wait wait = current->prepared;
  // With no queue it cannot tell who would wake it. Its caller's loop asks again.
  if (!wait.queue) {
    usleep_range(timeout == MAX_SCHEDULE_TIMEOUT ? 1 : min_t(long, timeout, HZ) * USEC_PER_MSEC, 0);
    return 0;
  }
  fabscope_might_sleep("schedule");
  fabscope_switch();
  current->prepared.queue = NULL;
  const long left =
      fabscope_sleep_on(wait.queue, wait.seen, "a wake-up", timeout, wait.interruptible);
  return left < 0 ? timeout : left;
}

static void complete_to(struct completion* it, bool all) {
  fabscope_switch();
  it->done = all || it->done == UINT_MAX ? UINT_MAX : it->done + 1;
  wake_in_place(&it->wait);
  fabscope_switch();
}

void complete(struct completion* it) { complete_to(it, false); }
void complete_all(struct completion* it) { complete_to(it, true); }

static bool consume(struct completion* it) {
  if (it->done == 0) return false;
  if (it->done != UINT_MAX) --it->done;
  return true;
}

bool try_wait_for_completion(struct completion* it) { return FABSCOPE_ATOMICALLY(consume(it)); }

long fabscope_await(struct completion* it, const char* what, long timeout, bool interruptible) {
  return FABSCOPE_WAIT_FOR(it->wait, consume(it), what, timeout, interruptible);
}

// A grace period ends when there is no reader at all, which is later than it has to.
static int rcu_reader_count;
static wait_queue_head_t rcu_readers_left;
static struct workqueue_struct rcu_callbacks;

void rcu_read_lock(void) {
  fabscope_switch();
  preempt_disable();
  ++rcu_reader_count;
}

void rcu_read_unlock(void) {
  preempt_enable();
  if (--rcu_reader_count == 0) wake_in_place(&rcu_readers_left);
  fabscope_switch();
}

void synchronize_rcu(void) {
  FABSCOPE_WAIT_FOR(rcu_readers_left, rcu_reader_count == 0, "synchronize_rcu", LONG_MAX, false);
}

static void call_after_readers(void* item) {
  struct rcu_head* head = item;
  synchronize_rcu();
  preempt_disable();
  head->func(head);
  preempt_enable();
}

static void free_after_readers(void* block) {
  synchronize_rcu();
  kfree(block);
}

void call_rcu(struct rcu_head* head, void (*function)(struct rcu_head*)) {
  head->func = function;
  fabscope_later(&rcu_callbacks, call_after_readers, head);
}

void fabscope_free_after_readers(void* block) {
  fabscope_later(&rcu_callbacks, free_after_readers, block);
}

void rcu_barrier(void) { flush_workqueue(&rcu_callbacks); }
