#pragma once

// Atomics, locks and waits. Threads switch before and after each atomic or marked access, before a
// lock is taken, and after it is released.

#include "base.h"

#define FABSCOPE_ATOMICALLY(expression) \
  ({                                    \
    fabscope_switch();                  \
    __auto_type result_ = (expression); \
    fabscope_switch();                  \
    result_;                            \
  })

#define READ_ONCE(place) FABSCOPE_ATOMICALLY(place)
#define WRITE_ONCE(place, value) ((void)FABSCOPE_ATOMICALLY((place) = (value)))
#define ACCESS_ONCE(place) (*(fabscope_switch(), &(place)))
#define smp_load_acquire(pointer) READ_ONCE(*(pointer))
#define smp_store_release(pointer, value) WRITE_ONCE(*(pointer), value)
#define xchg(pointer, value) FABSCOPE_ATOMICALLY(__atomic_exchange_n(pointer, value, 0))
#define cmpxchg(pointer, old, new) \
  FABSCOPE_ATOMICALLY(__sync_val_compare_and_swap(pointer, old, new))
#define barrier() ((void)0)
#define mb() fabscope_switch()
#define rmb() mb()
#define wmb() mb()
#define dma_rmb() mb()
#define dma_wmb() mb()
#define smp_mb() mb()
#define smp_rmb() mb()
#define smp_wmb() mb()
#define smp_mb__before_atomic barrier
#define smp_mb__after_atomic barrier
#define cpu_relax fabscope_switch

#define ATOMIC_INIT(value) {value}
#define ATOMIC64_INIT ATOMIC_INIT
#define ATOMIC_LONG_INIT ATOMIC_INIT
// clang-format off
#define FABSCOPE_ATOMIC_TYPE(name, T) \
  typedef struct { T counter; } name##_t; \
  static inline T name##_read(const name##_t *it) { return READ_ONCE(it->counter); } \
  static inline void name##_set(name##_t *it, T value) { WRITE_ONCE(it->counter, value); } \
  static inline T name##_xchg(name##_t *it, T value) { return xchg(&it->counter, value); } \
  static inline T name##_cmpxchg(name##_t *it, T old, T value) { \
    return cmpxchg(&it->counter, old, value); } \
  static inline T name##_add_return(T step, name##_t *it) { \
    return FABSCOPE_ATOMICALLY(it->counter += step); } \
  static inline bool name##_add_unless(name##_t *it, T step, T limit) { \
    return FABSCOPE_ATOMICALLY(it->counter != limit && (it->counter += step, true)); } \
  static inline bool name##_try_cmpxchg(name##_t *it, T *old, T value) { \
    return FABSCOPE_ATOMICALLY(__atomic_compare_exchange_n(&it->counter, old, value, false, 0, 0)); } \
  static inline T name##_dec_if_positive(name##_t *it) { \
    return FABSCOPE_ATOMICALLY(it->counter > 0 ? --it->counter : it->counter - 1); } \
  static inline void name##_or(T bits, name##_t *it) { FABSCOPE_ATOMICALLY(it->counter |= bits); } \
  static inline void name##_and(T bits, name##_t *it) { FABSCOPE_ATOMICALLY(it->counter &= bits); } \
  static inline T name##_sub_return(T step, name##_t *it) { return name##_add_return(-step, it); } \
  static inline T name##_inc_return(name##_t *it) { return name##_add_return(1, it); } \
  static inline T name##_dec_return(name##_t *it) { return name##_add_return(-1, it); } \
  static inline T name##_fetch_add(T step, name##_t *it) { return name##_add_return(step, it) - step; } \
  static inline T name##_fetch_sub(T step, name##_t *it) { return name##_fetch_add(-step, it); } \
  static inline T name##_fetch_inc(name##_t *it) { return name##_fetch_add(1, it); } \
  static inline T name##_fetch_dec(name##_t *it) { return name##_fetch_add(-1, it); } \
  static inline void name##_add(T step, name##_t *it) { name##_add_return(step, it); } \
  static inline void name##_sub(T step, name##_t *it) { name##_add_return(-step, it); } \
  static inline void name##_inc(name##_t *it) { name##_add_return(1, it); } \
  static inline void name##_dec(name##_t *it) { name##_add_return(-1, it); } \
  static inline bool name##_inc_and_test(name##_t *it) { return name##_inc_return(it) == 0; } \
  static inline bool name##_dec_and_test(name##_t *it) { return name##_dec_return(it) == 0; } \
  static inline bool name##_sub_and_test(T step, name##_t *it) { return name##_sub_return(step, it) == 0; } \
  static inline bool name##_inc_not_zero(name##_t *it) { return name##_add_unless(it, 1, 0); }
