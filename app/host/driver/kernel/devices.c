#include "internal.h"

enum { bar_count = 6 };
static struct pci_bus bus = {1};
struct pci_dev fabscope_pci_device = {.dev.kobj.name = "0000:01:00.0", .bus = &bus, .irq = 16};
static void __iomem* bars[bar_count];
static bool is_bound;
static struct idr managed_blocks;

unsigned long fabscope_bar_size = SZ_128K;
module_param_named(device_bar_size, fabscope_bar_size, ulong, 0);

resource_size_t fabscope_bar_start(int bar) {
  // Large ones would reach the GPU's BAR1.
  return (fabscope_bar_size <= SZ_64M ? 0xc0000000 : 0x3800000000) + bar * fabscope_bar_size;
}

struct class* fabscope_class(void) {
  static struct class class;
  return &class;
}

struct device* device_create(struct class* class, struct device* parent, dev_t number, void* data,
                             const char* format, ...) {
  static struct device nodes[64];
  struct device* node = nodes;
  // Without a number, only its data tells a device from the others.
  while (node != nodes + ARRAY_SIZE(nodes) && node->kobj.name &&
         (node->devt != number || (number == 0 && node->driver_data != data)))
    ++node;
  fabscope_limit_if(node == nodes + ARRAY_SIZE(nodes), "more than 64 devices from device_create");
  *node = (struct device){{format}, parent, data, .devt = number};
  return node;
}

void* devm_kmalloc(struct device* device, size_t size, gfp_t flags) {
  void* block = kmalloc(size, flags);
  if (block) idr_alloc(&managed_blocks, block, 0, 0, __GFP_NOFAIL);
  return block;
}

static void release_managed(void) {
  void* block;
  int id;
  idr_for_each_entry(&managed_blocks, block, id) kfree(block);
  idr_destroy(&managed_blocks);
  for (int bar = 0; bar < bar_count; ++bar) {
    kfree(bars[bar]);
    bars[bar] = NULL;
  }
}

void fabscope_release_unbound(void) {
  if (!is_bound) release_managed();
}

int pci_register_driver(struct pci_driver* driver) {
  fabscope_pci_device.vendor = driver->id_table->vendor;
  fabscope_pci_device.device = driver->id_table->device;
  is_bound = driver->probe(&fabscope_pci_device, driver->id_table) == 0;
  fabscope_assert(!is_bound, FABSCOPE_UNREACHED, "refuses the PCI device in its probe function");
  fabscope_release_unbound();
  return 0;
}

void pci_unregister_driver(struct pci_driver* driver) {
  if (is_bound && driver->remove) driver->remove(&fabscope_pci_device);
  is_bound = false;
  release_managed();
}

static u32 read_config(const struct pci_dev* device, int place, int size) {
  const u32 identity = (u32)device->device << 16 | device->vendor;
  if (fabscope_made_up_if(place < 0 || place + size > (int)sizeof(identity),
                          "pci_read_config_byte, _word and _dword give 0 beyond the two IDs"))
    return 0;
  return identity >> 8 * place;
}

#define CONFIG_READ(name, type)                                                      \
  int pci_read_config_##name(const struct pci_dev* device, int place, type* value) { \
    *value = (type)read_config(device, place, sizeof(type));                         \
    return 0;                                                                        \
  }
CONFIG_READ(byte, u8)
CONFIG_READ(word, u16)
CONFIG_READ(dword, u32)

void __iomem* pci_iomap(struct pci_dev* device, int bar, unsigned long size) {
  if (!bars[bar])
    bars[bar] = (void*)fabscope_ask(FABSCOPE_ALLOCATE, fabscope_bar_size, true, "bar", true);
  return bars[bar];
}

int pcim_iomap_regions(struct pci_dev* device, int wanted, const char* name) {
  for (int bar = 0; bar < bar_count; ++bar)
    if (wanted & BIT(bar)) pci_iomap(device, bar, 0);
  return 0;
}

void __iomem* const* pcim_iomap_table(struct pci_dev* device) { return bars; }

