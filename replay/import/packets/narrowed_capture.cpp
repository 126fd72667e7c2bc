#include "replay/import/packets/narrowed_capture.h"

#include "core/base/text.h"
#include "core/sim/machine.h"
#include "core/transports/roce/capture/packet_tracer.h"
#include "replay/store/capture_reader.h"

namespace fabscope {

NarrowedCapture::NarrowedCapture(Checker& checker, const PacketOptions& options,
                                 const std::filesystem::path& capture, Layouts layouts)
    : checker_(checker), options_(options), choice_(options.filter, layouts) {
  CaptureReader reader(capture);
  start_ = Time(std::min<std::uint64_t>(parse_number(reader.metadata().start_time_ns).value_or(0),
                                        max_time.count()));
  is_import_ = !reader.metadata().config;
  if (options.filter.empty() && !(options.lossless && is_import_)) return;
  // This must be known before the first event is judged.
  reader.for_each_event([&](const Event& event) {
    if (event.action == Action::changed && event.name == packets_dropped_state)
      dropped_packets_ = true;
    if (!options.filter.empty()) choice_.see(event, is_in_period(event));
  });
  choice_.settle();
}

bool NarrowedCapture::wants(const Event& event) {
  const auto packet = ConnectionChoice::packet_in(event);
  has_imported_packet_ = has_imported_packet_ || (packet && is_import_);
  // As when they are given beside the packets' own file, logs are read whole.
  if (is_import_ && !packet && event.transport != roce::transport_name &&
      choice_.has_seen_packets())
    return true;
  if (!is_in_period(event)) return false;
  if (!options_.filter.empty() &&
      !(packet ? choice_.has(*packet) : choice_.matches(event, checker_.state())))
    return false;
  (packet ? matched_packet_ : matched_other_) = true;
  return true;
}

void NarrowedCapture::accept(const Event& event) {
  const bool wanted = !options_.narrows() || wants(event);
  wanted_.push_back(wanted);
  in_period_.push_back(is_in_period(event));
  const bool of_packets = is_import_ && event.transport == roce::transport_name;
  const bool too_late = options_.to && start_ + event.time > *options_.to;
  if (of_packets && !wanted && event.action == Action::observed) return;
  // Time must not seem to pass in silence where packets were left out.
  Event judged = event;
  if (of_packets && too_late) judged.time = *options_.to - start_;
  checker_.accept(judged);
  const bool lossless = options_.lossless && !dropped_packets_;
  if (!of_packets || event.action != Action::created || event.name != network_actor ||
      (!lossless && options_.link_gbps == 0))
    return;
  Event setup = roce::PacketTracer::Setup{lossless, options_.link_gbps}.event();
  setup.seq = event.seq;
  setup.time = judged.time;
  setup.transport = event.transport;
  setup.object = event.as<Creation>().parent;
  checker_.accept(setup);
}

bool NarrowedCapture::covers(const Finding& finding) const {
  const std::uint64_t index = raw(finding.seq) - 1;
  if (index >= wanted_.size() || wanted_[index]) return true;
  return in_period_[index] &&
         std::ranges::any_of(finding.objects, [&](ObjectId it) { return choice_.has(it); });
}

std::vector<std::string> NarrowedCapture::unexamined(std::string_view name) const {
  std::vector<std::string> sentences;
  if (options_.narrows() && !matched_packet_ && (has_imported_packet_ || !matched_other_))
    sentences.push_back(fmt::format("{}: nothing in it matches --filter, --from and --to", name));
  if (options_.lossless && dropped_packets_)
    sentences.push_back(
        fmt::format("{}: its packet file said that it dropped packets, so --lossless is ignored, "
                    "and what is absent is not judged",
                    name));
  return sentences;
}

}  // namespace fabscope
