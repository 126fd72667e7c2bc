// Each ioctl asks the stand-in for something at or beyond the edge of what it can do.

#include <nv-p2p.h>

static int use_persistent_pins;
module_param(use_persistent_pins, int, 0);

static struct nvidia_p2p_page_table* table;
static struct delayed_work items[65];
static struct cdev devices[16];

static void on_free(void* data) {}
static void do_nothing(struct work_struct* work) {}
static irqreturn_t handle(int irq, void* data) { return IRQ_HANDLED; }

static long read_config(int place) {
  u16 word = 1;
  pci_read_config_word(&fabscope_pci_device, place, &word);
  return word;
}

static long reach_page(unsigned long address, bool reads) {
  struct page* page;
  if (get_user_pages_fast(address, 1, 0, &page) != 1) return -EFAULT;
  const long result = reads ? *(u8*)kmap(page) : pfn_valid(page_to_pfn(page));
  put_page(page);
  return result;
}

static long make_two_devices(void) {
  struct device* first = device_create(NULL, NULL, MKDEV(9, 0), items, "first");
  struct device* second = device_create(NULL, NULL, MKDEV(9, 1), devices, "second");
  return dev_get_drvdata(first) == items && dev_get_drvdata(second) == devices;
}

static long control(struct file* file, unsigned command, unsigned long argument) {
  u8 byte = 0;
  switch (command) {
    case 1: return nvidia_p2p_get_pages(0, 0, argument, SZ_64K, &table, on_free, NULL);
    case 2: return nvidia_p2p_free_page_table(table);
    case 3: return nvidia_p2p_put_pages(0, 0, argument, table);
    case 4: return copy_from_user(&byte, (void __user*)argument, 1);
    case 5: return copy_to_user((void __user*)argument, &byte, 1);
    case 6: return read_config(argument);
    case 7: return ioremap(argument, PAGE_SIZE) != NULL;
    case 8: return reach_page(argument, true);
    case 9: return reach_page(argument, false);
    case 10: return find_vma(current->mm, argument) != NULL;
    case 11: vfree(vmalloc(argument)); return 0;
    case 12: return make_two_devices();
    case 13: return msleep_interruptible(argument);
    case 14:
      for (int index = 0; index < ARRAY_SIZE(items); ++index) {
        INIT_DELAYED_WORK(&items[index], do_nothing);
        schedule_delayed_work(&items[index], HZ);
      }
      return 0;
    case 15:
      for (int index = 0; index < ARRAY_SIZE(devices); ++index) cdev_add(&devices[index], index, 1);
      return 0;
    case 16:
      for (int irq = 0; irq < 9; ++irq) request_irq(irq, handle, 0, "demanding", NULL);
      return 0;
    default: return -ENOTTY;
  }
}

static const struct file_operations operations = {.unlocked_ioctl = control};
static struct miscdevice device = {MISC_DYNAMIC_MINOR, "demanding", &operations};

#ifdef REFUSES
static int probe(struct pci_dev* card, const struct pci_device_id* id) { return -EIO; }
static const struct pci_device_id ids[] = {{PCI_DEVICE(1, 2)}, {}};
static struct pci_driver driver = {"demanding", ids, probe};
module_pci_driver(driver);
#else
module_misc_device(device);
#endif
