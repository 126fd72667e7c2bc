#pragma once

#include "core/transports/roce/rules/observed_packet.h"

namespace fabscope::roce {

/// What each of several files that overlap in time has of one stream. They were taken at different
/// places, so a packet that only some of them have was lost between those.
class Viewpoints {
 public:
  /// Both take copies too.
  void on_request(const ObservedPacket& seen);
  void on_response(const ObservedPacket& seen);

  [[nodiscard]] bool has_requests(Seq file) const;
  /// The first PSN without an answer in some file that has answers and the latest request, which
  /// had that PSN and time. Nothing if no file has both.
  [[nodiscard]] std::optional<Psn> least_acknowledged(Psn latest, Time time) const;

 private:
  struct View {
    Seq file = Seq::none;
    std::optional<Psn> latest_request;
    Time request_time{};
    std::optional<Psn> acknowledged;  ///< All before it are.
  };

  View& view_of(Seq file);

  std::vector<View> views_;
};

}  // namespace fabscope::roce