FABSCOPE_ATOMIC_TYPE(atomic, int)
FABSCOPE_ATOMIC_TYPE(atomic64, s64)
FABSCOPE_ATOMIC_TYPE(atomic_long, long)
// clang-format on

#define BITS_TO_LONGS(count) DIV_ROUND_UP(count, BITS_PER_LONG)
#define DECLARE_BITMAP(name, count) unsigned long name[BITS_TO_LONGS(count)]
#define bitmap_zero(bits, count) memset(bits, 0, BITS_TO_LONGS(count) * sizeof(long))
/// Gives the bit as it was.
bool fabscope_change_bit(unsigned long number, volatile void* bits, bool value);
unsigned long fabscope_find_bit(const void* bits, unsigned long count, unsigned long from,
                                bool value);
#define __set_bit(number, bits) ((void)fabscope_change_bit(number, bits, true))
#define __clear_bit(number, bits) ((void)fabscope_change_bit(number, bits, false))
#define test_and_set_bit(number, bits) FABSCOPE_ATOMICALLY(fabscope_change_bit(number, bits, true))
#define test_and_clear_bit(number, bits) \
  FABSCOPE_ATOMICALLY(fabscope_change_bit(number, bits, false))
#define set_bit(number, bits) ((void)test_and_set_bit(number, bits))
#define clear_bit(number, bits) ((void)test_and_clear_bit(number, bits))
#define test_and_set_bit_lock test_and_set_bit
#define clear_bit_unlock clear_bit
static inline bool test_bit(unsigned long number, const volatile unsigned long* bits) {
  return READ_ONCE(bits[number / BITS_PER_LONG]) >> number % BITS_PER_LONG & 1;
}
#define find_next_bit(bits, count, from) fabscope_find_bit(bits, count, from, true)
#define find_next_zero_bit(bits, count, from) fabscope_find_bit(bits, count, from, false)
#define find_first_bit(bits, count) find_next_bit(bits, count, 0)
#define find_first_zero_bit(bits, count) find_next_zero_bit(bits, count, 0)
#define for_each_set_bit(it, bits, count) \
  for (it = 0; (it = find_next_bit(bits, count, it)) < (count); ++it)

typedef struct {
  atomic_t refs;
} refcount_t;
#define REFCOUNT_INIT(count) \
  {                          \
    {                        \
      count                  \
    }                        \
  }
#define refcount_set(it, count) atomic_set(&(it)->refs, count)
#define refcount_read(it) ((unsigned)atomic_read(&(it)->refs))
#define refcount_inc_not_zero(it) atomic_inc_not_zero(&(it)->refs)
void refcount_inc(refcount_t* count);
bool refcount_dec_and_test(refcount_t* count);
#define refcount_dec(it) ((void)WARN_ON(refcount_dec_and_test(it)))

struct kref {
  refcount_t refcount;
};
#define kref_init(it) refcount_set(&(it)->refcount, 1)
#define kref_read(it) refcount_read(&(it)->refcount)
#define kref_get(it) refcount_inc(&(it)->refcount)
#define kref_get_unless_zero(it) refcount_inc_not_zero(&(it)->refcount)
int kref_put(struct kref* count, void (*release)(struct kref*));

/// The simulator knows a lock by its address.
struct fabscope_lock {
  const char* name;
};
void fabscope_lock_init(struct fabscope_lock* lock, const char* name);
/// `flags` are of fabscope_lock_flag. Gives 0, -EBUSY or -EINTR.
int fabscope_lock(struct fabscope_lock* lock, enum fabscope_lock_type type, unsigned flags);
void fabscope_unlock(struct fabscope_lock* lock, enum fabscope_lock_type type, unsigned flags);
bool fabscope_is_locked(const struct fabscope_lock* lock);
#define lockdep_assert_held(it) ((void)WARN_ON(!fabscope_is_locked(&(it)->lock)))