void __iomem* ioremap(resource_size_t address, unsigned long size) {
  const u64 offset = address - pci_resource_start(NULL, 0);
  if (fabscope_made_up_if(offset >= bar_count * fabscope_bar_size,
                          "ioremap gives NULL outside the BARs of the PCI device"))
    return NULL;
  return pci_iomap(NULL, (int)(offset / fabscope_bar_size), size) + offset % fabscope_bar_size;
}

#define REGISTER_ACCESS(letter, type)                                                            \
  type read##letter(const volatile void __iomem* address) { return READ_ONCE(*(type*)address); } \
  void write##letter(type value, volatile void __iomem* address) {                               \
    WRITE_ONCE(*(type*)address, value);                                                          \
  }
REGISTER_ACCESS(b, u8)
REGISTER_ACCESS(w, u16)
REGISTER_ACCESS(l, u32)
REGISTER_ACCESS(q, u64)

int dma_map_sg(struct device* device, struct scatterlist* list, int count, int direction) {
  for (int index = 0; index < count; ++index) {
    sg_dma_address(&list[index]) = page_to_phys(list[index].page) + list[index].offset;
    sg_dma_len(&list[index]) = list[index].length;
  }
  return count;
}

static void* on_the_bus(void* block, dma_addr_t* address) {
  *address = virt_to_phys(block);
  return block;
}

void* dma_alloc_coherent(struct device* device, size_t size, dma_addr_t* address, gfp_t flags) {
  return on_the_bus(kvzalloc(size, flags), address);
}

void* dmam_alloc_coherent(struct device* device, size_t size, dma_addr_t* address, gfp_t flags) {
  return on_the_bus(devm_kzalloc(device, size, flags), address);
}

bool fabscope_dma(dma_addr_t address, size_t size, bool writes) {
  return fabscope_ask(FABSCOPE_DMA, address, size, writes) == 0;
}

struct interrupt {
  irq_handler_t handler;  ///< Null if the entry is free.
  irq_handler_t threaded;
  unsigned irq;
  void* data;
};
static struct interrupt interrupts[8];
#define for_each_interrupt(it) \
  for (struct interrupt* it = interrupts; it != interrupts + ARRAY_SIZE(interrupts); ++it)

static irqreturn_t wake_its_thread(int irq, void* data) { return IRQ_WAKE_THREAD; }

int request_threaded_irq(unsigned irq, irq_handler_t handler, irq_handler_t threaded, ulong flags,
                         const char* name, void* data) {
  for_each_interrupt(it) {
    if (it->handler) continue;
    *it = (struct interrupt){handler ?: wake_its_thread, threaded, irq, data};
    fabscope_note_registered(FABSCOPE_HANDLER);
    return 0;
  }
  fabscope_limit_if(true, "more than 8 interrupt handlers");
  return -EBUSY;
}

int request_irq(unsigned irq, irq_handler_t handler, ulong flags, const char* name, void* data) {
  return request_threaded_irq(irq, handler, NULL, flags, name, data);
}

void synchronize_irq(unsigned irq) {
  for_each_interrupt(it) {
    if (it->irq != irq) continue;
    fabscope_flush(it);
    fabscope_flush(&it->threaded);
  }
}

void free_irq(unsigned irq, void* data) {
  for_each_interrupt(it) {
    if (it->irq == irq && it->data == data) it->handler = NULL;
  }
  synchronize_irq(irq);
}

static void handle_in_thread(void* item) {
  const struct interrupt* it = container_of(item, struct interrupt, threaded);
  it->threaded((int)it->irq, it->data);
}

static void handle_interrupt(void* item) {
  static struct workqueue_struct threads;
  struct interrupt* it = item;
  if (it->handler && it->handler((int)it->irq, it->data) == IRQ_WAKE_THREAD && it->threaded)
    fabscope_later(&threads, handle_in_thread, &it->threaded);
}

void fabscope_interrupt(void) {
  for_each_interrupt(it) {
    if (it->handler) fabscope_soon("hardirq", handle_interrupt, it);
  }
}
