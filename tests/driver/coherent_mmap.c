// dma_mmap_coherent, straight or (-D SUB) through a copy of the area as LitePCIe does. Touching
// must give 0.
#include <linux/pci.h>
static struct pci_dev* card;
static void* ring;
static dma_addr_t bus;
static int map(struct file* f, struct vm_area_struct* area) {
#ifdef SUB
  struct vm_area_struct part = *area;
  area = &part;
#endif
  return dma_mmap_coherent(&card->dev, area, ring, bus, 8192);
}
static const struct file_operations ops = {.owner = THIS_MODULE, .mmap = map};
static struct miscdevice m = {.minor = MISC_DYNAMIC_MINOR, .name = "m", .fops = &ops};
static int probe(struct pci_dev* d, const struct pci_device_id* i) {
  card = d;
  ring = dmam_alloc_coherent(&d->dev, 8192, &bus, GFP_KERNEL);
  return misc_register(&m);
}
static void remove(struct pci_dev* d) { misc_deregister(&m); }
static const struct pci_device_id ids[] = {{PCI_DEVICE(1, 2)}, {0}};
static struct pci_driver driver = {.name = "m", .id_table = ids, .probe = probe, .remove = remove};
module_pci_driver(driver);
