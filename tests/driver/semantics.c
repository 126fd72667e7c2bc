// One ioctl; its argument chooses the case. 1..: correct on Linux. 21..: wrong on Linux.
#include <linux/module.h>
static DEFINE_SPINLOCK(lock);
struct item {
  struct rcu_head rcu;
  struct work_struct work;
  int left;
};
static struct workqueue_struct* wq;
static struct page* page;
static DEFINE_XARRAY(pins);
static DEFINE_IDR(idr);
static DECLARE_WAIT_QUEUE_HEAD(queue);
static int flag, mode, inside;
static struct task_struct* sleeper;
static struct work_struct w1, w2;
static struct item* at_exit;
static void chain(struct work_struct* w) {
  struct item* it = container_of(w, struct item, work);
  msleep(1);
  if (it->left-- > 0) queue_work(wq, w);
}
static void wake_task(struct work_struct* w) {
  msleep(5);
  WRITE_ONCE(flag, 1);
  wake_up_process(sleeper);
}
static void wake_wrongly(struct work_struct* w) {
  msleep(5);
  WRITE_ONCE(flag, 1);
  wake_up_interruptible(&queue);
}
static void never_wakes(struct work_struct* w) {
  msleep(5);
  WRITE_ONCE(flag, 1);
}
static void exclusive(struct work_struct* w) {
  BUG_ON(inside++);
  msleep(1);
  inside--;
}
static long ioc(struct file* f, unsigned cmd, unsigned long arg) {
  unsigned long flags;
  void* p;
  struct item* it;
  long left;
  dma_addr_t bus;
  int id, n = 0;
  switch (mode = arg) {
    case 1:
      spin_lock_irqsave(&lock, flags);
      WARN_ON(!irqs_disabled());
      spin_unlock_irqrestore(&lock, flags);
      break;
    case 2: at_exit = kzalloc(sizeof *it, GFP_KERNEL); break;  // kfree_rcu in module_exit
    case 3:
      wq = alloc_workqueue("x", 0, 0);
      it = kzalloc(sizeof *it, GFP_KERNEL);
      it->left = 2;
      INIT_WORK(&it->work, chain);
      queue_work(wq, &it->work);
      drain_workqueue(wq);
      kfree(it);
      destroy_workqueue(wq);
      break;
    case 4: page = alloc_page(GFP_KERNEL); break;  // fault handler gives vmf->page
    case 5:
      xa_store(&pins, 0x7f0000000000UL >> 16, &flag, GFP_KERNEL);
      xa_store(&pins, 0x7f0000000000UL >> PAGE_SHIFT, &flag, GFP_KERNEL);
      xa_destroy(&pins);
      break;
    case 6:
      sleeper = current;
      INIT_WORK(&w1, wake_task);
      schedule_work(&w1);
      set_current_state(TASK_UNINTERRUPTIBLE);
      left = READ_ONCE(flag) ? 1 : schedule_timeout(10 * HZ);
      __set_current_state(TASK_RUNNING);
      flush_work(&w1);
      WARN_ON(left == 0);
      break;
    case 7:
      p = (void*)__get_free_page(GFP_KERNEL);
      WARN_ON(!PAGE_ALIGNED(p));
      free_page((unsigned long)p);
      p = dma_alloc_coherent(NULL, 256, &bus, GFP_KERNEL);
      WARN_ON(!PAGE_ALIGNED(bus));
      dma_free_coherent(NULL, 256, p, bus);
      p = kmalloc(512, GFP_KERNEL);
      WARN_ON((unsigned long)p % 512);
      kfree(p);
      break;
    case 8:
      p = kstrdup(NULL, GFP_KERNEL);
      kfree(p);
      break;
    case 9:
      idr_alloc(&idr, NULL, 0, 0, GFP_KERNEL);
      idr_alloc(&idr, &flag, 0, 0, GFP_KERNEL);
      idr_for_each_entry(&idr, p, id) n++;
      WARN_ON(n != 1);
      idr_destroy(&idr);
      break;
    case 10: page = alloc_page(GFP_KERNEL); break;  // vm_insert_page
    case 11:
      sleeper = current;
      INIT_WORK(&w1, wake_task);
      schedule_work(&w1);
      for (;;) {
        set_current_state(TASK_UNINTERRUPTIBLE);
        if (READ_ONCE(flag)) break;
        schedule();
      }
      __set_current_state(TASK_RUNNING);
      flush_work(&w1);
      break;
    case 12:
      set_current_state(TASK_UNINTERRUPTIBLE);
      left = jiffies;
      schedule_timeout(5 * HZ);
      WARN_ON(jiffies - left < 5 * HZ);
      break;
    case 21:
      p = vmalloc(8192);
      spin_lock(&lock);
      vfree(p);
      spin_unlock(&lock);
      break;
    case 22: kfree(vmalloc(8192)); break;
    case 23:
      INIT_WORK(&w1, wake_wrongly);
      schedule_work(&w1);
      wait_event(queue, READ_ONCE(flag));
      flush_work(&w1);
      break;
    case 24:
      wq = alloc_workqueue("x", 0, 1);
      INIT_WORK(&w1, exclusive);
      INIT_WORK(&w2, exclusive);
      queue_work_on(0, wq, &w1);
      queue_work_on(1, wq, &w2);
      destroy_workqueue(wq);
      break;
    case 25: break;                                 // release uses current->mm at exit
    case 26: page = alloc_page(GFP_KERNEL); break;  // vmf_insert_pfn without VM_PFNMAP
    case 27:
      INIT_WORK(&w1, never_wakes);
      schedule_work(&w1);
      for (;;) {
        set_current_state(TASK_UNINTERRUPTIBLE);
        if (READ_ONCE(flag)) break;
        schedule();
      }
      flush_work(&w1);
      break;
    case 28:
      spin_lock(&lock);
      request_irq(16, NULL, 0, "x", &flag);
      spin_unlock(&lock);
      free_irq(16, &flag);
      break;
    case 29: page = alloc_page(GFP_KERNEL); break;  // remap_pfn_range twice over one page
  }
  return 0;
}
static vm_fault_t fault(struct vm_fault* vmf) {
  if (mode == 26) return vmf_insert_pfn(vmf->vma, vmf->address, page_to_pfn(page));
  get_page(page);
  vmf->page = page;
  return 0;
}
static void vopen(struct vm_area_struct* v) {
  if (mode == 13) lockdep_assert_held(&v->vm_mm->mmap_lock);
}
static const struct vm_operations_struct ops = {.open = vopen, .fault = fault};
static int map(struct file* f, struct vm_area_struct* v) {
  if (mode == 10) return vm_insert_page(v, v->vm_start, page);
  if (mode == 29)
    return remap_pfn_range(v, v->vm_start, page_to_pfn(page), 4096, v->vm_page_prot)
               ?: remap_pfn_range(v, v->vm_start, page_to_pfn(page), 4096, v->vm_page_prot);
  v->vm_ops = &ops;
  return page || mode == 13 ? 0 : -EINVAL;
}
static int rel(struct inode* i, struct file* f) {
  if (mode == 25) {
    mmap_read_lock(current->mm);
    mmap_read_unlock(current->mm);
  }
  if (page) __free_page(page);
  return 0;
}
static const struct file_operations fops = {
    .owner = THIS_MODULE, .unlocked_ioctl = ioc, .mmap = map, .release = rel};
static struct miscdevice dev = {MISC_DYNAMIC_MINOR, "t", &fops};
static int __init start(void) { return misc_register(&dev); }
static void __exit end(void) {
  misc_deregister(&dev);
  if (at_exit) kfree_rcu(at_exit, rcu);
}
module_init(start);
module_exit(end);
MODULE_LICENSE("GPL");
