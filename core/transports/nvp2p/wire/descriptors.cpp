#include "core/transports/nvp2p/wire/descriptors.h"

#include <algorithm>

namespace fabscope::nvp2p {
namespace {

std::string_view decode_params(ByteView bytes, Fields& fields) {
  decode_header(params::fields, bytes, 0, fields);
  for (std::size_t index = 0; index <= params_address_index_max; ++index)
    decode_header(mailbox::fields, bytes, params::addresses_offset(index), fields);
  return bytes.size() == params::size ? "" : "the parameters have 104 bytes";
}

std::string_view decode_pages(ByteView bytes, Fields& fields) {
  for (std::size_t at = 0; at < bytes.size(); at += page::size)
    decode_header(page::fields, bytes, at, fields);
  return !bytes.empty() && bytes.size() % page::size == 0 ? "" : "each page has 32 bytes";
}

// 00 00 02 00  01 00 00 00  00 30 00 00 80 88 ff ff  02 00 00 00 ...
// version 2.0  64 KiB       pages                    entries
// The version says how many members follow `entries`.
std::string_view decode_page_table(ByteView bytes, Fields& fields) {
  if (bytes.size() < page_table::version.size) return "there is no version";
  const std::uint32_t version = page_table::version.get32(bytes);
  std::size_t size = 0;
  for (const Profile profile : {Profile::legacy, Profile::r515, Profile::current})
    if (page_table_version_compatible(version, profile)) size = page_table::size_in(profile);
  const std::size_t known = std::max(size, page_table::version.size);
  decode_header(page_table::fields, bytes.first(std::min(bytes.size(), known)), 0, fields);
  if (size == 0) return "the version is not a known one";
  return bytes.size() == size ? "" : "the length is not that of its version";
}

std::string_view decode_dma_mapping(ByteView bytes, Fields& fields) {
  decode_header(dma_mapping::fields, bytes, 0, fields);
  if (bytes.size() < dma_mapping::size) return "a mapping has 40 bytes";
  if (!dma_mapping_version_compatible(dma_mapping::version.get32(bytes)))
    return "the version is not a known one";
  const std::size_t rest = bytes.size() - dma_mapping::size;
  if (rest % pointer_size != 0 || rest / pointer_size > dma_mapping::entries.get(bytes))
    return "what follows the mapping is not its addresses";
  for (std::size_t at = dma_mapping::size; at < bytes.size(); at += pointer_size)
    decode_header(dma_mapping::address_fields, bytes, at, fields);
  return {};
}

constexpr std::array<Header, 2> params_headers{params::fields, mailbox::fields};
constexpr std::array<Header, 2> dma_mapping_headers{dma_mapping::fields,
                                                    dma_mapping::address_fields};

}  // namespace

std::vector<Layout> descriptor_layouts() {
  return {{params::layout, "The mailbox parameters of init_mapping", decode_params, params_headers,
           "params.version params.architecture", true},
          {page_table::layout, "A page table of any version", decode_page_table,
           single_header<page_table::fields>, "table.version table.page_size table.entries", true},
          {page::layout, "The pages of a page table, one after another", decode_pages,
           single_header<page::fields>, "", true},
          {dma_mapping::layout, "A DMA mapping, and perhaps its first addresses",
           decode_dma_mapping, dma_mapping_headers, "dma.page_size_type dma.entries", true}};
}

}  // namespace fabscope::nvp2p
