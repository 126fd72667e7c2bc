#include "fuzz/decoder_target.h"

#include <fmt/core.h>

#include "replay/builtin_scenarios.h"
#include "replay/record.h"

namespace fabscope {
namespace {

class DecoderTarget final : public Target {
 public:
  DecoderTarget(const Registry& registry, std::string name, std::string_view layout)
      : Target(std::move(name)), registry_(registry), layout_(layout) {}

  [[nodiscard]] Result run(ByteView input, TraceObserver& /*observer*/) const override {
    Fields fields;
    for (const Layout& layout : registry_.layouts()) {
      if (!layout.name.starts_with(layout_)) continue;
      fields.clear();
      layout.decode(input, fields);
      for (const Field& field : fields)
        if (field.offset > input.size() || field.size > input.size() - field.offset)
          return {Failure::from_text(
              fmt::format("field-range: {} puts {} outside the message", layout.name, field.name))};
    }
    return {};
  }

  /// One message of each size that the built-in scenarios show.
  [[nodiscard]] std::vector<Bytes> starting_inputs() const override {
    std::set<std::size_t> sizes;
    std::vector<Bytes> inputs;
    EventVisitor collect([&](const Event& event, const State&) {
      if (event.layout.starts_with(layout_) && sizes.insert(event.bytes.size()).second)
        inputs.emplace_back(event.bytes.begin(), event.bytes.end());
    });
    for (const auto& [scenario, text] : builtin_scenarios()) {
      SeededChoices choices(1);
      Run(parse_scenario(text, scenario, registry_), registry_, choices, collect).run_to_end();
    }
    return inputs;
  }

 private:
  const Registry& registry_;
  std::string_view layout_;
};

class CheckTarget final : public Target {
 public:
  explicit CheckTarget(const FuzzTarget& target)
      : Target(std::string(target.name)), check_(target.check) {}

  [[nodiscard]] Result run(ByteView input, TraceObserver& /*observer*/) const override {
    const std::optional<std::string> problem = check_(input);
    return problem ? Result{Failure::from_text(*problem)} : Result{};
  }

 private:
  decltype(FuzzTarget::check) check_;
};

}  // namespace

std::unique_ptr<Target> make_decoder_target(const Registry& registry, std::string name,
                                            std::string_view layout) {
  return std::make_unique<DecoderTarget>(registry, std::move(name), layout);
}

std::unique_ptr<Target> make_check_target(const FuzzTarget& target) {
  return std::make_unique<CheckTarget>(target);
}

}  // namespace fabscope
