#include "internal.h"

static struct task_struct tasks[FABSCOPE_MAX_TASKS];
static struct {
  struct task_struct* leader;
  struct mm_struct addresses;
  struct pid pid;
} processes[FABSCOPE_MAX_TASKS];
enum { first_pid = 1000, first_thread_id = 2000 };

struct mm_struct* fabscope_addresses_of(unsigned long process) {
  processes[process].addresses.mmap_lock.lock.name = "mmap_lock";
  return &processes[process].addresses;
}

struct task_struct* get_current(void) {
  struct task_struct* task = &tasks[fabscope_module.thread];
  if (task->pid != 0) return task;
  const unsigned long process = fabscope_module.process;
  task->thread_pid.number = task->pid = first_thread_id + (int)fabscope_module.thread;
  processes[process].pid.number = task->tgid = first_pid + (int)process;
  task->mm = process == 0 ? NULL : fabscope_addresses_of(process);
  task->group_leader = processes[process].leader = processes[process].leader ?: task;
  strcpy(task->comm, process == 0 ? "kworker" : "app");
  return task;
}

struct pid* task_tgid(struct task_struct* task) { return &processes[task->tgid - first_pid].pid; }

void ndelay(unsigned long nanoseconds) { fabscope_ask(FABSCOPE_WAIT, NULL, NULL, nanoseconds); }

void usleep_range(unsigned long least, unsigned long most) {
  fabscope_might_sleep("a sleep");
  fabscope_ask(FABSCOPE_WAIT, NULL, "sleep", least * NSEC_PER_USEC);
}

unsigned long msleep_interruptible(unsigned milliseconds) {
  const unsigned long end = jiffies + milliseconds;
  fabscope_might_sleep("a sleep");
  const long result =
      fabscope_ask(FABSCOPE_WAIT, NULL, "sleep", milliseconds * NSEC_PER_MSEC, true);
  return result == -EINTR ? end - jiffies : 0;
}

/// One run of an item. It is kept apart from the item, whose function may free that.
struct job {
  enum { unused, pending, cancelled, running } state;
  void* item;
  void (*function)(void* item);
  struct workqueue_struct* queue;  ///< Null for one that runs in atomic context.
  bool ordered;
  u64 due_ns;
  unsigned long serial;
};
enum { max_jobs = FABSCOPE_MAX_TASKS / 2 };
static struct job jobs[max_jobs];
static struct job* jobs_end = jobs;
static unsigned long job_count;
#define for_each_job(it) for (struct job* it = jobs; it != jobs_end; ++it)

static bool is_unfinished(const struct job* job) {
  return job->state == pending || job->state == running;
}

static void announce_change(void) { fabscope_ask(FABSCOPE_WAKE, jobs); }

/// An item never runs twice at once, and an ordered queue runs one item at a time.
static bool must_wait(const struct job* job) {
  for_each_job(other) {
    if (other->state == running && other->item == job->item) return true;
    if (!job->ordered || other->queue != job->queue || !is_unfinished(other)) continue;
    if (other->state == running || other->due_ns < job->due_ns ||
        (other->due_ns == job->due_ns && other->serial < job->serial))
      return true;
  }
  return false;
}

static void run_job(struct job* job) {
  while (job->state == pending && (ktime_get_ns() < job->due_ns || must_wait(job)))
    fabscope_ask(FABSCOPE_WAIT, jobs, NULL,
                 ktime_get_ns() < job->due_ns ? job->due_ns - ktime_get_ns() : -1);
  if (job->state == pending) {
    job->state = running;
    current->in_interrupt = !job->queue;
    current->atomic_depth += !job->queue;
    job->function(job->item);
    current->atomic_depth -= !job->queue;
  }
  job->state = unused;
  announce_change();
}

static struct job* find_job(const void* item, int state) {
  for_each_job(job) {
    if (job->item == item && job->state == state) return job;
  }
  return NULL;
}

static bool start_job(const char* thread, struct job wanted, unsigned long delay) {
  fabscope_switch();
  fabscope_check(wanted.item, 1, false);
  if (find_job(wanted.item, pending)) return false;
  struct job* job = jobs;
  while (job != jobs_end && job->state != unused) ++job;
  fabscope_limit_if(job == jobs + max_jobs, "more than 64 pending items of work and timers");
  if (job == jobs_end) ++jobs_end;
  *job = wanted;
  job->state = pending;
  job->ordered = job->queue && job->queue->ordered;
  job->due_ns = ktime_get_ns() + delay * NSEC_PER_MSEC;
  job->serial = ++job_count;
  fabscope_ask(FABSCOPE_SPAWN, run_job, job, thread);
  fabscope_switch();
  return true;
}

void fabscope_soon(const char* thread, void (*function)(void*), void* item) {
  start_job(thread, (struct job){.item = item, .function = function}, 0);
}

void fabscope_later(struct workqueue_struct* queue, void (*function)(void*), void* item) {
  start_job("kworker", (struct job){.item = item, .function = function, .queue = queue}, 0);
}

