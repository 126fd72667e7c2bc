#pragma once

// Allocation, user memory, areas of a process's addresses, and scatterlists.

#include "collections.h"
#include "tasks.h"
#include "text.h"
#include "user_copy.h"

#define PAGE_SHIFT 12
#define PAGE_SIZE (1UL << PAGE_SHIFT)
#define PAGE_MASK (~(PAGE_SIZE - 1))
#define PAGE_ALIGN(address) ALIGN(address, PAGE_SIZE)
#define PAGE_ALIGNED(address) IS_ALIGNED((unsigned long)(address), PAGE_SIZE)
#define offset_in_page(address) ((unsigned long)(address) & ~PAGE_MASK)
#define PFN_DOWN(address) ((address) >> PAGE_SHIFT)
#define PFN_UP(address) PFN_DOWN(PAGE_ALIGN(address))
#define PFN_PHYS(frame) ((phys_addr_t)(frame) << PAGE_SHIFT)
#define PHYS_PFN PFN_DOWN
#define get_order(size) fls64(((size) - 1) >> PAGE_SHIFT)

enum {
  __GFP_DIRECT_RECLAIM = 1,  ///< It may sleep.
  __GFP_ZERO = 2,
  __GFP_NOFAIL = 4,
  __GFP_NOWARN = 0,
  __GFP_NORETRY = 0,
  __GFP_COMP = 0,
  GFP_DMA = 0,
  GFP_DMA32 = 0,
  GFP_ATOMIC = 0,
  GFP_NOWAIT = 0,
  GFP_KERNEL = __GFP_DIRECT_RECLAIM,
  GFP_KERNEL_ACCOUNT = GFP_KERNEL,
  GFP_USER = GFP_KERNEL,
  GFP_HIGHUSER = GFP_KERNEL,
  GFP_NOIO = GFP_KERNEL,
  GFP_NOFS = GFP_KERNEL,
};
#define ZERO_SIZE_PTR ((void*)16)
#define KMALLOC_MAX_SIZE SZ_4M
void* kvmalloc(size_t size, gfp_t flags);
void* kmalloc(size_t size, gfp_t flags);
void* krealloc(const void* block, size_t size, gfp_t flags);
void* kmemdup(const void* from, size_t size, gfp_t flags);
void kfree(const void* block);
static inline size_t array_size(size_t count, size_t size) {
  return check_mul_overflow(count, size, &size) ? SIZE_MAX : size;
}
#define kzalloc(size, flags) kmalloc(size, (flags) | __GFP_ZERO)
#define kmalloc_array(count, size, flags) kmalloc(array_size(count, size), flags)
#define kcalloc(count, size, flags) kzalloc(array_size(count, size), flags)
#define kmalloc_node(size, flags, node) kmalloc(size, flags)
#define kzalloc_node(size, flags, node) kzalloc(size, flags)
#define kvzalloc(size, flags) kvmalloc(size, (flags) | __GFP_ZERO)
#define kvmalloc_array(count, size, flags) kvmalloc(array_size(count, size), flags)
#define kvcalloc(count, size, flags) kvzalloc(array_size(count, size), flags)
#define vmalloc(size) kvmalloc(size, GFP_KERNEL)
#define vzalloc(size) kvzalloc(size, GFP_KERNEL)
#define kstrdup(text, flags) ((char*)kmemdup(text, strlen(text) + 1, flags))
#define vmalloc_user vzalloc
#define vmalloc_node(size, node) vmalloc(size)
#define vzalloc_node(size, node) vzalloc(size)
#define ksize(block) ((size_t)fabscope_ask(FABSCOPE_SIZE_OF, block))
#define kzfree kfree
#define kfree_sensitive kfree
#define kvfree kfree
#define vfree kfree
#define __get_free_pages(flags, order) ((unsigned long)kmalloc(PAGE_SIZE << (order), flags))
#define __get_free_page(flags) __get_free_pages(flags, 0)
#define get_zeroed_page(flags) __get_free_page((flags) | __GFP_ZERO)
#define free_pages(address, order) kfree((void*)(address))
#define free_page(address) free_pages(address, 0)

struct kmem_cache {
  size_t size;
  void (*construct)(void* object);
};
#define SLAB_HWCACHE_ALIGN 0
struct kmem_cache* kmem_cache_create(const char* name, unsigned size, unsigned align, ulong flags,
                                     void (*construct)(void*));
void* kmem_cache_alloc(struct kmem_cache* cache, gfp_t flags);
#define KMEM_CACHE(type, flags) kmem_cache_create(#type, sizeof(struct type), 0, flags, NULL)
#define kmem_cache_zalloc(cache, flags) kmem_cache_alloc(cache, (flags) | __GFP_ZERO)
#define kmem_cache_free(cache, object) ((void)(cache), kfree(object))
#define kmem_cache_destroy kfree

