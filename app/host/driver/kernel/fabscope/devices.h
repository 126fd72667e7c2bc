#pragma once

// One PCI device, which the first entry of a driver's table matches. Its BARs are plain memory, and
// there is no IOMMU. To give it behaviour, define readl and writel in a file of your own, and call
// the two functions at the end from them.

#include "files.h"

struct device_dma_parameters {
  unsigned max_segment_size;
};
struct device {
  struct kobject kobj;
  struct device* parent;
  void* driver_data;
  struct device_dma_parameters* dma_parms;
  dev_t devt;
};
struct kobj_uevent_env;
struct class {
  const char* name;
  int (*dev_uevent)(struct device* device, struct kobj_uevent_env* environment);
  char* (*devnode)(struct device* device, umode_t* mode);
};
struct class* fabscope_class(void);
#define class_create(...) fabscope_class()
#define class_destroy(it) ((void)(it))
struct device* device_create(struct class* class, struct device* parent, dev_t number, void* data,
                             const char* format, ...);
#define device_destroy(class, number) ((void)(class))
#define dev_name(device) ((device)->kobj.name)
#define dev_get_drvdata(device) ((device)->driver_data)
#define dev_set_drvdata(device, data) ((void)((device)->driver_data = (data)))
#define dev_to_node(device) 0
#define get_device(device) (device)
#define put_device(device) ((void)(device))
#define add_uevent_var(environment, ...) 0
/// Freed when the driver lets go of the device.
void* devm_kmalloc(struct device* device, size_t size, gfp_t flags);
#define devm_kzalloc(device, size, flags) devm_kmalloc(device, size, (flags) | __GFP_ZERO)
#define devm_kcalloc(device, count, size, flags) \
  devm_kzalloc(device, array_size(count, size), flags)

// Attributes in sysfs can be made, and nothing opens them.
struct attribute {
  const char* name;
  umode_t mode;
};
struct attribute_group {
  const char* name;
  struct attribute** attrs;
};
struct device_attribute {
  struct attribute attr;
  ssize_t (*show)(struct device* device, struct device_attribute* attribute, char* to);
  ssize_t (*store)(struct device* device, struct device_attribute* attribute, const char* from,
                   size_t size);
};
#define __ATTR(name, mode, show, store) {{#name, mode}, show, store}
#define DEVICE_ATTR(name, mode, show, store) \
  struct device_attribute dev_attr_##name = __ATTR(name, mode, show, store)
#define DEVICE_ATTR_RO(name) DEVICE_ATTR(name, 0444, name##_show, NULL)
#define DEVICE_ATTR_WO(name) DEVICE_ATTR(name, 0200, NULL, name##_store)
#define DEVICE_ATTR_RW(name) DEVICE_ATTR(name, 0644, name##_show, name##_store)
#define device_create_file fabscope_granted
#define device_remove_file fabscope_granted
#define sysfs_create_group fabscope_granted
#define sysfs_remove_group fabscope_granted

struct pci_bus {
  unsigned char number;
};
struct pci_dev {
  struct device dev;
  struct pci_bus* bus;
  unsigned devfn;
  unsigned short vendor, device, subsystem_vendor, subsystem_device;
  unsigned irq;
  bool msi_enabled, msix_enabled;
};
struct pci_device_id {
  u32 vendor, device, subvendor, subdevice, class, class_mask;
  kernel_ulong_t driver_data;
};
struct pci_driver {
  const char* name;
  const struct pci_device_id* id_table;
  int (*probe)(struct pci_dev* device, const struct pci_device_id* id);
  void (*remove)(struct pci_dev* device);
  void (*shutdown)(struct pci_dev* device);
};
#define PCI_ANY_ID (~0U)
#define PCI_VENDOR_ID_NVIDIA 0x10de
#define PCI_VENDOR_ID_XILINX 0x10ee
#define PCI_VENDOR_ID_ALTERA 0x1172
#define PCI_VENDOR_ID_MELLANOX 0x15b3
#define PCI_VENDOR_ID_INTEL 0x8086
#define PCI_DEVICE_SUB(maker, model, card_maker, card) \
  .vendor = (maker), .device = (model), .subvendor = (card_maker), .subdevice = (card)
