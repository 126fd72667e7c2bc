#include <linux/kthread.h>
static struct task_struct* thread;
static int idle(void* p) {
  for (;;) {
    set_current_state(TASK_INTERRUPTIBLE);
    if (kthread_should_stop()) break;
    schedule();
  }
  __set_current_state(TASK_RUNNING);
  return 0;
}
static int __init start(void) {
  thread = kthread_run(idle, NULL, "idle");
  return 0;
}
static void __exit end(void) { kthread_stop(thread); }
module_init(start);
module_exit(end);
