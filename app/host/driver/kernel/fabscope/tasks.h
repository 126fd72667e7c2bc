#pragma once

// Threads, time, and the work that the kernel does later: each item runs on a thread of its own.

#include "sync.h"

struct pid {
  int number;
};
struct mm_struct {
  union {
    struct rw_semaphore mmap_lock;
    struct rw_semaphore mmap_sem;
  };
};
struct fabscope_wait {
  wait_queue_head_t* queue;
  unsigned long seen;
  bool interruptible;
};
#define TASK_COMM_LEN 16
struct task_struct {
  pid_t pid;
  pid_t tgid;
  char comm[TASK_COMM_LEN];
  struct mm_struct* mm;  ///< Null in the kernel's threads.
  struct task_struct* group_leader;
  struct pid thread_pid;
  // The stand-in's own.
  int atomic_depth;
  int spinlock_count;
  bool in_interrupt;
  struct fabscope_wait prepared;
  struct fabscope_kthread* kthread;
};
struct task_struct* get_current(void);
#define current get_current()
struct pid* task_tgid(struct task_struct* task);
#define task_pid(task) (&(task)->thread_pid)
#define task_pid_nr(task) ((task)->pid)
#define task_tgid_nr(task) ((task)->tgid)
#define task_pid_vnr task_pid_nr
#define task_tgid_vnr task_tgid_nr
#define pid_nr(it) ((it)->number)
#define get_pid(it) (it)
#define put_pid(it) ((void)(it))
#define get_task_struct(task) (task)
#define put_task_struct(task) ((void)(task))
#define get_task_mm(task) ((task)->mm)
#define mmgrab(mm) ((void)(mm))
#define mmdrop mmgrab
#define mmget mmgrab
#define mmput mmgrab
#define mmap_read_lock(mm) down_read(&(mm)->mmap_lock)
#define mmap_read_unlock(mm) up_read(&(mm)->mmap_lock)
#define mmap_write_lock(mm) down_write(&(mm)->mmap_lock)
#define mmap_write_unlock(mm) up_write(&(mm)->mmap_lock)
#define signal_pending(task) ((task) == current && fabscope_ask(FABSCOPE_SIGNALLED))
#define fatal_signal_pending signal_pending
#define CAP_SYS_ADMIN 21
#define capable(capability) true
#define smp_processor_id() 0
#define raw_smp_processor_id() 0
#define num_online_cpus() 2

#define HZ 1000
#define MSEC_PER_SEC 1000L
#define USEC_PER_MSEC 1000L
#define USEC_PER_SEC 1000000L
#define NSEC_PER_USEC 1000L
#define NSEC_PER_MSEC 1000000L
#define NSEC_PER_SEC 1000000000L
#define cpu_khz 1000000U
static inline u64 ktime_get_ns(void) { return fabscope_module.now_ns; }
#define get_cycles ktime_get_ns
#define ktime_get() ((ktime_t)ktime_get_ns())
#define ktime_sub(a, b) ((a) - (b))
#define ktime_add_ns(time, count) ((time) + (count))
#define ktime_us_delta(a, b) ktime_to_us(ktime_sub(a, b))
#define ktime_ms_delta(a, b) ktime_to_ms(ktime_sub(a, b))
#define ktime_get_real ktime_get
#define ktime_get_real_ns ktime_get_ns
#define ktime_get_raw_ns ktime_get_ns
#define ktime_to_ns(time) (time)
#define ktime_to_us(time) ((time) / NSEC_PER_USEC)
#define ktime_to_ms(time) ((time) / NSEC_PER_MSEC)
#define jiffies ((unsigned long)(ktime_get_ns() / NSEC_PER_MSEC))
#define msecs_to_jiffies(count) ((unsigned long)(count))
#define usecs_to_jiffies(count) DIV_ROUND_UP((unsigned long)(count), USEC_PER_MSEC)
#define jiffies_to_msecs(count) ((unsigned)(count))
#define jiffies_to_usecs(count) ((unsigned)((count) * USEC_PER_MSEC))
#define get_jiffies_64() ((u64)jiffies)
#define time_after(a, b) ((long)((b) - (a)) < 0)
#define time_before(a, b) time_after(b, a)
#define time_after_eq(a, b) (!time_before(a, b))
#define time_before_eq(a, b) (!time_after(a, b))

void ndelay(unsigned long nanoseconds);
#define udelay(count) ndelay((count) * NSEC_PER_USEC)
#define mdelay(count) ndelay((count) * NSEC_PER_MSEC)
void usleep_range(unsigned long least, unsigned long most);
#define msleep(count) usleep_range((count) * USEC_PER_MSEC, 0)
unsigned long msleep_interruptible(unsigned milliseconds);
#define ssleep(count) msleep((count) * MSEC_PER_SEC)
#define TASK_RUNNING 0
#define TASK_INTERRUPTIBLE 1
#define TASK_UNINTERRUPTIBLE 2
#define set_current_state(state) fabscope_switch()
#define __set_current_state(state) ((void)0)
long schedule_timeout(long timeout);
#define schedule() ((void)schedule_timeout(MAX_SCHEDULE_TIMEOUT))
#define schedule_timeout_interruptible schedule_timeout
#define schedule_timeout_uninterruptible schedule_timeout
#define cond_resched() (fabscope_might_sleep("cond_resched"), fabscope_switch(), 0)

