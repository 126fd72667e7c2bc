// Uses the stand-in's rarer calls as it loads, and hits a BUG_ON where one differs from Linux.

#include </usr/src/no-such-release/nv-p2p.h>
#include <linux/sort.h>
#include <nvidia/nv-p2p.h>

static DECLARE_WAIT_QUEUE_HEAD(queue);
static DECLARE_COMPLETION(handled);
static DEFINE_MUTEX(registry);
static bool ready;

static int announce(void* data) {
  WRITE_ONCE(ready, true);
#ifndef FORGETS
  wake_up(&queue);
#endif
  // A stop that comes between the test and the sleep must not be lost.
  wait_event(queue, kthread_should_stop());
  return 7;
}

static void wait_for_a_thread(void) {
  DEFINE_WAIT(wait);
  struct task_struct* thread = kthread_create(announce, NULL, "announcer");
  msleep(1);
  BUG_ON(ready);
  wake_up_process(thread);
  while (prepare_to_wait(&queue, &wait, TASK_UNINTERRUPTIBLE), !READ_ONCE(ready)) schedule();
  finish_wait(&queue, &wait);
  BUG_ON(kthread_stop(thread) != 7);
  BUG_ON(kthread_stop(kthread_create(announce, NULL, "unborn")) != -EINTR);
}

static irqreturn_t handle_slowly(int irq, void* data) {
  msleep(1);
  complete(&handled);
  return IRQ_HANDLED;
}

static void take_an_interrupt(void) {
  request_threaded_irq(16, NULL, handle_slowly, IRQF_ONESHOT, "calls", NULL);
  fabscope_interrupt();
  wait_for_completion(&handled);
  free_irq(16, NULL);
}

static void unlock_registry(struct kref* count) { mutex_unlock(&registry); }

static void count(void) {
  atomic_t tickets = ATOMIC_INIT(1);
  int seen = 5;
  BUG_ON(atomic_dec_if_positive(&tickets) != 0 || atomic_dec_if_positive(&tickets) != -1);
  BUG_ON(atomic_try_cmpxchg(&tickets, &seen, 9) || !atomic_try_cmpxchg(&tickets, &seen, 9));
  struct kref users = {REFCOUNT_INIT(2)};
  BUG_ON(kref_put_mutex(&users, unlock_registry, &registry) != 0);
  BUG_ON(kref_put_mutex(&users, unlock_registry, &registry) != 1);
}

static int compare(const void* a, const void* b) { return *(const char*)a - *(const char*)b; }

static void use_text(void) {
  char letters[] = "fabscope";
  int number = 0;
  u32 word = 0;
  sort(letters, strlen(letters), 1, compare, NULL);
  BUG_ON(strcmp(letters, "abcefops") != 0);
  BUG_ON(kstrtoint("-0x1F\n", 0, &number) != 0 || number != -31);
  snprintf(letters, sizeof(letters), "%.4x", 0xab);
  BUG_ON(strcmp(letters, "00ab") != 0 || abs(3U - 5U) != 2 || DIV_ROUND_CLOSEST(-7, 2) != -4);
  u8 byte = 0;
  BUG_ON(sscanf(" -12:ff  up and", "%d:%hhx %3s %u", &number, &byte, letters, &word) != 3);
  BUG_ON(number != -12 || byte != 255 || !sysfs_streq(letters, "up\n"));
  BUG_ON(kstrtou32("4294967296", 10, &word) != -ERANGE || kstrtou32("12a", 10, &word) != -EINVAL);
}

static void use_pages(void) {
  struct page* page = alloc_pages(GFP_KERNEL | __GFP_ZERO, 1);
  BUG_ON(virt_to_phys(page_address(page)) != page_to_phys(page));
  BUG_ON(((u8*)page_address(page))[2 * PAGE_SIZE - 1] != 0);
  __free_pages(page, 1);
  struct vm_area_struct area = {.vm_flags = VM_READ};
  vm_flags_set(&area, VM_IO);
  BUG_ON(area.vm_flags != (VM_READ | VM_IO));
}

static int probe(struct pci_dev* device, const struct pci_device_id* id) {
  u8 __iomem* last = ioremap(pci_resource_end(device, 1), 1);
  writeb(9, last);
  iounmap(last);
  BUG_ON(readb(pcim_iomap(device, 1, 0) + SZ_256K - 1) != 9);
  return 0;
}

static void use_a_device(void) {
  static const struct pci_device_id ids[] = {{PCI_DEVICE(1, 2)}, {}};
  static struct pci_driver driver = {"calls", ids, probe};
  pci_register_driver(&driver);
  pci_unregister_driver(&driver);
}

int init_module(void) {
  use_a_device();
  wait_for_a_thread();
  take_an_interrupt();
  count();
  use_text();
  use_pages();
  return 0;
}
