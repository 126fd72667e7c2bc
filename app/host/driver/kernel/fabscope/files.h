#pragma once

// Character devices. Entries of /proc and debugfs can be made, and nothing opens them.

#include "memory.h"
#include "module.h"

#define MINORBITS 20
#define MINORMASK ((1U << MINORBITS) - 1)
#define MAJOR(device) ((unsigned)(device) >> MINORBITS)
#define MINOR(device) ((unsigned)(device) & MINORMASK)
#define MKDEV(major, minor) ((dev_t)(major) << MINORBITS | (minor))

#define _IOC_NONE 0U
#define _IOC_WRITE 1U
#define _IOC_READ 2U
#define _IOC(direction, type, number, size) \
  ((direction) << 30 | (unsigned)(size) << 16 | (type) << 8 | (number))
#define _IO(type, number) _IOC(_IOC_NONE, type, number, 0)
#define _IOR(type, number, argument) _IOC(_IOC_READ, type, number, sizeof(argument))
#define _IOW(type, number, argument) _IOC(_IOC_WRITE, type, number, sizeof(argument))
#define _IOWR(type, number, argument) _IOC(_IOC_READ | _IOC_WRITE, type, number, sizeof(argument))
#define _IOC_DIR(command) ((command) >> 30 & 3)
#define _IOC_SIZE(command) ((command) >> 16 & 0x3fff)
#define _IOC_TYPE(command) ((command) >> 8 & 0xff)
#define _IOC_NR(command) ((command) & 0xff)
#define HAVE_UNLOCKED_IOCTL 1

// clang-format off
enum {
  S_IFDIR = 0040000, S_IFREG = 0100000, S_IRWXU = 0700, S_IRUSR = 0400, S_IWUSR = 0200,
  S_IRGRP = 040, S_IWGRP = 020, S_IROTH = 04, S_IWOTH = 02, S_IRUGO = 0444, S_IWUGO = 0222,
  S_IXUGO = 0111, O_RDONLY = 0, O_WRONLY = 1, O_RDWR = 2, O_ACCMODE = 3, O_NONBLOCK = 04000,
  FMODE_READ = 1, FMODE_WRITE = 2, POLLIN = 1, POLLOUT = 4, POLLERR = 8, POLLHUP = 0x10,
  POLLRDNORM = 0x40, POLLWRNORM = 0x100, POLL_IN = 1, SIGIO = 29, EPOLLWRNORM = POLLWRNORM,
  EPOLLIN = POLLIN, EPOLLOUT = POLLOUT, EPOLLERR = POLLERR, EPOLLRDNORM = POLLRDNORM
};
// clang-format on

struct kobject {
  const char* name;
};
#define kobject_set_name(it, format, ...) ((it)->name = (format), 0)
struct cdev {
  struct kobject kobj;
  struct module* owner;
  const struct file_operations* ops;
  dev_t dev;
};
struct inode {
  dev_t i_rdev;
  struct cdev* i_cdev;
  struct address_space* i_mapping;
  struct address_space i_data;
  void* i_private;
};
struct file {
  const struct file_operations* f_op;
  struct inode* f_inode;
  struct address_space* f_mapping;
  unsigned f_flags;
  fmode_t f_mode;
  loff_t f_pos;
  void* private_data;
  long f_count;
};
typedef struct poll_table_struct poll_table;
typedef void* fl_owner_t;
struct file_operations {
  struct module* owner;
  int (*open)(struct inode* inode, struct file* file);
  int (*flush)(struct file* file, fl_owner_t owner);
  int (*release)(struct inode* inode, struct file* file);
  long (*unlocked_ioctl)(struct file* file, unsigned command, unsigned long argument);
  int (*mmap)(struct file* file, struct vm_area_struct* area);
  // No scenario calls the rest.
  long (*compat_ioctl)(struct file* file, unsigned command, unsigned long argument);
  ssize_t (*read)(struct file* file, char __user* to, size_t size, loff_t* position);
  ssize_t (*write)(struct file* file, const char __user* from, size_t size, loff_t* position);
  loff_t (*llseek)(struct file* file, loff_t offset, int whence);
  __poll_t (*poll)(struct file* file, poll_table* table);
  int (*fasync)(int descriptor, struct file* file, int on);
};
#define file_inode(file) ((file)->f_inode)
#define iminor(inode) MINOR((inode)->i_rdev)
#define imajor(inode) MAJOR((inode)->i_rdev)
#define nonseekable_open(inode, file) 0
#define poll_wait(file, queue, table) ((void)0)
struct fasync_struct;
#define fasync_helper(descriptor, file, on, list) 0
#define kill_fasync(list, signal, band) ((void)(list))
#define no_llseek NULL
#define noop_llseek NULL
#define default_llseek NULL
#define compat_ptr_ioctl NULL
struct file* get_file(struct file* file);
void fput(struct file* file);

