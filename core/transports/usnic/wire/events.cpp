#include "core/transports/usnic/wire/events.h"

namespace fabscope::usnic {
namespace {

std::string_view decode_iov(ByteView bytes, Fields& fields) {
  for (std::size_t at = 0; at < bytes.size(); at += iov::size)
    decode_header(iov::fields, bytes, at, fields);
  return bytes.size() % iov::size == 0 ? "" : "the last entry is cut short";
}

std::string_view decode_refusal(ByteView bytes, Fields& fields) {
  const auto [value, limit] = refusal::lines(bytes);
  fields.push_back({refusal::value.name, Format::text, 0, std::string(value), 0, value.size()});
  fields.push_back({refusal::limit.name, Format::text, 0, std::string(limit),
                    bytes.size() - limit.size(), limit.size()});
  return limit.empty() ? "the second line is missing" : "";
}

}  // namespace

std::pair<std::string_view, std::string_view> refusal::lines(ByteView bytes) {
  const std::string_view text = as_text(bytes);
  const std::size_t end = text.rfind('\n');
  return {text.substr(0, end), end == std::string_view::npos ? "" : text.substr(end + 1)};
}

std::vector<Layout> event_layouts() {
  return {{iov::layout, "The buffers of a usNIC call, as its event carries them", decode_iov,
           single_header<iov::fields>, ""},
          fixed_layout<settings::fields, settings::size>(
              settings::layout, "The settings of a usNIC endpoint, as state events carry them",
              "ep.port ep.prefix"),
          {refusal::layout, "A hint that fi_getinfo refuses", decode_refusal,
           single_header<refusal::fields>, "hint.value hint.limit"}};
}

}  // namespace fabscope::usnic
