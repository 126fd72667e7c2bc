#pragma once

// The areas of a process's addresses.

#include "pages.h"

typedef struct {
  unsigned long pgprot;
} pgprot_t;
#define pgprot_val(it) ((it).pgprot)
#define __pgprot(bits) ((pgprot_t){bits})
#define _PAGE_PWT 0x08UL
#define _PAGE_PCD 0x10UL
#define _PAGE_PSE 0x80UL
#define _PAGE_PAT 0x80UL
#define PAGE_KERNEL __pgprot(3)
#define PAGE_SHARED __pgprot(7)
#define pgprot_noncached(it) __pgprot(pgprot_val(it) | _PAGE_PCD | _PAGE_PWT)
#define pgprot_writecombine(it) __pgprot(pgprot_val(it) | _PAGE_PWT)
#define pgprot_device pgprot_noncached
#define pgprot_decrypted(it) (it)
#define vm_get_page_prot(flags) PAGE_SHARED
#define __sme_clr(bits) (bits)
bool pat_enabled(void);

typedef unsigned long vm_flags_t;
typedef unsigned vm_fault_t;
#define VM_READ 0x1UL
#define VM_WRITE 0x2UL
#define VM_EXEC 0x4UL
#define VM_SHARED 0x8UL
#define VM_MAYREAD 0x10UL
#define VM_MAYWRITE 0x20UL
#define VM_MAYEXEC 0x40UL
#define VM_MAYSHARE 0x80UL
#define VM_PFNMAP 0x400UL
#define VM_LOCKED 0x2000UL
#define VM_IO 0x4000UL
#define VM_DONTCOPY 0x20000UL
#define VM_DONTEXPAND 0x40000UL
#define VM_NORESERVE 0x200000UL
#define VM_DONTDUMP 0x4000000UL
#define VM_MIXEDMAP 0x10000000UL
enum {
  VM_FAULT_OOM = 1,
  VM_FAULT_SIGBUS = 2,
  VM_FAULT_SIGSEGV = 0x40,
  VM_FAULT_NOPAGE = 0x100,
  FAULT_FLAG_WRITE = 1
};

struct address_space {
  struct inode* host;
  const struct address_space_operations* a_ops;
  struct backing_dev_info* backing_dev_info;
};
struct vm_area_struct {
  unsigned long vm_start;
  unsigned long vm_end;
  unsigned long vm_pgoff;
  vm_flags_t vm_flags;
  pgprot_t vm_page_prot;
  struct mm_struct* vm_mm;
  const struct vm_operations_struct* vm_ops;
  struct file* vm_file;
  void* vm_private_data;
  struct list_head all_areas;  ///< The stand-in's own.
};
struct vm_fault {
  struct vm_area_struct* vma;
  unsigned long address;
  pgoff_t pgoff;
  unsigned flags;
  struct page* page;
};
struct vm_operations_struct {
  void (*open)(struct vm_area_struct* area);
  void (*close)(struct vm_area_struct* area);
  vm_fault_t (*fault)(struct vm_fault* fault);
  int (*may_split)(struct vm_area_struct* area, unsigned long address);
  int (*mremap)(struct vm_area_struct* area);
  int (*access)(struct vm_area_struct* area, unsigned long address, void* data, int size,
                int writes);
};
#define vma_pages(area) PFN_DOWN((area)->vm_end - (area)->vm_start)
struct vm_area_struct* find_vma(struct mm_struct* addresses, unsigned long address);
struct vm_area_struct* vma_lookup(struct mm_struct* addresses, unsigned long address);
// vm_flags_set and vm_flags_clear are declared only for a driver that does not have its own.
int remap_pfn_range(struct vm_area_struct* area, unsigned long address, unsigned long frame,
                    unsigned long size, pgprot_t protection);
#define io_remap_pfn_range remap_pfn_range
int vm_iomap_memory(struct vm_area_struct* area, phys_addr_t start, unsigned long size);
vm_fault_t vmf_insert_pfn(struct vm_area_struct* area, unsigned long address, unsigned long frame);
#define vmf_insert_pfn_prot(area, address, frame, protection) vmf_insert_pfn(area, address, frame)
int vm_insert_page(struct vm_area_struct* area, unsigned long address, struct page* page);
vm_fault_t vmf_insert_page(struct vm_area_struct* area, unsigned long address, struct page* page);
int remap_vmalloc_range(struct vm_area_struct* area, void* block, unsigned long page_offset);
void zap_vma_ptes(struct vm_area_struct* area, unsigned long address, unsigned long size);
void unmap_mapping_range(struct address_space* mapping, loff_t start, loff_t size, int even_copies);
#if LINUX_VERSION_CODE > KERNEL_VERSION(2, 6, 32)
#define address_space_init_once(mapping) ((void)memset(mapping, 0, sizeof(struct address_space)))
#endif
