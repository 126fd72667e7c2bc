#include "replay/survey/packet_timing.h"

namespace fabscope {

PacketTiming::PacketTiming(std::shared_ptr<const Survey> survey) : survey_(std::move(survey)) {
  if (survey_) cursor_.emplace(survey_->samples);
}

Fields PacketTiming::fields_of(const Event& event) {
  const auto& [delta, latency] = timing_fields;
  if (!cursor_ || event.kind() != Kind::message) return {};
  const Sample* sample = cursor_->find(event.seq);
  if (sample == nullptr) return {};
  Fields fields;
  if (sample->wire_size != 0) {
    const Time since = sample->time - cursor_->packet_before(*sample).value_or(sample->time);
    fields.push_back({delta.name, delta.format, static_cast<std::uint64_t>(since.count())});
  }
  if (sample->type == Sample::Type::answer && sample->amount != Sample::no_latency)
    fields.push_back({latency.name, latency.format, static_cast<std::uint64_t>(sample->amount)});
  return fields;
}

const Event& PacketTiming::timed(const Event& event) {
  const Fields fields = fields_of(event);
  if (fields.empty()) return event;
  timed_ = event;
  shape_.assign(event.shape.begin(), event.shape.end());
  for (const Field& field : fields) {
    timed_.values[shape_.size()] = field.number;
    shape_.push_back({field.name, field.format});
  }
  timed_.shape = shape_;
  return timed_;
}

}  // namespace fabscope