int fabscope_unfinished_count(void) {
  int count = 0;
  for_each_job(job) count += is_unfinished(job);
  return count;
}

bool fabscope_is_pending(const void* item) {
  return FABSCOPE_ATOMICALLY(find_job(item, pending) != NULL);
}

bool fabscope_cancel(const void* item, bool waits) {
  bool was_pending = false;
  fabscope_switch();
  fabscope_check(item, 1, true);
  for (;;) {
    struct job* job = find_job(item, pending);
    if (job) {
      job->state = cancelled;
      was_pending = true;
      announce_change();
    }
    if (!waits || !find_job(item, running)) return was_pending;
    fabscope_ask(FABSCOPE_WAIT, jobs, "the work or timer that it cancels", -1);
  }
}

/// Waits for the item's jobs, or the queue's, but not for those that are started meanwhile.
static bool flush(const void* item, const struct workqueue_struct* queue) {
  fabscope_might_sleep("flushing work");
  fabscope_switch();
  const unsigned long last = job_count;
  for (bool waited = false;; waited = true) {
    bool busy = false;
    for_each_job(job) {
      if (!is_unfinished(job) || job->serial > last) continue;
      if (job->item == item && job->due_ns > ktime_get_ns()) {
        job->due_ns = ktime_get_ns();
        announce_change();
      }
      busy |= job->item == item || (queue && job->queue == queue && job->due_ns <= ktime_get_ns());
    }
    if (!busy) return waited;
    fabscope_ask(FABSCOPE_WAIT, jobs, "the work that it flushes", -1);
  }
}

bool fabscope_flush(const void* item) { return flush(item, NULL); }
void flush_workqueue(struct workqueue_struct* queue) { flush(NULL, queue); }

static struct workqueue_struct system_queue;
struct workqueue_struct* system_wq = &system_queue;

struct workqueue_struct* alloc_workqueue(const char* name, unsigned flags, int max_active, ...) {
  struct workqueue_struct* queue = kmalloc(sizeof(*queue), GFP_KERNEL);
  if (queue) queue->ordered = max_active == 1;
  return queue;
}

void destroy_workqueue(struct workqueue_struct* queue) {
  while (flush(NULL, queue)) continue;
  kfree(queue);
}

static void run_work(void* item) { ((struct work_struct*)item)->func(item); }

bool fabscope_queue_work(struct workqueue_struct* queue, struct work_struct* work, ulong delay) {
  fabscope_check(queue, sizeof(*queue), false);
  return start_job("kworker", (struct job){.item = work, .function = run_work, .queue = queue},
                   delay);
}

static void run_timer(void* item) { ((struct timer_list*)item)->function(item); }

int mod_timer(struct timer_list* timer, unsigned long expires) {
  const bool was_pending = fabscope_cancel(timer, false);
  timer->expires = expires;
  start_job("timer", (struct job){.item = timer, .function = run_timer},
            max((long)(expires - jiffies), 0L));
  return was_pending;
}

static void run_tasklet(void* item) {
  const struct tasklet_struct* tasklet = item;
  tasklet->func(tasklet->data);
}

void tasklet_schedule(struct tasklet_struct* tasklet) {
  fabscope_soon("softirq", run_tasklet, tasklet);
}

struct fabscope_kthread {
  struct task_struct task;  ///< What the driver holds, which is not that thread's `current`.
  int (*function)(void* data);
  void* data;
  bool started;
  bool should_stop;
  int result;
};

static void run_kthread(void* item) {
  struct fabscope_kthread* thread = current->kthread = item;
  if (!thread->should_stop) thread->result = thread->function(thread->data);
  // Its thread may be used again, and the driver may free this.
  current->kthread = NULL;
}

struct task_struct* kthread_create(int (*function)(void*), void* data, const char* name, ...) {
  struct fabscope_kthread* thread = fabscope_own(struct fabscope_kthread, "kthread");
  *thread = (struct fabscope_kthread){{.kthread = thread}, function, data, .result = -EINTR};
  return &thread->task;
}

int wake_up_process(struct task_struct* task) {
  static struct workqueue_struct kthreads;
  fabscope_switch();
  struct fabscope_kthread* thread = task->kthread;
  if (!thread || thread->started) {
    fabscope_wake_everyone();
    return 1;
  }
  thread->started = true;
  return start_job("kthread",
                   (struct job){.item = thread, .function = run_kthread, .queue = &kthreads}, 0);
}

struct task_struct* kthread_run(int (*function)(void*), void* data, const char* name, ...) {
  struct task_struct* task = kthread_create(function, data, name);
  wake_up_process(task);
  return task;
}

bool kthread_should_stop(void) { return READ_ONCE(current->kthread->should_stop); }

int kthread_stop(struct task_struct* task) {
  struct fabscope_kthread* thread = container_of(task, struct fabscope_kthread, task);
  thread->should_stop = true;
  fabscope_wake_everyone();
  fabscope_flush(thread);
  const int result = thread->result;
  fabscope_disown(thread);
  return result;
}