int register_chrdev(unsigned major, const char* name, const struct file_operations* operations);
void unregister_chrdev(unsigned major, const char* name);
int alloc_chrdev_region(dev_t* first, unsigned minor, unsigned count, const char* name);
#define register_chrdev_region(first, count, name) 0
#define unregister_chrdev_region(first, count) ((void)(first))
#define cdev_init(it, operations) ((void)(*(it) = (struct cdev){.ops = (operations)}))
int cdev_add(struct cdev* device, dev_t first, unsigned count);
void cdev_del(struct cdev* device);

#define MISC_DYNAMIC_MINOR 255
struct miscdevice {
  int minor;
  const char* name;
  const struct file_operations* fops;
  struct device* parent;
  struct device* this_device;
  const char* nodename;
  umode_t mode;
};
int misc_register(struct miscdevice* device);
void misc_deregister(struct miscdevice* device);
#define module_misc_device(device)                         \
  int init_module(void) { return misc_register(&device); } \
  void cleanup_module(void) { misc_deregister(&device); }

struct seq_file {
  void* private;
};
struct seq_operations {
  void* (*start)(struct seq_file* file, loff_t* position);
  void (*stop)(struct seq_file* file, void* item);
  void* (*next)(struct seq_file* file, void* item, loff_t* position);
  int (*show)(struct seq_file* file, void* item);
};
struct proc_ops {
  int (*proc_open)(struct inode* inode, struct file* file);
  ssize_t (*proc_read)(struct file* file, char __user* to, size_t size, loff_t* position);
  ssize_t (*proc_write)(struct file* file, const char __user* from, size_t size, loff_t* position);
  loff_t (*proc_lseek)(struct file* file, loff_t offset, int whence);
  int (*proc_release)(struct inode* inode, struct file* file);
};
struct proc_dir_entry;
struct dentry;
/// Stands for any entry, class or node that is made. It must not be looked into.
void* fabscope_entry(const void* name, ...);
#define proc_mkdir fabscope_entry
#define proc_mkdir_mode fabscope_entry
#define proc_create fabscope_entry
#define proc_create_data fabscope_entry
#define proc_create_single fabscope_entry
#define debugfs_create_dir fabscope_entry
#define debugfs_create_file fabscope_entry
#define debugfs_create_u32 fabscope_entry
#define debugfs_create_u64 fabscope_entry
#define PDE_DATA(inode) ((inode)->i_private)
#define pde_data PDE_DATA
#define proc_remove(entry) ((void)(entry))
#define remove_proc_entry(name, parent) ((void)(parent))
#define remove_proc_subtree remove_proc_entry
#define debugfs_remove proc_remove
#define debugfs_remove_recursive proc_remove
#define seq_printf(file, ...) ((void)snprintf(NULL, 0, __VA_ARGS__))
#define seq_puts(file, text) ((void)(text))
#define single_open(file, show, data) ((void)(show), -ENOSYS)
#define seq_open(file, operations) ((void)(operations), -ENOSYS)
#define seq_release single_release
#define seq_read NULL
#define seq_lseek NULL
static inline int single_release(struct inode* inode, struct file* file) { return 0; }
