// Each ioctl number is a mistake that a debug kernel reports, or from 100 on a correct use that
// looks like one. The argument tells two threads apart. A test finds a line by the word in its
// comment.

#include <linux/module.h>
#include <nv-p2p.h>

static DEFINE_MUTEX(first);
static DEFINE_MUTEX(second);
static DEFINE_SPINLOCK(spinlock);
static DEFINE_SPINLOCK(inner);
static DEFINE_IDR(numbers);
static LIST_HEAD(items);
static DECLARE_WAIT_QUEUE_HEAD(queue);
static struct pci_dev* card;
static struct file* kept_file;
static struct nvidia_p2p_page_table* table;
static int counter, payload, is_ready, per_processor[NR_CPUS];
static volatile int flag;
static struct {
  u8 left, right;
} neighbours;

struct item {
  struct list_head link;
  struct mutex lock;
  int value;
};
static struct item pair[2];

struct reply {
  u8 small;
  u64 large;
};

static void lock_both(struct mutex* outer, struct mutex* under) {
  mutex_lock(outer);
  mutex_lock(under);  // nests
  mutex_unlock(under);
  mutex_unlock(outer);
}

static void lock_in_work(struct work_struct* work) {
  mutex_lock(&first);  // work-locks
  mutex_unlock(&first);
}
static DECLARE_WORK(locking_work, lock_in_work);

static void lock_in_timer(struct timer_list* timer) {
  spin_lock_irq(&spinlock);  // timer-locks
  spin_unlock_irq(&spinlock);
}
static DEFINE_TIMER(locking_timer, lock_in_timer);

static irqreturn_t handle(int irq, void* data) {
  spin_lock(&spinlock);
  spin_unlock(&spinlock);
  return IRQ_HANDLED;
}

static void take_an_interrupt(void) {
  request_irq(card->irq, handle, 0, "checked", card);
  fabscope_interrupt();
  synchronize_irq(card->irq);
  free_irq(card->irq, card);
}

static void on_free(void* data) {
  mutex_lock(&first);  // callback-locks
  mutex_unlock(&first);
}

static long race(unsigned number, unsigned long second_thread) {
  struct item* item = &pair[second_thread];
  switch (number) {
    case 1: return ++counter;  // counts
    case 2:
      mutex_lock(second_thread ? &second : &first);
      ++counter;  // counts-locked
      mutex_unlock(second_thread ? &second : &first);
      break;
    case 3: list_add(&item->link, &items); break;  // adds
    case 4:
      if (second_thread) WRITE_ONCE(counter, 1);
      return second_thread ? 0 : counter;                        // reads-plainly
    case 5: return idr_alloc(&numbers, item, 0, 0, GFP_KERNEL);  // numbers
    case 6:
      preempt_disable();
      ++counter;  // counts-unpreempted
      preempt_enable();
      break;
    case 7: return copy_from_user(&counter, NULL, sizeof(counter));  // copies-in
    case 109:
      ++per_processor[get_cpu()];
      put_cpu();
      break;
    case 100: WRITE_ONCE(counter, READ_ONCE(counter) + 1); break;
    case 101: return data_race(++counter);
    case 102: return ++flag;
    case 103: return second_thread ? ++neighbours.left : ++neighbours.right;
    case 104:
      if (second_thread) return smp_load_acquire(&is_ready) ? payload : 0;
      payload = 1;
      smp_store_release(&is_ready, 1);
      break;
    case 105:
      if (second_thread) wait_event(queue, is_ready);
      if (second_thread) return payload;
      is_ready = payload = 1;
      wake_up(&queue);
      break;
    case 106:
      if (!second_thread) {
        item->value = 1;
        list_add_rcu(&item->link, &items);
        break;
      }
      rcu_read_lock();
      list_for_each_entry_rcu(item, &items, link) BUG_ON(item->value != 1);
      rcu_read_unlock();
      break;
    case 107: return __sync_fetch_and_add(&counter, 1);
    case 108:
      mutex_lock(&first);
      list_add(&item->link, &items);
      mutex_unlock(&first);
      return list_empty(&items);
  }
  return 0;
}

static long order_locks(unsigned number, unsigned long argument) {
  unsigned long flags;
  switch (number) {
    case 10:
      lock_both(&first, &second);
      lock_both(&second, &first);
      break;
    case 11:
      schedule_work(&locking_work);
      flush_work(&locking_work);
      mutex_lock(&first);
      cancel_work_sync(&locking_work);  // cancels
      mutex_unlock(&first);
      break;
    case 12:
      mod_timer(&locking_timer, jiffies);
      msleep(2);
      spin_lock(&spinlock);  // leaves-timers-on
      spin_unlock(&spinlock);
      break;
    case 13:
      mutex_lock(&first);
      nvidia_p2p_get_pages(0, 0, argument, SZ_64K, &table, on_free, card);  // pins-locked
      mutex_unlock(&first);
      break;
    case 14:
      mutex_lock(&first);
      put_user(1, (int __user*)argument);  // copies-locked
      mutex_unlock(&first);
      break;
    case 15:
      take_an_interrupt();
      spin_lock_irqsave(&spinlock, flags);
      spin_lock(&inner);
      spin_unlock(&inner);
      spin_unlock_irqrestore(&spinlock, flags);
      spin_lock(&inner);  // leaves-interrupts-on
      spin_unlock(&inner);
      break;
    case 16: lock_both(&pair[0].lock, &pair[1].lock); break;
    case 110:
      mutex_lock(&pair[0].lock);
      mutex_lock_nested(&pair[1].lock, SINGLE_DEPTH_NESTING);
      mutex_unlock(&pair[1].lock);
      mutex_unlock(&pair[0].lock);
      break;
    case 111:
      lock_both(&first, &second);
      mutex_lock(&second);
      if (mutex_trylock(&first)) mutex_unlock(&first);
      mutex_unlock(&second);
      break;
    case 113:
      mutex_init(&pair[0].lock);
      lock_both(&pair[0].lock, &first);
      lock_both(&first, &pair[0].lock);
      break;
    case 114:
      mutex_lock(&first);
      fput(kept_file);
      mutex_unlock(&first);
      break;
    case 112:
      take_an_interrupt();
      mod_timer(&locking_timer, jiffies);
      spin_lock_irq(&spinlock);
      spin_unlock_irq(&spinlock);
      del_timer_sync(&locking_timer);
      break;
  }
  return 0;
}

