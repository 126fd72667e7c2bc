// A correct importer of one dma-buf for each file, pinned or not. With -D DEAF it goes on using a
// mapping after a move, with -D UNLOCKED it pins without the lock, and with -D KEEPS it never puts.

#include <linux/dma-buf.h>
#include <linux/module.h>

struct import_request {
  s32 descriptor;
  u32 pins;
};
#define IMPORT _IOW('I', 1, struct import_request)
#define TRANSFER _IO('I', 2)

struct import {
  struct mutex lock;
  struct dma_buf_attachment* attachment;
  bool is_pinned;
  struct sg_table* table;  ///< Under the reservation's lock.
};

static void unmap(struct import* it) {
  if (it->table) dma_buf_unmap_attachment(it->attachment, it->table, DMA_BIDIRECTIONAL);
  it->table = NULL;
}

static void on_move(struct dma_buf_attachment* attachment) {
  dma_resv_assert_held(attachment->dmabuf->resv);
#ifndef DEAF
  unmap(attachment->importer_priv);
#endif
}

static const struct dma_buf_attach_ops attachment_operations = {true, on_move};

static long import(struct import* it, struct import_request request) {
  if (it->attachment) return -EBUSY;
  struct dma_buf* buffer = dma_buf_get(request.descriptor);
  if (IS_ERR(buffer)) return PTR_ERR(buffer);
  struct dma_buf_attachment* attachment =
      dma_buf_dynamic_attach(buffer, &fabscope_pci_device.dev, &attachment_operations, it);
  if (IS_ERR(attachment)) {
    dma_buf_put(buffer);
    return PTR_ERR(attachment);
  }
#ifndef UNLOCKED
  dma_resv_lock(buffer->resv, NULL);
#endif
  it->attachment = attachment;
  it->is_pinned = request.pins && dma_buf_pin(attachment) == 0;
#ifndef UNLOCKED
  dma_resv_unlock(buffer->resv);
#endif
  return 0;
}

static long transfer(struct import* it) {
  if (!it->attachment) return -ENOENT;
  dma_resv_lock(it->attachment->dmabuf->resv, NULL);
  struct sg_table* table = it->table ?: dma_buf_map_attachment(it->attachment, DMA_BIDIRECTIONAL);
  if (!IS_ERR(table)) {
    it->table = table;
    fabscope_dma(sg_dma_address(table->sgl), 64, true);
  }
  const long result = IS_ERR(table) ? PTR_ERR(table) : table->nents;
  dma_resv_unlock(it->attachment->dmabuf->resv);
  return result;
}

static long control(struct file* file, unsigned command, unsigned long argument) {
  struct import* it = file->private_data;
  struct import_request request;
  if (command != IMPORT && command != TRANSFER) return -ENOTTY;
  if (command == IMPORT && copy_from_user(&request, (void __user*)argument, sizeof(request)))
    return -EFAULT;
  mutex_lock(&it->lock);
  const long result = command == IMPORT ? import(it, request) : transfer(it);
  mutex_unlock(&it->lock);
  return result;
}

static int open_file(struct inode* inode, struct file* file) {
  struct import* it = file->private_data = kzalloc(sizeof(*it), GFP_KERNEL);
  if (!it) return -ENOMEM;
  mutex_init(&it->lock);
  return 0;
}

static int release_file(struct inode* inode, struct file* file) {
  struct import* it = file->private_data;
  if (it->attachment) {
    struct dma_buf* buffer = it->attachment->dmabuf;
    dma_resv_lock(buffer->resv, NULL);
    unmap(it);
    if (it->is_pinned) dma_buf_unpin(it->attachment);
    dma_resv_unlock(buffer->resv);
    dma_buf_detach(buffer, it->attachment);
#ifndef KEEPS
    dma_buf_put(buffer);
#endif
  }
  kfree(it);
  return 0;
}

static const struct file_operations operations = {
    .owner = THIS_MODULE, .open = open_file, .release = release_file, .unlocked_ioctl = control};
static struct miscdevice node = {MISC_DYNAMIC_MINOR, "importer", &operations};
module_misc_device(node);
