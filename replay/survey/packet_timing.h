#pragma once

#include "replay/survey/survey.h"

namespace fabscope {

/// Gives events their `timing_fields`. Without a survey it gives none.
class PacketTiming {
 public:
  explicit PacketTiming(std::shared_ptr<const Survey> survey = nullptr);

  [[nodiscard]] bool is_known() const { return survey_ != nullptr; }
  [[nodiscard]] Fields fields_of(const Event& event);
  /// With those after its own values, for a filter. It lasts until the next call.
  [[nodiscard]] const Event& timed(const Event& event);
  const Event& timed(const Event&&) = delete;

 private:
  std::shared_ptr<const Survey> survey_;
  std::optional<SampleCursor> cursor_;
  std::vector<FieldSpec> shape_;
  Event timed_;
};

}  // namespace fabscope