static long reply_to(unsigned number, void __user* to) {
  struct reply reply;
  u32 word;
  struct reply* block = kmalloc(sizeof(*block), GFP_KERNEL);
  if (number != 20) memset(&reply, 0, sizeof(reply));
  reply.small = 0x5a;
  reply.large = 0xaaaaaaaaaaaaaaaa;
  if (number == 21) reply.large = block->large;
  if (number == 22) reply = *block;
  if (number == 23) reply.small = word;
  if (number == 121 && copy_from_user(block, to, sizeof(*block)) == 0) reply = *block;
  kfree(block);
  return copy_to_user(to, &reply, sizeof(reply));  // replies
}

static long misuse(unsigned number, unsigned long argument) {
  struct device* device = &card->dev;
  struct page* page;
  dma_addr_t address;
  void* block = kzalloc(64, GFP_KERNEL);
  switch (number) {
    case 30:
    case 31:
    case 32:
      address = dma_map_single(device, block, 64, DMA_TO_DEVICE);
      BUG_ON(dma_mapping_error(device, address));
      if (number == 30) fabscope_dma(address, 8, true);  // writes-against
      if (number == 31) dma_sync_single_for_cpu(device, address + 8, 64, DMA_TO_DEVICE);  // syncs
      dma_unmap_single(device, address, 64, DMA_TO_DEVICE);
      if (number == 32) fabscope_dma(address, 8, false);  // reads-late
      break;
    case 33:
      if (pin_user_pages_fast(argument, 1, 0, &page) == 1) put_page(page);  // puts-pinned
      break;
    case 34: get_task_struct(current); break;                         // keeps-task
    case 35: pci_alloc_irq_vectors(card, 1, 4, PCI_IRQ_MSIX); break;  // keeps-vectors
    case 36: kfree(devm_kzalloc(device, 8, GFP_KERNEL)); break;       // frees-managed
    case 37: free_pages(__get_free_pages(GFP_KERNEL, 1), 0); break;   // frees-order
    case 38: wake_up(block); break;                                   // wakes-zeros
    case 39: proc_mkdir("left", NULL); break;                         // keeps-entry
    case 130:
      kfree_rcu((struct item*)NULL, link);
      rcu_read_lock();
      for (int count = 0; count < 100; ++count) kfree_rcu(kzalloc(8, GFP_ATOMIC), link);
      rcu_read_unlock();
      break;
    case 131: {
      u8* received = kmalloc(64, GFP_KERNEL);
      address = dma_map_single(device, received, 64, DMA_FROM_DEVICE);
      if (!dma_mapping_error(device, address))
        dma_unmap_single(device, address, 64, DMA_FROM_DEVICE);
      BUG_ON(copy_to_user((void __user*)argument, received, 64));
      kfree(received);
      break;
    }
    case 132: {
      BUG_ON(get_user_pages_fast(argument, 1, FOLL_WRITE, &page) != 1);
      u8* bytes = kmap(page);
      bytes[0] = 1;
      put_user(2, (u8 __user*)argument + 1);
      kunmap(page);
      put_page(page);
      BUG_ON(copy_from_user(block, (void __user*)argument, 2) || *(u16*)block != 0x201);
      break;
    }
    case 40:
      if (get_user_pages(argument, 1, 0, &page, NULL) == 1) put_page(page);  // gets-unlocked
      break;
  }
  kfree(block);
  return 0;
}

static long control(struct file* file, unsigned command, unsigned long argument) {
  const unsigned kind = command % 100 / 10;
  if (command == 119) kept_file = get_file(file);
  if (kind == 0) return race(command, argument);
  if (kind == 1) return order_locks(command, argument);
  return kind == 2 ? reply_to(command, (void __user*)argument) : misuse(command, argument);
}

static int map(struct file* file, struct vm_area_struct* area) {
  mutex_lock(&first);  // mmap-locks
  mutex_unlock(&first);
  return 0;
}

static int release(struct inode* inode, struct file* file) {
  return kept_file ? map(file, NULL) : 0;
}

static const struct file_operations operations = {
    .release = release, .owner = THIS_MODULE, .unlocked_ioctl = control, .mmap = map};
static struct miscdevice node = {MISC_DYNAMIC_MINOR, "checked", &operations};

static int probe(struct pci_dev* device, const struct pci_device_id* id) {
  card = device;
  for (int index = 0; index < ARRAY_SIZE(pair); ++index) mutex_init(&pair[index].lock);
  return misc_register(&node);
}

static void remove(struct pci_dev* device) {
  misc_deregister(&node);
  idr_destroy(&numbers);
}

static const struct pci_device_id ids[] = {{PCI_DEVICE(1, 2)}, {}};
static struct pci_driver driver = {"checked", ids, probe, remove};
module_pci_driver(driver);