struct mutex {
  struct fabscope_lock lock;
};
#define __MUTEX_INITIALIZER(name) \
  {                               \
    {                             \
      #name                       \
    }                             \
  }
#define DEFINE_MUTEX(name) struct mutex name = __MUTEX_INITIALIZER(name)
#define mutex_init(it) fabscope_lock_init(&(it)->lock, #it)
#define mutex_destroy(it) ((void)WARN_ON(mutex_is_locked(it)))
#define mutex_lock(it) ((void)fabscope_lock(&(it)->lock, FABSCOPE_MUTEX, 0))
#define mutex_lock_nested(it, class) mutex_lock(it)
#define mutex_lock_interruptible(it) \
  fabscope_lock(&(it)->lock, FABSCOPE_MUTEX, FABSCOPE_INTERRUPTIBLE)
#define mutex_lock_killable mutex_lock_interruptible
#define mutex_trylock(it) (!fabscope_lock(&(it)->lock, FABSCOPE_MUTEX, FABSCOPE_TRY))
#define mutex_unlock(it) fabscope_unlock(&(it)->lock, FABSCOPE_MUTEX, 0)
#define mutex_is_locked(it) fabscope_is_locked(&(it)->lock)
int kref_put_mutex(struct kref* count, void (*release)(struct kref*), struct mutex* lock);

struct rw_semaphore {
  struct fabscope_lock lock;
};
#define DECLARE_RWSEM(name) struct rw_semaphore name = {{#name}}
#define FABSCOPE_DOWN(it, flags) fabscope_lock(&(it)->lock, FABSCOPE_RW_SEMAPHORE, flags)
#define init_rwsem(it) fabscope_lock_init(&(it)->lock, #it)
#define down_read(it) ((void)FABSCOPE_DOWN(it, FABSCOPE_SHARED))
#define down_write(it) ((void)FABSCOPE_DOWN(it, 0))
#define down_read_killable(it) FABSCOPE_DOWN(it, FABSCOPE_SHARED | FABSCOPE_INTERRUPTIBLE)
#define down_write_killable(it) FABSCOPE_DOWN(it, FABSCOPE_INTERRUPTIBLE)
#define down_read_trylock(it) (!FABSCOPE_DOWN(it, FABSCOPE_SHARED | FABSCOPE_TRY))
#define down_write_trylock(it) (!FABSCOPE_DOWN(it, FABSCOPE_TRY))
#define up_read(it) fabscope_unlock(&(it)->lock, FABSCOPE_RW_SEMAPHORE, FABSCOPE_SHARED)
#define up_write(it) fabscope_unlock(&(it)->lock, FABSCOPE_RW_SEMAPHORE, 0)
#define rwsem_is_locked mutex_is_locked

// An interrupt is a thread, as if on another processor, so masking it changes nothing.
typedef struct spinlock {
  struct fabscope_lock lock;
} spinlock_t, raw_spinlock_t, rwlock_t;
#define __SPIN_LOCK_UNLOCKED(name) \
  {                                \
    {                              \
      #name                        \
    }                              \
  }