#define PCI_DEVICE(maker, model) PCI_DEVICE_SUB(maker, model, PCI_ANY_ID, PCI_ANY_ID)
#define PCI_DEVICE_CLASS(code, mask) \
  PCI_DEVICE(PCI_ANY_ID, PCI_ANY_ID), .class = (code), .class_mask = (mask)
#define PCI_SLOT(devfn) ((devfn) >> 3 & 0x1f)
#define PCI_FUNC(devfn) ((devfn) & 7)
#define PCI_DEVFN(slot, function) (((slot) & 0x1f) << 3 | ((function) & 7))
enum { PCI_IRQ_LEGACY = 1, PCI_IRQ_MSI = 2, PCI_IRQ_MSIX = 4, PCI_IRQ_ALL_TYPES = 7 };
/// Of each BAR. A scenario sets it as the parameter `device_bar_size`.
extern unsigned long fabscope_bar_size;
resource_size_t fabscope_bar_start(int bar);
extern struct pci_dev fabscope_pci_device;
int pci_register_driver(struct pci_driver* driver);
void pci_unregister_driver(struct pci_driver* driver);
#define module_pci_driver(driver)                                \
  int init_module(void) { return pci_register_driver(&driver); } \
  void cleanup_module(void) { pci_unregister_driver(&driver); }
#define to_pci_dev(it) container_of(it, struct pci_dev, dev)
#define dev_is_pci(it) true
#define pci_name(it) dev_name(&(it)->dev)
#define pci_get_drvdata(it) dev_get_drvdata(&(it)->dev)
#define pci_set_drvdata(it, data) dev_set_drvdata(&(it)->dev, data)
#define pci_get_device(maker, model, after) ((after) ? NULL : &fabscope_pci_device)
#define pci_get_domain_bus_and_slot(domain, bus, devfn) (&fabscope_pci_device)
#define pci_dev_get(it) (it)
#define pci_dev_put(it) ((void)(it))
/// What needs no doing here, and succeeds.
static inline int fabscope_granted(const void* device, ...) { return 0; }
#define pci_enable_device fabscope_granted
#define pcim_enable_device fabscope_granted
#define pci_disable_device fabscope_granted
#define pci_set_master fabscope_granted
#define pci_clear_master fabscope_granted
#define pci_request_region fabscope_granted
#define pci_request_regions fabscope_granted
#define pci_release_region fabscope_granted
#define pci_release_regions fabscope_granted
#define pci_enable_msi fabscope_granted
#define pci_disable_msi fabscope_granted
#define pci_free_irq_vectors fabscope_granted
#define pci_set_dma_mask fabscope_granted
#define pci_set_consistent_dma_mask fabscope_granted
#define pci_iounmap fabscope_granted
#define iounmap fabscope_granted
#define pci_write_config_byte fabscope_granted
#define pci_write_config_word fabscope_granted
#define pci_write_config_dword fabscope_granted
/// These know only the vendor's and the device's ID.
int pci_read_config_byte(const struct pci_dev* device, int place, u8* value);
int pci_read_config_word(const struct pci_dev* device, int place, u16* value);
int pci_read_config_dword(const struct pci_dev* device, int place, u32* value);
#define pci_domain_nr(bus) 0
#define pci_alloc_irq_vectors(it, least, most, flags) (least)
#define pci_irq_vector(it, index) ((it)->irq + (index))
#define pci_resource_start(it, bar) fabscope_bar_start(bar)
#define pci_resource_len(it, bar) ((resource_size_t)fabscope_bar_size)
#define pci_resource_end(it, bar) (pci_resource_start(it, bar) + fabscope_bar_size - 1)
#define IORESOURCE_IO 0x100
#define IORESOURCE_MEM 0x200
#define pci_resource_flags(it, bar) IORESOURCE_MEM
#define request_mem_region(start, size, name) fabscope_entry(name)
#define release_mem_region(start, size) ((void)(start))
void __iomem* pci_iomap(struct pci_dev* device, int bar, unsigned long size);
#define pci_ioremap_bar(it, bar) pci_iomap(it, bar, 0)
int pcim_iomap_regions(struct pci_dev* device, int bars, const char* name);
void __iomem* const* pcim_iomap_table(struct pci_dev* device);
/// Null for anything but the device's own BARs.
void __iomem* ioremap(resource_size_t address, unsigned long size);
#define ioremap_wc ioremap
#define ioremap_nocache ioremap

