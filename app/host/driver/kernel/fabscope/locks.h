#pragma once

// Locks, and the contexts in which a thread runs. Threads switch before a lock is taken, and after
// it is released.

#include "sync.h"

/// The simulator knows a lock by its address.
struct fabscope_lock {
  const char* name;   ///< Null until it is initialised.
  const void* class;  ///< As in lockdep, the line that initialised it; null for a class of its own.
  unsigned long birth_call;  ///< The call that has initialised it, until it is first taken.
};
struct lock_class_key {
  char unused;
};
void fabscope_lock_init(struct fabscope_lock* lock, const char* name, const void* class);
#define FABSCOPE_INIT_LOCK(it)                     \
  ({                                               \
    static struct lock_class_key class_;           \
    fabscope_lock_init(&(it)->lock, #it, &class_); \
  })
/// `flags` are of fabscope_lock_flag, and FABSCOPE_SUBCLASS. Gives 0, -EBUSY or -EINTR.
int fabscope_lock(struct fabscope_lock* lock, enum fabscope_lock_type type, unsigned flags);
#define FABSCOPE_SUBCLASS(number) ((number) << 8)
#define SINGLE_DEPTH_NESTING 1
void fabscope_unlock(struct fabscope_lock* lock, enum fabscope_lock_type type, unsigned flags);
bool fabscope_is_locked(const struct fabscope_lock* lock);
/// By this thread.
bool fabscope_is_held(const void* lock);
#define lockdep_is_held(it) fabscope_is_held(&(it)->lock)
#define lockdep_assert_held(it) ((void)WARN_ON(!lockdep_is_held(it)))
#define lockdep_assert_not_held(it) ((void)WARN_ON(lockdep_is_held(it)))
#define lockdep_set_class(it, key) ((void)((it)->lock.class = (key)))

struct mutex {
  struct fabscope_lock lock;
};
// clang-format off
#define __MUTEX_INITIALIZER(name) {{#name}}
// clang-format on
#define DEFINE_MUTEX(name) struct mutex name = __MUTEX_INITIALIZER(name)
#define mutex_init FABSCOPE_INIT_LOCK
void mutex_destroy(struct mutex* mutex);
#define mutex_lock_nested(it, class) \
  ((void)fabscope_lock(&(it)->lock, FABSCOPE_MUTEX, FABSCOPE_SUBCLASS(class)))
#define mutex_lock(it) mutex_lock_nested(it, 0)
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
#define init_rwsem FABSCOPE_INIT_LOCK
#define down_read_nested(it, class) \
  ((void)FABSCOPE_DOWN(it, FABSCOPE_SHARED | FABSCOPE_SUBCLASS(class)))
#define down_write_nested(it, class) ((void)FABSCOPE_DOWN(it, FABSCOPE_SUBCLASS(class)))
#define down_read(it) down_read_nested(it, 0)
#define down_write(it) down_write_nested(it, 0)
#define down_read_killable(it) FABSCOPE_DOWN(it, FABSCOPE_SHARED | FABSCOPE_INTERRUPTIBLE)
#define down_read_interruptible down_read_killable
#define down_write_killable(it) FABSCOPE_DOWN(it, FABSCOPE_INTERRUPTIBLE)
#define down_read_trylock(it) (!FABSCOPE_DOWN(it, FABSCOPE_SHARED | FABSCOPE_TRY))
#define down_write_trylock(it) (!FABSCOPE_DOWN(it, FABSCOPE_TRY))
#define up_read(it) fabscope_unlock(&(it)->lock, FABSCOPE_RW_SEMAPHORE, FABSCOPE_SHARED)
#define up_write(it) fabscope_unlock(&(it)->lock, FABSCOPE_RW_SEMAPHORE, 0)
#define rwsem_is_locked mutex_is_locked

/// Complains in atomic context.
void fabscope_might_sleep(const char* what);
#define might_sleep() fabscope_might_sleep("might_sleep")
/// The thread may take a page fault, and so its process's mmap_lock.
void fabscope_might_fault(const char* what);
#define might_fault() fabscope_might_fault("might_fault")
void preempt_disable(void);
void preempt_enable(void);
bool in_atomic(void);
bool in_irq(void);
bool in_softirq(void);
#define in_hardirq in_irq
#define in_interrupt() (in_irq() || in_softirq())
#define in_nmi() false
bool in_task(void);
// An interrupt is a thread, as if on another processor. Masking only tells which locks are safe.
bool irqs_disabled(void);
/// Gives whether they were disabled.
unsigned long fabscope_disable_irqs(bool disables);
#define local_irq_disable() ((void)fabscope_disable_irqs(true))
#define local_irq_enable() ((void)fabscope_disable_irqs(false))
#define local_irq_save(flags) ((void)((flags) = fabscope_disable_irqs(true)))
#define local_irq_restore(flags) ((void)fabscope_disable_irqs(flags))
void local_bh_disable(void);
void local_bh_enable(void);

typedef struct spinlock {
  struct fabscope_lock lock;
} spinlock_t, raw_spinlock_t, rwlock_t;
#define __SPIN_LOCK_UNLOCKED __MUTEX_INITIALIZER
#define __RW_LOCK_UNLOCKED __MUTEX_INITIALIZER
#define DEFINE_SPINLOCK(name) spinlock_t name = __SPIN_LOCK_UNLOCKED(name)
#define DEFINE_RAW_SPINLOCK DEFINE_SPINLOCK
#define DEFINE_RWLOCK DEFINE_SPINLOCK
#define spin_lock_init FABSCOPE_INIT_LOCK
#define rwlock_init FABSCOPE_INIT_LOCK
#define raw_spin_lock_init FABSCOPE_INIT_LOCK
// clang-format off
#define FABSCOPE_SPINLOCK_CALLS(name, mode) \
  static inline void name##_lock(spinlock_t *it) { fabscope_lock(&it->lock, FABSCOPE_SPINLOCK, mode); } \
  static inline void name##_unlock(spinlock_t *it) { fabscope_unlock(&it->lock, FABSCOPE_SPINLOCK, mode); } \
  static inline int name##_trylock(spinlock_t *it) { \
    return !fabscope_lock(&it->lock, FABSCOPE_SPINLOCK, mode | FABSCOPE_TRY); } \
  static inline void name##_lock_irq(spinlock_t *it) { local_irq_disable(); name##_lock(it); } \
  static inline void name##_unlock_irq(spinlock_t *it) { name##_unlock(it); local_irq_enable(); } \
  static inline void name##_lock_bh(spinlock_t *it) { local_bh_disable(); name##_lock(it); } \
  static inline void name##_unlock_bh(spinlock_t *it) { name##_unlock(it); local_bh_enable(); } \
  static inline void name##_unlock_irqrestore(spinlock_t *it, unsigned long flags) { \
    name##_unlock(it); local_irq_restore(flags); }
