#include "fuzz/targets/decoder_target.h"

#include <algorithm>

#include "core/base/text.h"
#include "fuzz/parsers/parser_targets.h"
#include "replay/run/record.h"

namespace fabscope {
namespace {

/// A layout, and how its numbers are put back into bytes.
class CheckedLayout {
 public:
  explicit CheckedLayout(const Layout& layout)
      : layout_(&layout), headline_(split(layout.headline, ' ')) {
    for (const Header& header : layout.headers)
      for (const BitField& spec : header) specs_.push_back(&spec);
  }

  [[nodiscard]] std::optional<Failure> check(ByteView input) {
    fields_.clear();
    layout_->decode(input, fields_);
    for (const Field& field : fields_) {
      if (field.offset > input.size() || field.size > input.size() - field.offset)
        return failure("field-range", field.name, "lies outside the message");
      const BitField* spec = find_spec(field);
      if (spec == nullptr) return failure("field-unknown", field.name, "is not declared");
      if (!encodes_back(*spec, field, input))
        return failure("round-trip", field.name, "does not encode to the bytes that it came from");
    }
    return layout_->reencode == nullptr ? std::nullopt : check_models_codec(input);
  }

  /// Each named value, as the word that holds it.
  void add_tokens(std::set<Bytes>& tokens) const {
    constexpr std::uint64_t max_named_value = 0xfff;
    if (layout_->tokens != nullptr)
      for (Bytes& token : layout_->tokens()) tokens.insert(std::move(token));
    for (const BitField* spec : specs_)
      for (std::uint64_t value = 0;
           spec->label != nullptr && value <= std::min(spec->mask(), max_named_value); ++value)
        if (!spec->label(value).empty()) tokens.insert(word_with(*spec, value));
    // And the limits of the others: all ones for a number, and the end of a text.
    for (const BitField* spec : specs_)
      if (spec->format == Format::text)
        tokens.insert(Bytes{0});
      else if (spec->size != 0 && spec->size <= sizeof(std::uint64_t))
        tokens.insert(word_with(*spec, spec->mask()));
  }

 private:
  static Bytes word_with(BitField spec, std::uint64_t value) {
    Bytes word(spec.size);
    spec.offset = 0;
    spec.set(word, value);
    return word;
  }

  static bool encodes_back(const BitField& spec, const Field& field, ByteView input) {
    // Texts, and numbers that are worked out, are not stored as such.
    const std::size_t top_byte = std::min<std::size_t>(spec.bits.high / 8, spec.size - 1);
    if (spec.format == Format::text || spec.size == 0 ||
        field.size != top_byte - spec.bits.low / 8 + 1)
      return true;
    // This one points at what it measures.
    if (field.size == 1 && field.name == "payload.len") return true;
    const unsigned low = spec.bits.low % 8;
    const ByteView bytes = input.subspan(field.offset, field.size);
    const std::uint64_t word =
        spec.order == std::endian::big ? read_big_endian(bytes) : read_little_endian(bytes);
    return ((word & ~(spec.mask() << low)) | field.number << low) == word;
  }

  [[nodiscard]] const BitField* find_spec(const Field& field) const {
    const auto same_text = [&](const BitField* spec) {
      return spec->name.data() == field.name.data();
    };
    auto found = std::ranges::find_if(specs_, same_text);
    if (found == specs_.end()) found = std::ranges::find(specs_, field.name, &BitField::name);
    return found == specs_.end() ? nullptr : *found;
  }

  /// What the models parse and send on must be sound, say the same, and change no further.
  [[nodiscard]] std::optional<Failure> check_models_codec(ByteView input) {
    const std::optional<Bytes> encoded = layout_->reencode(input);
    if (!encoded || std::ranges::equal(*encoded, input)) return std::nullopt;
    if (layout_->reencode(*encoded) != encoded)
      return failure("round-trip", "the message", "changes each time that it is encoded");
    fields_again_.clear();
    if (const std::string_view problem = layout_->decode(*encoded, fields_again_); !problem.empty())
      return failure("round-trip", "the encoded message", fmt::format("is unsound: {}", problem));
    for (const std::string_view name : headline_) {
      const auto before = std::ranges::find(fields_, name, &Field::name);
      const auto after = std::ranges::find(fields_again_, name, &Field::name);
      if (before != fields_.end() &&
          (after == fields_again_.end() || after->number != before->number))
        return failure("round-trip", name, "changes when the message is encoded");
    }
    return std::nullopt;
  }

