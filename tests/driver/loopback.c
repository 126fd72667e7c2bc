// A correct driver of a PCI device that copies by DMA, with a model of that device. What is written
// to the file can be read back once the device has interrupted.

#include <linux/module.h>
#include <linux/pci.h>

enum { doorbell = 0, room = 4 * PAGE_SIZE };

struct descriptor {
  u64 from, to, size;
};

struct loopback {
  struct pci_dev* card;
  void __iomem* registers;
  struct descriptor* descriptor;
  dma_addr_t descriptor_address, inbox_address;
  u8* inbox;
  struct mutex lock;  ///< For all of the above that changes, and `filled`.
  size_t filled;
  struct completion copied;
  wait_queue_head_t readers;
  atomic_t write_count, area_count;
  struct cdev cdev;
  struct class* class;
  dev_t number;
};

void writeq(u64 value, volatile void __iomem* address) {
  struct descriptor descriptor;
  u8 bytes[PAGE_SIZE];
  if (fabscope_dma_read(value, &descriptor, sizeof(descriptor)) &&
      fabscope_dma_read(descriptor.from, bytes, descriptor.size))
    fabscope_dma_write(descriptor.to, bytes, descriptor.size);
  fabscope_interrupt();
}

static irqreturn_t handle(int irq, void* data) {
  complete(&((struct loopback*)data)->copied);
  return IRQ_HANDLED;
}

static int copy_by_dma(struct loopback* it, struct page* page, size_t offset, size_t size) {
  const dma_addr_t address = dma_map_page(&it->card->dev, page, offset, size, DMA_TO_DEVICE);
  if (dma_mapping_error(&it->card->dev, address)) return -ENOMEM;
  mutex_lock(&it->lock);
  *it->descriptor = (struct descriptor){address, it->inbox_address, size};
  reinit_completion(&it->copied);
  writeq(it->descriptor_address, it->registers + doorbell);
  wait_for_completion(&it->copied);
  WRITE_ONCE(it->filled, size);
  mutex_unlock(&it->lock);
  dma_unmap_page(&it->card->dev, address, size, DMA_TO_DEVICE);
  wake_up_interruptible(&it->readers);
  return 0;
}

static ssize_t write_file(struct file* file, const char __user* from, size_t size,
                          loff_t* position) {
  struct loopback* it = file->private_data;
  struct page* page;
  size = min(size, PAGE_SIZE - offset_in_page(from));
  if (size == 0) return 0;
  const long count = pin_user_pages_fast((ulong)from, 1, 0, &page);
  if (count != 1) return count;
  const int error = copy_by_dma(it, page, offset_in_page(from), size);
  unpin_user_page(page);
  atomic_inc(&it->write_count);
  return error ?: size;
}

static ssize_t read_file(struct file* file, char __user* to, size_t size, loff_t* position) {
  struct loopback* it = file->private_data;
  if ((file->f_flags & O_NONBLOCK) && READ_ONCE(it->filled) == 0) return -EAGAIN;
  if (wait_event_interruptible(it->readers, READ_ONCE(it->filled) != 0)) return -ERESTARTSYS;
  mutex_lock(&it->lock);
  size = min(size, it->filled);
  void* copy = kmemdup(it->inbox, size, GFP_KERNEL);
  WRITE_ONCE(it->filled, 0);
  mutex_unlock(&it->lock);
  if (!copy) return -ENOMEM;
  pr_info("read %.*s", (int)size, (char*)copy);
  const ssize_t result = copy_to_user(to, copy, size) ? -EFAULT : size;
  kfree(copy);
  return result;
}

static __poll_t poll_file(struct file* file, poll_table* table) {
  struct loopback* it = file->private_data;
  poll_wait(file, &it->readers, table);
  return READ_ONCE(it->filled) != 0 ? EPOLLIN : 0;
}

static void open_area(struct vm_area_struct* area) {
  atomic_inc(&((struct loopback*)area->vm_private_data)->area_count);
}
static void close_area(struct vm_area_struct* area) {
  atomic_dec(&((struct loopback*)area->vm_private_data)->area_count);
}
static const struct vm_operations_struct area_operations = {open_area, close_area};

static int map_file(struct file* file, struct vm_area_struct* area) {
  struct loopback* it = area->vm_private_data = file->private_data;
  const int error = dma_mmap_coherent(&it->card->dev, area, it->inbox, it->inbox_address, room);
  if (error != 0) return error;
  area->vm_ops = &area_operations;
  open_area(area);
  return 0;
}