FABSCOPE_SPINLOCK_CALLS(spin, 0)
FABSCOPE_SPINLOCK_CALLS(raw_spin, 0)
FABSCOPE_SPINLOCK_CALLS(write, 0)
FABSCOPE_SPINLOCK_CALLS(read, FABSCOPE_SHARED)
// clang-format on
#define spin_lock_nested(it, class) \
  ((void)fabscope_lock(&(it)->lock, FABSCOPE_SPINLOCK, FABSCOPE_SUBCLASS(class)))
// The flags may lie in what the lock guards.
#define FABSCOPE_SAVING(flags, locking)                  \
  ({                                                     \
    const ulong were_off_ = fabscope_disable_irqs(true); \
    locking;                                             \
    (void)((flags) = were_off_);                         \
  })
#define spin_lock_irqsave_nested(it, flags, class) \
  FABSCOPE_SAVING(flags, spin_lock_nested(it, class))
#define spin_lock_irqsave(it, flags) FABSCOPE_SAVING(flags, spin_lock(it))
#define raw_spin_lock_irqsave spin_lock_irqsave
#define write_lock_irqsave spin_lock_irqsave
#define read_lock_irqsave(it, flags) FABSCOPE_SAVING(flags, read_lock(it))
#define spin_trylock_irqsave(it, flags) \
  (local_irq_save(flags), spin_trylock(it) || (local_irq_restore(flags), 0))
#define spin_is_locked mutex_is_locked
#define assert_spin_locked(it) BUG_ON(!spin_is_locked(it))
