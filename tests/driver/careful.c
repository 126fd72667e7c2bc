// A correct GPUDirect driver, on which a search must find nothing. Only a pin's own process can put
// it, so that is done when this closes the file, and not when the last child does.
// -D HASTY frees a pin without a put once it is revoked, but only with persistent=0.

#include <linux/miscdevice.h>
#include <linux/module.h>
#include <nv-p2p.h>

struct range {
  __u64 start;
  __u64 length;
};
struct pin_request {
  struct range range;
  __u32 cookie;  // Out.
};
#define CAREFUL_PIN _IOWR('c', 1, struct pin_request)
#define CAREFUL_UNPIN _IOW('c', 2, __u32)
#define CAREFUL_WAIT _IO('c', 3)

static bool persistent = true;
module_param(persistent, bool, 0);

struct pin {
  struct list_head link;
  u32 cookie;
  u64 start;
  struct nvidia_p2p_page_table* table;
  atomic_t revoked;
};

struct client {
  struct mutex lock;
  struct list_head pins;
  u32 last_cookie;
  pid_t owner;
  bool closed;
};

static DECLARE_WAIT_QUEUE_HEAD(never_woken);

static void on_free(void* data) {
  struct pin* pin = data;
  atomic_set(&pin->revoked, 1);
  nvidia_p2p_free_page_table(pin->table);
}

static void drop(struct pin* pin) {
  if (persistent) nvidia_p2p_put_pages_persistent(pin->start, pin->table, 0);
#ifdef HASTY
  else if (atomic_read(&pin->revoked))
    ;
#endif
  else
    nvidia_p2p_put_pages(0, 0, pin->start, pin->table);
  kfree(pin);
}

static long pin_range(struct client* client, struct pin_request __user* user) {
  struct pin_request request;
  if (copy_from_user(&request, user, sizeof(request))) return -EFAULT;
  struct pin* pin = kzalloc(sizeof(*pin), GFP_KERNEL);
  if (!pin) return -ENOMEM;
  pin->start = request.range.start;
  int error =
      persistent
          ? nvidia_p2p_get_pages_persistent(pin->start, request.range.length, &pin->table, 0)
          : nvidia_p2p_get_pages(0, 0, pin->start, request.range.length, &pin->table, on_free, pin);
  if (error) {
    kfree(pin);
    return error;
  }
  mutex_lock(&client->lock);
  request.cookie = pin->cookie = 1000 + 7 * ++client->last_cookie;
  error = client->closed ? -EBADF : 0;
  if (!error) list_add(&pin->link, &client->pins);
  mutex_unlock(&client->lock);
  if (error) drop(pin);
  return error ?: put_user(request.cookie, &user->cookie);
}

static long unpin(struct client* client, u32 __user* user) {
  struct pin *pin, *found = NULL;
  u32 cookie;
  if (get_user(cookie, user)) return -EFAULT;
  mutex_lock(&client->lock);
  list_for_each_entry(pin, &client->pins, link) {
    if (pin->cookie == cookie) found = pin;
  }
  if (found) list_del(&found->link);
  mutex_unlock(&client->lock);
  if (!found) return -ENOENT;
  drop(found);
  return 0;
}

static long careful_ioctl(struct file* file, unsigned command, unsigned long argument) {
  struct client* client = file->private_data;
  if (client->owner != current->tgid) return -EACCES;
  switch (command) {
    case CAREFUL_PIN: return pin_range(client, (void __user*)argument);
    case CAREFUL_UNPIN: return unpin(client, (void __user*)argument);
    case CAREFUL_WAIT: return wait_event_interruptible(never_woken, false);
    default: return -ENOTTY;
  }
}

static int careful_open(struct inode* inode, struct file* file) {
  struct client* client = kzalloc(sizeof(*client), GFP_KERNEL);
  if (!client) return -ENOMEM;
  mutex_init(&client->lock);
  INIT_LIST_HEAD(&client->pins);
  client->owner = current->tgid;
  file->private_data = client;
  return 0;
}

static int careful_flush(struct file* file, fl_owner_t owner) {
  struct client* client = file->private_data;
  struct pin *pin, *next;
  if (client->owner != current->tgid) return 0;
  mutex_lock(&client->lock);
  client->closed = true;
  list_for_each_entry_safe(pin, next, &client->pins, link) {
    list_del(&pin->link);
    drop(pin);
  }
  mutex_unlock(&client->lock);
  return 0;
}

static int careful_release(struct inode* inode, struct file* file) {
  kfree(file->private_data);
  return 0;
}

static const struct file_operations operations = {.owner = THIS_MODULE,
                                                  .open = careful_open,
                                                  .flush = careful_flush,
                                                  .release = careful_release,
                                                  .unlocked_ioctl = careful_ioctl};
static struct miscdevice device = {MISC_DYNAMIC_MINOR, "careful", &operations};
module_misc_device(device);