static int open_file(struct inode* inode, struct file* file) {
  file->private_data = container_of(inode->i_cdev, struct loopback, cdev);
  return 0;
}

static const struct file_operations operations = {.owner = THIS_MODULE,
                                                  .open = open_file,
                                                  .read = read_file,
                                                  .write = write_file,
                                                  .poll = poll_file,
                                                  .mmap = map_file};

static ssize_t areas_show(struct device* device, struct device_attribute* attribute, char* to) {
  struct loopback* it = dev_get_drvdata(device);
  const int count = atomic_read(&it->area_count);
  pr_info("%d areas", count);
  return sysfs_emit(to, "%d\n", count);
}
static DEVICE_ATTR_RO(areas);
static struct attribute* node_attrs[] = {&dev_attr_areas.attr, NULL};
ATTRIBUTE_GROUPS(node);

static int show_writes(struct seq_file* file, void* unused) {
  seq_printf(file, "writes: %d\n", atomic_read(&((struct loopback*)file->private)->write_count));
  return 0;
}

static int set_up_card(struct loopback* it, struct pci_dev* card) {
  u16 flags;
  int error = pcim_enable_device(card) ?: pcim_iomap_regions(card, BIT(0), "loopback") ?: dma_set_mask_and_coherent(&card->dev, DMA_BIT_MASK(64));
  if (error != 0) return error;
  it->registers = pcim_iomap_table(card)[0];
  pci_set_master(card);
  it->descriptor =
      dmam_alloc_coherent(&card->dev, sizeof(*it->descriptor), &it->descriptor_address, GFP_KERNEL);
  it->inbox = dmam_alloc_coherent(&card->dev, room, &it->inbox_address, GFP_KERNEL);
  if (!it->descriptor || !it->inbox) return -ENOMEM;
  error = pci_alloc_irq_vectors(card, 1, 2, PCI_IRQ_MSIX);
  if (error < 0) return error;
  pci_read_config_word(card, pci_find_capability(card, PCI_CAP_ID_MSIX) + PCI_MSIX_FLAGS, &flags);
  BUG_ON(error != 2 || !(flags & PCI_MSIX_FLAGS_ENABLE) || upper_32_bits(it->inbox_address) == 0);
  pci_read_config_word(card, PCI_COMMAND, &flags);
  BUG_ON(flags != (PCI_COMMAND_MEMORY | PCI_COMMAND_MASTER | PCI_COMMAND_INTX_DISABLE));
  return devm_request_irq(&card->dev, pci_irq_vector(card, 1), handle, 0, "loopback", it);
}

static void remove(struct pci_dev* card) {
  struct loopback* it = pci_get_drvdata(card);
  remove_proc_subtree("loopback", NULL);
  if (!IS_ERR_OR_NULL(it->class)) device_destroy(it->class, it->number);
  class_destroy(it->class);
  cdev_del(&it->cdev);
  unregister_chrdev_region(it->number, 1);
}

static int publish(struct loopback* it) {
  cdev_init(&it->cdev, &operations);
  const int error = cdev_add(&it->cdev, it->number, 1) ?: PTR_ERR_OR_ZERO(it->class = class_create(THIS_MODULE, "loopback"))
      ?: PTR_ERR_OR_ZERO(device_create_with_groups(it->class, &it->card->dev, it->number, it, node_groups, "loopback"));
  return error ?: proc_create_single_data("loopback", 0444, NULL, show_writes, it) ? 0 : -ENOMEM;
}

static int probe(struct pci_dev* card, const struct pci_device_id* id) {
  struct loopback* it = devm_kzalloc(&card->dev, sizeof(*it), GFP_KERNEL);
  if (!it) return -ENOMEM;
  it->card = card;
  pci_set_drvdata(card, it);
  mutex_init(&it->lock);
  init_completion(&it->copied);
  init_waitqueue_head(&it->readers);
  int error = set_up_card(it, card) ?: alloc_chrdev_region(&it->number, 0, 1, "loopback");
  if (error == 0 && (error = publish(it)) != 0) remove(card);
  return error;
}

static const struct pci_device_id ids[] = {{PCI_DEVICE(1, 2)}, {}};
static struct pci_driver driver = {"loopback", ids, probe, remove};
module_pci_driver(driver);