#define DEFINE_SPINLOCK(name) spinlock_t name = __SPIN_LOCK_UNLOCKED(name)
#define DEFINE_RAW_SPINLOCK DEFINE_SPINLOCK
#define DEFINE_RWLOCK DEFINE_SPINLOCK
#define spin_lock_init(it) fabscope_lock_init(&(it)->lock, #it)
#define spin_lock(it) ((void)fabscope_lock(&(it)->lock, FABSCOPE_SPINLOCK, 0))
#define spin_trylock(it) (!fabscope_lock(&(it)->lock, FABSCOPE_SPINLOCK, FABSCOPE_TRY))
#define spin_unlock(it) fabscope_unlock(&(it)->lock, FABSCOPE_SPINLOCK, 0)
#define spin_lock_irqsave(it, flags) ((flags) = 0, spin_lock(it))
#define spin_unlock_irqrestore(it, flags) ((void)(flags), spin_unlock(it))
#define spin_lock_irq spin_lock
#define spin_lock_bh spin_lock
#define spin_unlock_irq spin_unlock
#define spin_unlock_bh spin_unlock
#define spin_lock_nested(it, class) spin_lock(it)
#define spin_trylock_irqsave(it, flags) ((flags) = 0, spin_trylock(it))
#define spin_is_locked mutex_is_locked
#define assert_spin_locked(it) BUG_ON(!spin_is_locked(it))
#define raw_spin_lock_init spin_lock_init
#define raw_spin_lock spin_lock
#define raw_spin_unlock spin_unlock
#define raw_spin_lock_irqsave spin_lock_irqsave
#define raw_spin_unlock_irqrestore spin_unlock_irqrestore
#define rwlock_init spin_lock_init
#define write_lock spin_lock
#define write_unlock spin_unlock
#define write_lock_irqsave spin_lock_irqsave
#define write_unlock_irqrestore spin_unlock_irqrestore
#define read_lock(it) ((void)fabscope_lock(&(it)->lock, FABSCOPE_SPINLOCK, FABSCOPE_SHARED))
#define read_unlock(it) fabscope_unlock(&(it)->lock, FABSCOPE_SPINLOCK, FABSCOPE_SHARED)
#define read_lock_irqsave(it, flags) ((flags) = 0, read_lock(it))
#define read_unlock_irqrestore(it, flags) ((void)(flags), read_unlock(it))
#define read_lock_irq read_lock
#define read_unlock_irq read_unlock
#define read_lock_bh read_lock
#define read_unlock_bh read_unlock
#define write_lock_irq write_lock
#define write_unlock_irq write_unlock
#define write_lock_bh write_lock
#define write_unlock_bh write_unlock

/// Complains in atomic context.
void fabscope_might_sleep(const char* what);
#define might_sleep() fabscope_might_sleep("might_sleep")
void preempt_disable(void);
void preempt_enable(void);
bool in_atomic(void);
bool in_interrupt(void);
#define in_irq in_interrupt
#define irqs_disabled in_interrupt
#define local_irq_disable preempt_disable
#define local_irq_enable preempt_enable
#define local_bh_disable preempt_disable
#define local_bh_enable preempt_enable
#define local_irq_save(flags) ((flags) = 0, preempt_disable())
#define local_irq_restore(flags) ((void)(flags), preempt_enable())

typedef struct wait_queue_head {
  unsigned long wake_count;
} wait_queue_head_t;
#define DECLARE_WAIT_QUEUE_HEAD(name) wait_queue_head_t name = {0}
#define init_waitqueue_head(queue) ((void)((queue)->wake_count = 0))
void wake_up(wait_queue_head_t* queue);
#define wake_up_all wake_up
#define wake_up_interruptible wake_up
#define wake_up_interruptible_all wake_up

#define MAX_SCHEDULE_TIMEOUT LONG_MAX
/// How often those who wait on it have been woken.
unsigned long fabscope_wake_count(const wait_queue_head_t* queue);
/// Sleeps unless the queue has been woken since its count was `seen`. Gives what is left of
/// `timeout`, in jiffies, or -ERESTARTSYS.
long fabscope_sleep_on(wait_queue_head_t* queue, unsigned long seen, const char* what, long timeout,
                       bool interruptible);
/// Gives at least 1 once the condition holds, 0 after the timeout, or -ERESTARTSYS.
#define FABSCOPE_WAIT_FOR(queue, condition, what, timeout, interruptible)     \
  ({                                                                          \
    long left_ = (timeout);                                                   \
    fabscope_might_sleep(what);                                               \
    fabscope_switch();                                                        \
    for (;;) {                                                                \
      unsigned long seen_ = fabscope_wake_count(&(queue));                    \
      const bool holds_ = left_ >= 0 && (condition);                          \
      if (holds_ && left_ == 0) left_ = 1;                                    \
      if (holds_ || left_ <= 0) break;                                        \
      left_ = fabscope_sleep_on(&(queue), seen_, what, left_, interruptible); \
    }                                                                         \
    left_;                                                                    \
  })
