#include "internal.h"

void* kvmalloc(size_t size, gfp_t flags) {
  if (flags & __GFP_DIRECT_RECLAIM) fabscope_might_sleep("allocating with GFP_KERNEL");
  if (size == 0) return ZERO_SIZE_PTR;
  fabscope_switch();
  return (void*)fabscope_ask(FABSCOPE_ALLOCATE, size, flags & __GFP_ZERO, NULL,
                             flags & __GFP_NOFAIL);
}

void* kmalloc(size_t size, gfp_t flags) {
  return size > KMALLOC_MAX_SIZE ? NULL : kvmalloc(size, flags);
}

void kfree(const void* block) {
  if (block <= ZERO_SIZE_PTR) return;
  fabscope_switch();
  fabscope_ask(FABSCOPE_FREE, block);
}

void* kmemdup(const void* from, size_t size, gfp_t flags) {
  void* block = kmalloc(size, flags);
  return block ? memcpy(block, from, size) : NULL;
}

void* krealloc(const void* block, size_t size, gfp_t flags) {
  void* larger = kmalloc(size, flags);
  if (!larger) return NULL;
  if (block > ZERO_SIZE_PTR) memcpy(larger, block, min(size, ksize(block)));
  kfree(block);
  return larger;
}

struct kmem_cache* kmem_cache_create(const char* name, unsigned size, unsigned align, ulong flags,
                                     void (*construct)(void*)) {
  return kmemdup(&(struct kmem_cache){size, construct}, sizeof(struct kmem_cache), GFP_KERNEL);
}

void* kmem_cache_alloc(struct kmem_cache* cache, gfp_t flags) {
  void* object = kmalloc(cache->size, flags);
  if (object && cache->construct) cache->construct(object);
  return object;
}

long get_user_pages_fast(unsigned long start, long count, unsigned flags, struct page** pages) {
  for (long index = 0; index < count; ++index) {
    const unsigned long address = (start & PAGE_MASK) + index * PAGE_SIZE;
    u8 byte;
    if (copy_from_user(&byte, (void*)address, 1) != 0) return index ?: -EFAULT;
    pages[index] = kmemdup(&(struct page){PFN_DOWN(address), 1}, sizeof(struct page), GFP_KERNEL);
    if (!pages[index]) return index ?: -ENOMEM;
  }
  return count;
}

struct page* alloc_pages(gfp_t flags, unsigned order) {
  void* contents = kmalloc(PAGE_SIZE << order, flags);
  if (!contents) return NULL;
  struct page* page = fabscope_own(struct page, "page");
  *page = (struct page){PFN_DOWN(virt_to_phys(contents)), 1, contents};
  return page;
}

void* page_address(struct page* page) {
  fabscope_made_up_if(!page->contents, "kmap and page_address give a blank page for a user's");
  if (!page->contents) page->contents = fabscope_own(struct { u8 bytes[PAGE_SIZE]; }, "contents");
  return page->contents;
}

bool pfn_valid(unsigned long frame) {
  // Users' pages lie below all BARs.
  const phys_addr_t address = PFN_PHYS(frame);
  return address < SZ_2G || (address >= FABSCOPE_IMAGE_START && address < FABSCOPE_HEAP_END);
}

void put_page(struct page* page) {
  if (--page->references != 0) return;
  kfree(page->contents);
  kfree(page);
}

void release_pages(struct page** pages, long count) {
  for (long index = 0; index < count; ++index) put_page(pages[index]);
}

void sg_init_table(struct scatterlist* list, unsigned count) {
  memset(list, 0, count * sizeof(*list));
  sg_mark_end(&list[count - 1]);
}

int sg_alloc_table(struct sg_table* table, unsigned count, gfp_t flags) {
  *table = (struct sg_table){NULL};
  if (count == 0) return -EINVAL;
  struct scatterlist* list = kvmalloc_array(count, sizeof(*list), flags);
  if (!list) return -ENOMEM;
  sg_init_table(list, count);
  *table = (struct sg_table){list, count, count};
  return 0;
}

int sg_alloc_table_from_pages(struct sg_table* table, struct page** pages, unsigned count,
                              unsigned offset, unsigned long size, gfp_t flags) {
  const int error = sg_alloc_table(table, count, flags);
  for (unsigned index = 0; error == 0 && index < count; ++index, offset = 0) {
    sg_set_page(&table->sgl[index], pages[index], min(size, PAGE_SIZE - offset), offset);
    size -= table->sgl[index].length;
  }
  return error;
}

void sg_free_table(struct sg_table* table) {
  kfree(table->sgl);
  table->sgl = NULL;
}

void sg_set_page(struct scatterlist* entry, struct page* page, unsigned length, unsigned offset) {
  entry->page = page;
  entry->length = length;
  entry->offset = offset;
}