u8 readb(const volatile void __iomem* address);
u16 readw(const volatile void __iomem* address);
u32 readl(const volatile void __iomem* address);
u64 readq(const volatile void __iomem* address);
void writeb(u8 value, volatile void __iomem* address);
void writew(u16 value, volatile void __iomem* address);
void writel(u32 value, volatile void __iomem* address);
void writeq(u64 value, volatile void __iomem* address);
#define ioread8 readb
#define ioread16 readw
#define ioread32 readl
#define ioread64 readq
#define iowrite8 writeb
#define iowrite16 writew
#define iowrite32 writel
#define iowrite64 writeq
#define readl_relaxed readl
#define writel_relaxed writel
#define memcpy_toio memcpy
#define memcpy_fromio memcpy
#define memset_io memset

enum dma_data_direction { DMA_BIDIRECTIONAL, DMA_TO_DEVICE, DMA_FROM_DEVICE, DMA_NONE };
#define DMA_BIT_MASK(bits) (~0ULL >> (64 - (bits)))
#define dma_set_mask fabscope_granted
#define dma_set_coherent_mask fabscope_granted
#define dma_set_mask_and_coherent fabscope_granted
#define dma_set_max_seg_size fabscope_granted
#define dma_mapping_error fabscope_granted
#define dma_unmap_single fabscope_granted
#define dma_unmap_page fabscope_granted
#define dma_unmap_sg fabscope_granted
#define dma_unmap_resource fabscope_granted
#define dma_sync_single_for_cpu fabscope_granted
#define dma_sync_single_for_device fabscope_granted
#define dma_sync_sg_for_cpu fabscope_granted
#define dma_sync_sg_for_device fabscope_granted
#define dma_map_single(device, address, size, direction) virt_to_phys(address)
#define dma_map_page(device, page, offset, size, direction) (page_to_phys(page) + (offset))
#define dma_map_resource(device, address, size, direction, attributes) ((dma_addr_t)(address))
int dma_map_sg(struct device* device, struct scatterlist* list, int count, int direction);
void* dma_alloc_coherent(struct device* device, size_t size, dma_addr_t* address, gfp_t flags);
void* dmam_alloc_coherent(struct device* device, size_t size, dma_addr_t* address, gfp_t flags);
#define dma_free_coherent(device, size, block, address) kfree(block)
#define dma_alloc_noncoherent(device, size, address, direction, flags) \
  dma_alloc_coherent(device, size, address, flags)
#define dma_free_noncoherent(device, size, block, address, direction) kfree(block)
#define dma_mmap_coherent(device, area, block, address, size) vm_iomap_memory(area, address, size)

typedef enum irqreturn { IRQ_NONE, IRQ_HANDLED, IRQ_WAKE_THREAD } irqreturn_t;
typedef irqreturn_t (*irq_handler_t)(int irq, void* data);
#define IRQF_SHARED 0x80
#define IRQF_ONESHOT 0x2000
int request_irq(unsigned irq, irq_handler_t handler, ulong flags, const char* name, void* data);
/// `threaded` runs after `handler`, if that is null or asks for it, and may sleep.
int request_threaded_irq(unsigned irq, irq_handler_t handler, irq_handler_t threaded, ulong flags,
                         const char* name, void* data);
void free_irq(unsigned irq, void* data);
void synchronize_irq(unsigned irq);

/// The device raises its interrupts, whose handlers run on threads of their own.
void fabscope_interrupt(void);
/// The device reads or writes GPU memory. False if the bus refuses, which is a finding.
bool fabscope_dma(dma_addr_t address, size_t size, bool writes);