#define wait_event_timeout(queue, condition, timeout) \
  FABSCOPE_WAIT_FOR(queue, condition, #condition, timeout, false)
#define wait_event_interruptible_timeout(queue, condition, timeout) \
  FABSCOPE_WAIT_FOR(queue, condition, #condition, timeout, true)
#define wait_event(queue, condition) ((void)wait_event_timeout(queue, condition, LONG_MAX))
#define wait_event_interruptible(queue, condition) \
  (wait_event_interruptible_timeout(queue, condition, LONG_MAX) < 0 ? -ERESTARTSYS : 0)
#define wait_event_killable wait_event_interruptible

// The same by hand: prepare, test, and call schedule, which sleeps unless a wake-up came between.
typedef struct wait_queue_entry {
  struct task_struct* task;
} wait_queue_entry_t, wait_queue_t;
#define DEFINE_WAIT(name) wait_queue_entry_t name = {current}
void prepare_to_wait(wait_queue_head_t* queue, wait_queue_entry_t* entry, int state);
void finish_wait(wait_queue_head_t* queue, wait_queue_entry_t* entry);
#define prepare_to_wait_exclusive prepare_to_wait

struct completion {
  unsigned done;
  wait_queue_head_t wait;
};
#define DECLARE_COMPLETION(name) struct completion name = {0}
#define DECLARE_COMPLETION_ONSTACK DECLARE_COMPLETION
#define init_completion(it) ((void)(*(it) = (struct completion){0}))
#define reinit_completion(it) ((void)((it)->done = 0))
#define completion_done(it) (READ_ONCE((it)->done) != 0)
void complete(struct completion* it);
void complete_all(struct completion* it);
bool try_wait_for_completion(struct completion* it);
long fabscope_await(struct completion* it, const char* what, long timeout, bool interruptible);
#define wait_for_completion_timeout(it, timeout) fabscope_await(it, "a completion", timeout, false)
#define wait_for_completion_interruptible_timeout(it, timeout) \
  fabscope_await(it, "a completion", timeout, true)
#define wait_for_completion(it) ((void)wait_for_completion_timeout(it, LONG_MAX))
#define wait_for_completion_interruptible(it) \
  (wait_for_completion_interruptible_timeout(it, LONG_MAX) < 0 ? -ERESTARTSYS : 0)
#define wait_for_completion_killable wait_for_completion_interruptible

/// It has no holder, so it is a count of completions.
struct semaphore {
  struct completion count;
};
#define DEFINE_SEMAPHORE(name, ...) struct semaphore name = {{FABSCOPE_SECOND(0, ##__VA_ARGS__, 1)}}
#define sema_init(it, value) ((void)(*(it) = (struct semaphore){{value}}))
#define FABSCOPE_TAKE(it, timeout, signals) \
  fabscope_await(&(it)->count, "a semaphore", timeout, signals)
#define down(it) ((void)FABSCOPE_TAKE(it, LONG_MAX, false))
#define down_interruptible(it) (FABSCOPE_TAKE(it, LONG_MAX, true) < 0 ? -EINTR : 0)
#define down_killable down_interruptible
#define down_timeout(it, timeout) (FABSCOPE_TAKE(it, timeout, false) == 0 ? -ETIME : 0)
#define down_trylock(it) (!try_wait_for_completion(&(it)->count))
#define up(it) complete(&(it)->count)

struct rcu_head {
  void (*func)(struct rcu_head* head);
};
void rcu_read_lock(void);
void rcu_read_unlock(void);
void synchronize_rcu(void);
#define synchronize_rcu_expedited synchronize_rcu
void call_rcu(struct rcu_head* head, void (*function)(struct rcu_head*));
void fabscope_free_after_readers(void* block);
void rcu_barrier(void);
#define kfree_rcu(block, member) fabscope_free_after_readers(block)
#define rcu_dereference READ_ONCE
#define rcu_access_pointer READ_ONCE
#define rcu_dereference_protected(pointer, condition) (pointer)
#define rcu_assign_pointer WRITE_ONCE
#define RCU_INIT_POINTER(pointer, value) ((pointer) = (value))
