#include "core/transports/usnic/wire/descriptors.h"

namespace fabscope::usnic {
namespace {

constexpr auto cq_headers = std::to_array<Header>({cq::fields, cq::receive_fields});

std::string_view decode_cq_entry(ByteView bytes, Fields& fields) {
  decode_header(cq::fields, bytes, 0, fields);
  if (bytes.size() != descriptor_size) return "a CQ entry has 16 bytes";
  const std::uint64_t type = cq::type.get(bytes);
  if (type == cq::receive_type) decode_header(cq::receive_fields, bytes, 0, fields);
  return type == cq::receive_type || type == cq::send_type ? "" : "the type is neither 0 nor 7";
}

std::string_view decode_doorbell(ByteView bytes, Fields& fields) {
  decode_header(doorbell::fields, bytes, 0, fields);
  return bytes.size() == 4 || bytes.size() == 8 ? "" : "a doorbell has 4 or 8 bytes";
}

Layout with_target(Layout layout) {
  layout.fuzzed = true;
  return layout;
}

}  // namespace

std::vector<Layout> descriptor_layouts() {
  return {with_target(fixed_layout<wq::fields, descriptor_size>(
              wq::layout, "A VIC's send descriptor", "wq.length wq.eop wq.cq_entry")),
          with_target(fixed_layout<rq::fields, descriptor_size>(
              rq::layout, "A VIC's receive descriptor", "rq.length rq.type")),
          with_target({cq::layout, "A VIC's completion entry", decode_cq_entry, cq_headers,
                       "cq.type cq.index cq.color cq.eop cq.bytes_written"}),
          {doorbell::layout, "A write to a VIC's posted_index register", decode_doorbell,
           single_header<doorbell::fields>, "doorbell.lines"}};
}

}  // namespace fabscope::usnic
