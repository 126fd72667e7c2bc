// A peer-memory client that pins with a callback. With FORGETS, that does not tell the RDMA core.
// With OLD_STYLE, it leaves the unmapping after an invalidation to the core.

#include <linux/module.h>
#include <nv-p2p.h>
#include <rdma/peer_mem.h>

static int persistent_api_support;
module_param(persistent_api_support, int, 0);

struct context {
  u64 ticket;
  struct nvidia_p2p_page_table* table;
  struct nvidia_p2p_dma_mapping* mapping;
  struct sg_table list;
};

static invalidate_peer_memory invalidate;
static void* handle;

static void on_free(void* data) {
  struct context* context = data;
#ifndef FORGETS
  invalidate(handle, context->ticket);
#endif
  nvidia_p2p_free_dma_mapping(context->mapping);
  nvidia_p2p_free_page_table(context->table);
}

static int acquire(unsigned long address, size_t size, void* unused, char* name, void** context) {
  return (*context = kzalloc(sizeof(struct context), GFP_KERNEL)) != NULL;
}

static int get_pages(unsigned long address, size_t size, int writes, int forces,
                     struct sg_table* list, void* data, u64 ticket) {
  struct context* context = data;
  context->ticket = ticket;
  return nvidia_p2p_get_pages(0, 0, address, size, &context->table, on_free, context);
}

static int dma_map(struct sg_table* list, void* data, struct device* device, int syncs,
                   int* count) {
  struct context* context = data;
  struct scatterlist* entry;
  int index;
  int error = nvidia_p2p_dma_map_pages(to_pci_dev(device), context->table, &context->mapping);
  if (!error) error = sg_alloc_table(list, *count = context->mapping->entries, GFP_KERNEL);
  if (error) return error;
  for_each_sg(list->sgl, entry, *count, index) {
    sg_dma_address(entry) = context->mapping->dma_addresses[index];
    sg_dma_len(entry) = SZ_64K;
  }
  context->list = *list;
  return 0;
}

static int dma_unmap(struct sg_table* list, void* data, struct device* device) {
  struct context* context = data;
  return nvidia_p2p_dma_unmap_pages(to_pci_dev(device), context->table, context->mapping);
}

static void put_pages(struct sg_table* list, void* data) {
  nvidia_p2p_put_pages(0, 0, 0, ((struct context*)data)->table);
}

static void release(void* data) {
  sg_free_table(&((struct context*)data)->list);
  kfree(data);
}

static struct peer_memory_client_ex client = {{"peer",
                                               {[IB_PEER_MEMORY_VER_MAX - 1] = 1},
                                               acquire,
                                               get_pages,
                                               dma_map,
                                               dma_unmap,
                                               put_pages,
                                               NULL,
                                               release},
                                              sizeof(client),
                                              PEER_MEM_INVALIDATE_UNMAPS};

int init_module(void) {
#ifdef OLD_STYLE
  client.flags = 0;
#endif
  handle = ib_register_peer_memory_client(&client.client, &invalidate);
  return 0;
}

void cleanup_module(void) { ib_unregister_peer_memory_client(handle); }
