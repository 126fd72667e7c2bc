#pragma once

// dma-buf, for an importer. The GPU is the only exporter. It has no work of its own in flight, so
// there is never a fence to wait for.

#include <fabscope/kernel.h>

struct ww_acquire_ctx;
struct dma_resv {
  struct mutex lock;
};
int dma_resv_lock(struct dma_resv* reservation, struct ww_acquire_ctx* context);
#define dma_resv_lock_interruptible(it, context) mutex_lock_interruptible(&(it)->lock)
#define dma_resv_trylock(it) mutex_trylock(&(it)->lock)
#define dma_resv_unlock(it) mutex_unlock(&(it)->lock)
#define dma_resv_held(it) lockdep_is_held(&(it)->lock)
#define dma_resv_assert_held(it) lockdep_assert_held(&(it)->lock)
enum dma_resv_usage {
  DMA_RESV_USAGE_KERNEL,
  DMA_RESV_USAGE_WRITE,
  DMA_RESV_USAGE_READ,
  DMA_RESV_USAGE_BOOKKEEP
};
long dma_resv_wait_timeout(struct dma_resv* reservation, int usage, bool interruptible,
                           unsigned long timeout);

struct dma_buf {
  size_t size;
  const char* exp_name;
  struct dma_resv* resv;
};
struct dma_buf_attachment {
  struct dma_buf* dmabuf;
  struct device* dev;
  bool peer2peer;
  const struct dma_buf_attach_ops* importer_ops;
  void* importer_priv;
};
struct dma_buf_attach_ops {
  bool allow_peer2peer;
  /// Called under the reservation's lock. Once it returns, the device must not use the mappings.
  void (*move_notify)(struct dma_buf_attachment* attachment);
};

struct dma_buf* dma_buf_get(int descriptor);
void get_dma_buf(struct dma_buf* buffer);
void dma_buf_put(struct dma_buf* buffer);
struct dma_buf_attachment* dma_buf_dynamic_attach(struct dma_buf* buffer, struct device* device,
                                                  const struct dma_buf_attach_ops* operations,
                                                  void* data);
#define dma_buf_attach(buffer, device) dma_buf_dynamic_attach(buffer, device, NULL, NULL)
void dma_buf_detach(struct dma_buf* buffer, struct dma_buf_attachment* attachment);
int dma_buf_pin(struct dma_buf_attachment* attachment);
void dma_buf_unpin(struct dma_buf_attachment* attachment);

/// `takes_lock` unless the caller has to hold the reservation's.
struct sg_table* fabscope_map_attachment(struct dma_buf_attachment* attachment, int direction,
                                         bool takes_lock);
void fabscope_unmap_attachment(struct dma_buf_attachment* attachment, struct sg_table* table,
                               int direction, bool takes_lock);
// Before Linux 6.2, only an importer with move_notify holds the lock.
#define FABSCOPE_LOCKS_FOR(it) (LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0) && !(it)->importer_ops)
#define dma_buf_map_attachment(it, direction) \
  fabscope_map_attachment(it, direction, FABSCOPE_LOCKS_FOR(it))
#define dma_buf_unmap_attachment(it, table, direction) \
  fabscope_unmap_attachment(it, table, direction, FABSCOPE_LOCKS_FOR(it))
#define dma_buf_map_attachment_unlocked(it, direction) fabscope_map_attachment(it, direction, true)
#define dma_buf_unmap_attachment_unlocked(it, table, direction) \
  fabscope_unmap_attachment(it, table, direction, true)
