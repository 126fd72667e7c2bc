// Character devices, and the files that are open on them.

#include "internal.h"

struct character_device {
  const void* owner;  ///< What it was registered with; null once it is gone.
  const struct file_operations* operations;
  dev_t first;
  unsigned count;
  struct cdev* cdev;
  struct miscdevice* misc;
  struct inode inode;  ///< Of its first minor, whose mappings the others share.
};
static struct character_device devices[16];
static unsigned device_count;
static unsigned next_major = 240;

static int add_device(struct character_device device) {
  fabscope_limit_if(device_count == ARRAY_SIZE(devices), "more than 16 character devices");
  fabscope_note_registered(FABSCOPE_DEVICE);
  devices[device_count++] = device;
  return 0;
}

static void remove_device(const void* owner) {
  for (unsigned index = 0; index < device_count; ++index)
    if (devices[index].owner == owner) devices[index].owner = NULL;
}

int register_chrdev(unsigned major, const char* name, const struct file_operations* operations) {
  const ulong chosen = major ?: next_major++;
  const int error =
      add_device((struct character_device){(void*)chosen, operations, MKDEV(chosen, 0), 256});
  return error != 0 || major != 0 ? error : (int)chosen;
}

void unregister_chrdev(unsigned major, const char* name) { remove_device((void*)(ulong)major); }

int alloc_chrdev_region(dev_t* first, unsigned minor, unsigned count, const char* name) {
  *first = MKDEV(next_major++, minor);
  return 0;
}

int cdev_add(struct cdev* device, dev_t first, unsigned count) {
  device->dev = first;
  return add_device((struct character_device){device, device->ops, first, count, device});
}

void cdev_del(struct cdev* device) { remove_device(device); }

int misc_register(struct miscdevice* device) {
  enum { misc_major = 10 };
  if (device->minor == MISC_DYNAMIC_MINOR) device->minor = (int)device_count;
  const dev_t number = MKDEV(misc_major, device->minor);
  device->this_device = device_create(NULL, device->parent, number, device, device->name);
  return add_device((struct character_device){device, device->fops, number, 1, NULL, device});
}

void misc_deregister(struct miscdevice* device) { remove_device(device); }

void* fabscope_entry(const void* name, ...) {
  static char entry;
  return &entry;
}

struct open_file {
  struct file file;
  struct inode inode;
};

long fabscope_open(unsigned long index, unsigned minor) {
  if (index >= device_count || !devices[index].owner) return -ENODEV;
  struct character_device* device = &devices[index];
  if (minor >= device->count) return -ENXIO;
  struct inode* inode = &device->inode;
  struct open_file* opened = fabscope_own(struct open_file, "file");
  if (minor != 0) inode = &opened->inode;
  inode->i_rdev = device->first + minor;
  inode->i_cdev = device->cdev;
  inode->i_mapping = &device->inode.i_data;
  struct file* file = &opened->file;
  *file = (struct file){
      device->operations,           inode,       inode->i_mapping, O_RDWR, FMODE_READ | FMODE_WRITE,
      .private_data = device->misc, .f_count = 1};
  __module_get(THIS_MODULE);
  const int result = file->f_op->open ? file->f_op->open(inode, file) : 0;
  if (result >= 0) return (long)file;
  module_put(THIS_MODULE);
  fabscope_disown(opened);
  return result;
}

struct file* get_file(struct file* file) {
  ++file->f_count;
  return file;
}

void fput(struct file* file) {
  if (--file->f_count != 0) return;
  if (file->f_op->release) file->f_op->release(file->f_inode, file);
  module_put(THIS_MODULE);
  fabscope_disown(file);
}

void fabscope_close(struct file* file) {
  if (file->f_op->flush) file->f_op->flush(file, current->mm);
  fput(file);
}

long fabscope_ioctl(struct file* file, unsigned command, unsigned long argument) {
  if (!file->f_op->unlocked_ioctl) return -ENOTTY;
  // Another thread may close the file meanwhile.
  const long result = get_file(file)->f_op->unlocked_ioctl(file, command, argument);
  fput(file);
  if (result == -ERESTARTSYS) return -EINTR;
  return result == -ENOIOCTLCMD ? -ENOTTY : result;
}