/// One reference to a page of the host, which is a leak unless it is put.
struct page {
  unsigned long frame;
  int references;
  void* contents;  ///< For a user's page they are blank, and not the user's.
};
/// Only the first has a `struct page`.
struct page* alloc_pages(gfp_t flags, unsigned order);
#define alloc_page(flags) alloc_pages(flags, 0)
#define alloc_pages_node(node, flags, order) alloc_pages(flags, order)
#define __free_pages(page, order) put_page(page)
#define __free_page put_page
void* page_address(struct page* page);
#define kmap page_address
#define kunmap(page) ((void)(page)->frame)
#define kmap_local_page page_address
#define kunmap_local(address) ((void)(address))
#define kmap_atomic(page) (preempt_disable(), page_address(page))
#define kunmap_atomic(address) ((void)(address), preempt_enable())
enum { FOLL_WRITE = 1, FOLL_FORCE = 16, FOLL_LONGTERM = 256 };
long get_user_pages_fast(unsigned long start, long count, unsigned flags, struct page** pages);
#define get_user_pages(start, count, flags, pages, ...) \
  get_user_pages_fast(start, count, flags, pages)
#define pin_user_pages get_user_pages
#define pin_user_pages_fast get_user_pages_fast
void put_page(struct page* page);
void release_pages(struct page** pages, long count);
#define get_page(page) ((void)++(page)->references)
#define unpin_user_page put_page
#define unpin_user_pages release_pages
#define unpin_user_pages_dirty_lock(pages, count, dirty) release_pages(pages, count)
#define page_cache_release put_page
#define set_page_dirty(page) ((void)(page)->frame)
#define set_page_dirty_lock set_page_dirty
#define SetPageDirty set_page_dirty
#define page_to_pfn(page) ((page)->frame)
#define page_to_phys(page) PFN_PHYS(page_to_pfn(page))
#define virt_to_phys(address) ((phys_addr_t)(unsigned long)(address))
#define __pa virt_to_phys
bool pfn_valid(unsigned long frame);
#define page_is_ram pfn_valid

typedef struct {
  unsigned long pgprot;
} pgprot_t;
#define pgprot_val(it) ((it).pgprot)
#define __pgprot(bits) ((pgprot_t){bits})
#define _PAGE_PWT 0x08UL
#define _PAGE_PCD 0x10UL
#define _PAGE_PSE 0x80UL
#define _PAGE_PAT 0x80UL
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
enum { VM_FAULT_OOM = 1, VM_FAULT_SIGBUS = 2, VM_FAULT_NOPAGE = 0x100, FAULT_FLAG_WRITE = 1 };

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
/// These know only the areas that map the driver's files.
struct vm_area_struct* find_vma(struct mm_struct* addresses, unsigned long address);
struct vm_area_struct* vma_lookup(struct mm_struct* addresses, unsigned long address);
// vm_flags_set and vm_flags_clear are declared only for a driver that does not have its own.
int remap_pfn_range(struct vm_area_struct* area, unsigned long address, unsigned long frame,
                    unsigned long size, pgprot_t protection);
#define io_remap_pfn_range remap_pfn_range
int vm_iomap_memory(struct vm_area_struct* area, phys_addr_t start, unsigned long size);
vm_fault_t vmf_insert_pfn(struct vm_area_struct* area, unsigned long address, unsigned long frame);
#define vm_insert_page(area, address, page) \
  remap_pfn_range(area, address, page_to_pfn(page), PAGE_SIZE, PAGE_SHARED)
void zap_vma_ptes(struct vm_area_struct* area, unsigned long address, unsigned long size);
void unmap_mapping_range(struct address_space* mapping, loff_t start, loff_t size, int even_copies);
#if LINUX_VERSION_CODE > KERNEL_VERSION(2, 6, 32)
#define address_space_init_once(mapping) ((void)memset(mapping, 0, sizeof(struct address_space)))
#endif

/// A table is one array, so there are no chains.
struct scatterlist {
  struct page* page;
  unsigned offset;
  unsigned length;
  dma_addr_t dma_address;
  unsigned dma_length;
  unsigned is_last;
};
struct sg_table {
  struct scatterlist* sgl;
  unsigned nents;
  unsigned orig_nents;
};
void sg_init_table(struct scatterlist* list, unsigned count);
int sg_alloc_table(struct sg_table* table, unsigned count, gfp_t flags);
int sg_alloc_table_from_pages(struct sg_table* table, struct page** pages, unsigned count,
                              unsigned offset, unsigned long size, gfp_t flags);
void sg_free_table(struct sg_table* table);
void sg_set_page(struct scatterlist* entry, struct page* page, unsigned length, unsigned offset);
static inline struct scatterlist* sg_next(struct scatterlist* it) {
  return it->is_last ? NULL : it + 1;
}
#define sg_page(it) ((it)->page)
#define sg_is_last(it) ((it)->is_last)
#define sg_mark_end(it) ((void)((it)->is_last = true))
#define sg_dma_address(it) ((it)->dma_address)
#define sg_dma_len(it) ((it)->dma_length)
#define for_each_sg(list, it, count, index) \
  for (index = 0, it = (list); index < (count); ++index, it = sg_next(it))
#define for_each_sgtable_sg(table, it, index) \
  for_each_sg((table)->sgl, it, (table)->orig_nents, index)
#define for_each_sgtable_dma_sg(table, it, index) \
  for_each_sg((table)->sgl, it, (table)->nents, index)
