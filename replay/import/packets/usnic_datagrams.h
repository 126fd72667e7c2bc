#pragma once

#include "core/transports/roce/capture/packet_tracer.h"

namespace fabscope {

/// Turns UDP datagrams into usNIC's events. Only their ports tell them from other traffic.
class UsnicDatagrams {
 public:
  UsnicDatagrams(Tracer& tracer, std::span<const std::uint16_t> ports)
      : tracer_(tracer), ports_(ports) {}

  [[nodiscard]] bool takes(const roce::Packet& packet) const;
  void add(const roce::CapturedPacket& captured, const roce::Packet& packet, Subject sender);

 private:
  Tracer& tracer_;
  std::span<const std::uint16_t> ports_;
  std::map<std::pair<ObjectId, std::uint64_t>, Subject> sockets_;
  Bytes frame_;
};

}  // namespace fabscope
