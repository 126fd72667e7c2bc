#pragma once

// What an RDMA core asks of a driver that lends it another device's memory.

#include <fabscope/kernel.h>

#define IB_PEER_MEMORY_NAME_MAX 64
#define IB_PEER_MEMORY_VER_MAX 16
#define PEER_MEM_U64_CORE_CONTEXT

struct peer_memory_client {
  char name[IB_PEER_MEMORY_NAME_MAX];
  char version[IB_PEER_MEMORY_VER_MAX];
  /// Gives 1 if the range is the client's.
  int (*acquire)(unsigned long address, size_t size, void* unused, char* no_name, void** context);
  int (*get_pages)(unsigned long address, size_t size, int writes, int forces,
                   struct sg_table* table, void* context, u64 ticket);
  int (*dma_map)(struct sg_table* table, void* context, struct device* device, int syncs,
                 int* count);
  int (*dma_unmap)(struct sg_table* table, void* context, struct device* device);
  void (*put_pages)(struct sg_table* table, void* context);
  unsigned long (*get_page_size)(void* context);
  void (*release)(void* context);
};

/// After an invalidation, the core calls neither dma_unmap nor put_pages.
enum { PEER_MEM_INVALIDATE_UNMAPS = 1 };

/// A client is one of these if the last byte of its version is 1.
struct peer_memory_client_ex {
  struct peer_memory_client client;
  size_t ex_size;
  u32 flags;
};

typedef int (*invalidate_peer_memory)(void* handle, u64 ticket);

void* ib_register_peer_memory_client(const struct peer_memory_client* client,
                                     invalidate_peer_memory* invalidate);
void ib_unregister_peer_memory_client(void* handle);