struct work_struct;
typedef void (*work_func_t)(struct work_struct* work);
struct work_struct {
  work_func_t func;
};
struct delayed_work {
  struct work_struct work;
};
struct workqueue_struct {
  bool ordered;
};
extern struct workqueue_struct* system_wq;
#define system_long_wq system_wq
#define system_unbound_wq system_wq
#define system_highpri_wq system_wq
enum { WQ_UNBOUND = 2, WQ_FREEZABLE = 4, WQ_MEM_RECLAIM = 8, WQ_HIGHPRI = 16, WQ_SYSFS = 64 };
#define DECLARE_WORK(name, function) struct work_struct name = {function}
#define DECLARE_DELAYED_WORK(name, function) struct delayed_work name = {{function}}
#define INIT_WORK(it, function) ((void)((it)->func = (function)))
#define INIT_DELAYED_WORK(it, function) INIT_WORK(&(it)->work, function)
#define to_delayed_work(it) container_of(it, struct delayed_work, work)
struct workqueue_struct* alloc_workqueue(const char* name, unsigned flags, int max_active, ...);
#define alloc_ordered_workqueue(name, flags, ...) alloc_workqueue(name, flags, 1)
#define create_singlethread_workqueue(name) alloc_workqueue(name, 0, 1)
#define create_workqueue(name) alloc_workqueue(name, 0, 0)
void flush_workqueue(struct workqueue_struct* queue);
void destroy_workqueue(struct workqueue_struct* queue);
#define drain_workqueue flush_workqueue
#define flush_scheduled_work() flush_workqueue(system_wq)

// An item is a work_struct, a timer or a tasklet.
bool fabscope_queue_work(struct workqueue_struct* queue, struct work_struct* work, ulong delay);
bool fabscope_is_pending(const void* item);
bool fabscope_cancel(const void* item, bool waits);
bool fabscope_flush(const void* item);
#define queue_work(queue, it) fabscope_queue_work(queue, it, 0)
#define queue_delayed_work(queue, it, delay) fabscope_queue_work(queue, &(it)->work, delay)
#define mod_delayed_work(queue, it, delay) \
  (cancel_delayed_work(it) & queue_delayed_work(queue, it, delay))
#define schedule_work(it) queue_work(system_wq, it)
#define queue_work_on(cpu, queue, it) queue_work(queue, it)
#define schedule_work_on(cpu, it) schedule_work(it)
#define schedule_delayed_work(it, delay) queue_delayed_work(system_wq, it, delay)
#define work_pending fabscope_is_pending
#define delayed_work_pending fabscope_is_pending
#define flush_work fabscope_flush
#define flush_delayed_work fabscope_flush
#define cancel_work_sync(it) (fabscope_might_sleep("cancel_work_sync"), fabscope_cancel(it, true))
#define cancel_delayed_work_sync cancel_work_sync
#define cancel_delayed_work(it) fabscope_cancel(it, false)

struct timer_list {
  void (*function)(struct timer_list* timer);
  unsigned long expires;
};
#define DEFINE_TIMER(name, function) struct timer_list name = {function}
#define timer_setup(it, action, flags) ((void)((it)->function = (action)))
#define from_timer(owner, it, member) container_of(it, typeof(*owner), member)
int mod_timer(struct timer_list* timer, unsigned long expires);
#define add_timer(it) ((void)mod_timer(it, (it)->expires))
#define timer_pending fabscope_is_pending
#define del_timer(it) fabscope_cancel(it, false)
#define del_timer_sync(it) fabscope_cancel(it, true)
#define timer_delete del_timer
#define timer_delete_sync del_timer_sync

struct tasklet_struct {
  void (*func)(unsigned long data);
  unsigned long data;
};
#define tasklet_init(it, function, value) ((void)(*(it) = (struct tasklet_struct){function, value}))
void tasklet_schedule(struct tasklet_struct* tasklet);
#define tasklet_kill(it) ((void)fabscope_flush(it))

struct task_struct* kthread_create(int (*function)(void*), void* data, const char* name, ...);
/// Also starts a thread that was only created.
int wake_up_process(struct task_struct* task);
#define kthread_bind(task, cpu) ((void)(task))
struct task_struct* kthread_run(int (*function)(void*), void* data, const char* name, ...);
bool kthread_should_stop(void);
int kthread_stop(struct task_struct* task);
