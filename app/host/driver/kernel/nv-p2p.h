#pragma once

// NVIDIA's interface for pinning GPU memory, in the generation that FABSCOPE_PROFILE names: 0 for
// the header of 2011 with the DMA calls of late legacy drivers, 1 for release 515, 2 for 595.

#include <fabscope/kernel.h>

#define NVIDIA_P2P_MAJOR_VERSION_MASK 0xffff0000
#define NVIDIA_P2P_MINOR_VERSION_MASK 0x0000ffff
#define NVIDIA_P2P_MAJOR_VERSION(v) (((v) & NVIDIA_P2P_MAJOR_VERSION_MASK) >> 16)
#define NVIDIA_P2P_MINOR_VERSION(v) ((v) & NVIDIA_P2P_MINOR_VERSION_MASK)
#define NVIDIA_P2P_MAJOR_VERSION_MATCHES(p, v) \
  (NVIDIA_P2P_MAJOR_VERSION((p)->version) == NVIDIA_P2P_MAJOR_VERSION(v))
#define NVIDIA_P2P_VERSION_COMPATIBLE(p, v)  \
  (NVIDIA_P2P_MAJOR_VERSION_MATCHES(p, v) && \
   NVIDIA_P2P_MINOR_VERSION((p)->version) >= NVIDIA_P2P_MINOR_VERSION(v))
#define NVIDIA_P2P_PAGE_TABLE_VERSION_COMPATIBLE(p) \
  NVIDIA_P2P_VERSION_COMPATIBLE(p, NVIDIA_P2P_PAGE_TABLE_VERSION)
#define NVIDIA_P2P_DMA_MAPPING_VERSION_COMPATIBLE(p) \
  NVIDIA_P2P_VERSION_COMPATIBLE(p, NVIDIA_P2P_DMA_MAPPING_VERSION)

#define NVIDIA_P2P_PARAMS_VERSION 0x00010001
#define NVIDIA_P2P_DMA_MAPPING_VERSION 0x00020003
#if FABSCOPE_PROFILE == 0
#define NVIDIA_P2P_PAGE_TABLE_VERSION 0x00010001
#elif FABSCOPE_PROFILE == 1
#define NVIDIA_P2P_PAGE_TABLE_VERSION 0x00010002
#define NVIDIA_P2P_CAP_PERSISTENT_PAGES
extern int nvidia_p2p_cap_persistent_pages;
#else
#define NVIDIA_P2P_PAGE_TABLE_VERSION 0x00020000
#define NVIDIA_P2P_CAP_GET_PAGES_PERSISTENT_API
#define NVIDIA_P2P_PAGE_TABLE_FLAGS_CPU_CACHEABLE 1
#define NVIDIA_P2P_FLAGS_DEFAULT 0
#define NVIDIA_P2P_FLAGS_FORCE_BAR1_MAPPING 1
#endif
#define NVIDIA_P2P_GPU_UUID_LEN 16

enum {
  NVIDIA_P2P_ARCHITECTURE_TESLA,
  NVIDIA_P2P_ARCHITECTURE_FERMI,
  NVIDIA_P2P_ARCHITECTURE_CURRENT = NVIDIA_P2P_ARCHITECTURE_FERMI
};
enum {
  NVIDIA_P2P_PARAMS_ADDRESS_INDEX_GPU,
  NVIDIA_P2P_PARAMS_ADDRESS_INDEX_THIRD_PARTY_DEVICE,
  NVIDIA_P2P_PARAMS_ADDRESS_INDEX_MAX = NVIDIA_P2P_PARAMS_ADDRESS_INDEX_THIRD_PARTY_DEVICE
};
enum nvidia_p2p_page_size_type {
  NVIDIA_P2P_PAGE_SIZE_4KB,
  NVIDIA_P2P_PAGE_SIZE_64KB,
  NVIDIA_P2P_PAGE_SIZE_128KB,
  NVIDIA_P2P_PAGE_SIZE_COUNT
};

typedef struct nvidia_p2p_params {
  u32 version;
  u32 architecture;
  union nvidia_p2p_mailbox_addresses {
    struct {
      u64 wmb_addr, wmb_data, rreq_addr, rcomp_addr, reserved[2];
    } fermi;
  } addresses[NVIDIA_P2P_PARAMS_ADDRESS_INDEX_MAX + 1];
} nvidia_p2p_params_t;

typedef struct nvidia_p2p_page {
  u64 physical_address;
  union nvidia_p2p_request_registers {
    struct {
      u32 wreqmb_h, rreqmb_h, rreqmb_0, reserved[3];
    } fermi;
  } registers;
} nvidia_p2p_page_t;

typedef struct nvidia_p2p_page_table {
  u32 version;
  u32 page_size;
  struct nvidia_p2p_page** pages;
  u32 entries;
#if FABSCOPE_PROFILE >= 1
  u8* gpu_uuid;
#endif
#if FABSCOPE_PROFILE >= 2
  u32 flags;
#endif
} nvidia_p2p_page_table_t;

typedef struct nvidia_p2p_dma_mapping {
  u32 version;
  enum nvidia_p2p_page_size_type page_size_type;
  u32 entries;
  u64* dma_addresses;
  void* private;
  struct pci_dev* pci_dev;
} nvidia_p2p_dma_mapping_t;

int nvidia_p2p_init_mapping(u64 token, struct nvidia_p2p_params* params, void (*on_destroy)(void*),
                            void* data);
int nvidia_p2p_destroy_mapping(u64 token);
int nvidia_p2p_get_pages(u64 token, u32 va_space, u64 address, u64 length,
                         struct nvidia_p2p_page_table** table, void (*on_free)(void*), void* data);
int nvidia_p2p_put_pages(u64 token, u32 va_space, u64 address, struct nvidia_p2p_page_table* table);
int nvidia_p2p_free_page_table(struct nvidia_p2p_page_table* table);
int nvidia_p2p_dma_map_pages(struct pci_dev* peer, struct nvidia_p2p_page_table* table,
                             struct nvidia_p2p_dma_mapping** mapping);
int nvidia_p2p_dma_unmap_pages(struct pci_dev* peer, struct nvidia_p2p_page_table* table,
                               struct nvidia_p2p_dma_mapping* mapping);
int nvidia_p2p_free_dma_mapping(struct nvidia_p2p_dma_mapping* mapping);
#if FABSCOPE_PROFILE >= 2
int nvidia_p2p_get_pages_persistent(u64 address, u64 length, struct nvidia_p2p_page_table** table,
                                    u32 flags);
int nvidia_p2p_put_pages_persistent(u64 address, struct nvidia_p2p_page_table* table, u32 flags);
#endif
