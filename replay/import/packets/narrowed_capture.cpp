#include "replay/import/packets/narrowed_capture.h"

#include "core/sim/machine.h"
#include "core/trace/text.h"
#include "core/transports/roce/packet_tracer.h"

namespace fabscope {

NarrowedCapture::NarrowedCapture(Checker& checker, const PacketOptions& options,
                                 const Metadata& metadata, Layouts layouts)
    : checker_(checker),
      options_(options),
      start_(std::min<std::uint64_t>(parse_number(metadata.start_time_ns).value_or(0),
                                     max_time.count())),
      is_import_(!metadata.recipe),
      layouts_(roce::address_filter_layouts()) {
  layouts_.insert(layouts_.end(), layouts.begin(), layouts.end());
}

void NarrowedCapture::accept(const Event& event) {
  const bool wanted = options_.covers(start_ + event.time) &&
                      options_.filter.matches(event, checker_.state(), layouts_);
  left_out_.push_back(!wanted);
  const bool of_packets = is_import_ && event.transport == roce::transport_name;
  const bool too_late = options_.to && start_ + event.time > *options_.to;
  if (of_packets && !wanted && event.action == Action::observed) return;
  // Time must not seem to pass in silence where packets were left out.
  Event judged = event;
  if (of_packets && too_late) judged.time = *options_.to - start_;
  checker_.accept(judged);
  if (!of_packets || event.action != Action::created || event.name != network_actor ||
      (!options_.lossless && options_.link_gbps == 0))
    return;
  Event setup = roce::PacketTracer::Setup{options_.lossless, options_.link_gbps}.event();
  setup.seq = event.seq;
  setup.time = judged.time;
  setup.transport = event.transport;
  setup.object = event.object_at(creation::parent);
  checker_.accept(setup);
}

bool NarrowedCapture::covers(const Finding& finding) const {
  const std::uint64_t index = raw(finding.seq) - 1;
  return index >= left_out_.size() || !left_out_[index];
}

}  // namespace fabscope