  [[nodiscard]] Failure failure(std::string_view cause, std::string_view subject,
                                std::string_view what) const {
    return {std::string(cause), fmt::format("{} of {} in {}", cause, subject, layout_->name),
            fmt::format("{}: {} {}", layout_->name, subject, what)};
  }

  const Layout* layout_;
  std::vector<std::string_view> headline_;
  std::vector<const BitField*> specs_;
  // Kept from run to run, since under ASan allocating costs more than decoding.
  Fields fields_;
  Fields fields_again_;
};

class DecoderTarget final : public Target {
 public:
  DecoderTarget(const Registry& registry, std::string name, std::string_view kind)
      : Target(std::move(name)), registry_(registry), kind_(kind) {
    for (const Layout& layout : registry.layouts())
      if (is_flavour(layout)) flavours_.emplace_back(layout);
  }

  [[nodiscard]] Result run(ByteView input, TraceObserver& /*observer*/) const override {
    if (flavours_.size() == 1 || input.empty()) return {flavours_[0].check(input)};
    return {flavours_[input[0] % flavours_.size()].check(input.subspan(1))};
  }

  /// For each flavour, one message of each size that the built-in scenarios show.
  [[nodiscard]] std::vector<Bytes> starting_inputs() const override {
    std::set<std::size_t> sizes;
    std::vector<Bytes> messages;
    EventVisitor collect([&](const Event& event, const State&) {
      const Layout* layout = event.layout.starts_with(kind_)
                                 ? find_layout(registry_.layouts(), event.layout)
                                 : nullptr;
      if (layout != nullptr && is_flavour(*layout) && sizes.insert(event.bytes.size()).second)
        messages.emplace_back(event.bytes.begin(), event.bytes.end());
    });
    run_builtin_scenarios(registry_, [&]() -> TraceObserver& { return collect; });
    if (messages.empty()) messages.emplace_back(64);
    if (flavours_.size() == 1) return messages;
    std::vector<Bytes> inputs;
    for (std::size_t flavour = 0; flavour < flavours_.size(); ++flavour)
      for (const Bytes& message : messages)
        std::ranges::copy(message, std::back_inserter(
                                       inputs.emplace_back(1, static_cast<std::uint8_t>(flavour))));
    return inputs;
  }

  [[nodiscard]] std::vector<Bytes> dictionary() const override {
    std::set<Bytes> tokens;
    for (const CheckedLayout& flavour : flavours_) flavour.add_tokens(tokens);
    return {tokens.begin(), tokens.end()};
  }

  /// Room for each declared field, and for the headers before it.
  [[nodiscard]] std::size_t max_input_size() const override {
    std::size_t end = 0;
    for (const Header& header : find_layout(registry_.layouts(), kind_)->headers)
      for (const BitField& spec : header) end = std::max(end, spec.offset + spec.size);
    return end + 512;
  }

 private:
  /// Layouts that have no target of their own go with the one whose name theirs starts with.
  [[nodiscard]] bool is_flavour(const Layout& layout) const {
    return layout.name == kind_ || (layout.name.starts_with(kind_) && !layout.fuzzed);
  }

  const Registry& registry_;
  std::string_view kind_;
  mutable std::vector<CheckedLayout> flavours_;
};

class CheckTarget final : public Target {
 public:
  explicit CheckTarget(const FuzzTarget& target)
      : Target(std::string(target.name)), check_(target.check) {}

  [[nodiscard]] Result run(ByteView input, TraceObserver& /*observer*/) const override {
    const std::optional<std::string> problem = check_(input);
    if (!problem) return {};
    Failure failure = Failure::from_text(*problem);
    failure.signature += " in " + name();
    return {std::move(failure)};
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
