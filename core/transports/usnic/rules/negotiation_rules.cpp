#include "core/transports/usnic/rules/facts.h"
#include "core/transports/usnic/rules/rules.h"
#include "core/transports/usnic/wire/info.h"

namespace fabscope::usnic {
namespace {

constexpr Rule hint_refused{"usnic.hint-refused", Severity::warning, "fi_getinfo refuses a hint",
                            "libfabric only says -FI_ENODATA. The message names the first hint "
                            "that the provider cannot meet, its value and the limit."};
constexpr Rule attribute_trap{
    "usnic.attribute-trap", Severity::warning,
    "fi_getinfo succeeds with attributes that do not work",
    "The provider gives them, as upstream does, and the trouble comes later. Hint a mode, an "
    "ep_attr, and for each direction both a size and an iov_limit from 2 to 8."};
constexpr Rule wrong_attributes{
    "usnic.attributes", Severity::error,
    "fi_getinfo gives attributes that do not follow from the hints",
    "A prefix mode that the caller offers is kept after API 1.0, sizes and limits are as hinted "
    "and fit a ring, and max_msg_size follows from the MTU and the API version."};

struct Asked {
  ObjectId caller = ObjectId::none;
  Version api{};
  std::uint64_t mtu = 0;
  std::optional<Info> hints;

  [[nodiscard]] bool offers_prefix() const { return hints && (hints->mode & fi::msg_prefix) != 0; }
};

std::string queue_mistake(const Asked& asked, const QueueAttributes& given,
                          const std::optional<QueueAttributes>& hinted) {
  const QueueAttributes hint = hinted.value_or(QueueAttributes());
  const std::uint64_t descriptors = given.iov_limit + (asked.offers_prefix() ? 0 : 1);
  if (hint.size != 0 && given.size != hint.size)
    return fmt::format("size is {} for a hint of {}", given.size, hint.size);
  if (hint.iov_limit != 0 && descriptors != hint.iov_limit)
    return fmt::format("iov_limit is {} for a hint of {}", given.iov_limit, hint.iov_limit);
  if (descriptors != 0 && given.size > max_credits / descriptors)
    return fmt::format("size {} with iov_limit {} needs too many credits", given.size,
                       given.iov_limit);
  return {};
}

std::string attribute_mistake(const Asked& asked, const Info& given) {
  if (!given.ep_attr || !given.tx_attr || !given.rx_attr) return "a part is missing";
  const Info hints = asked.hints.value_or(Info{.mode = supported_mode});
  const std::uint64_t mode =
      hints.mode & (asked.api > version(1, 0) ? supported_mode : fi::local_mr);
  if (given.mode != mode) return fmt::format("the mode is {:#x}, not {:#x}", given.mode, mode);
  const std::uint64_t prefix = asked.offers_prefix() && hints.ep_attr ? prefix_size : 0;
  const std::uint64_t longest = asked.api >= version(1, 3) ? asked.mtu - frame::ip_overhead + prefix
                                                           : asked.mtu - header_size;
  if (given.ep_attr->msg_prefix_size != prefix || given.ep_attr->max_msg_size != longest)
    return fmt::format("msg_prefix_size and max_msg_size are {} and {}, not {} and {}",
                       given.ep_attr->msg_prefix_size, given.ep_attr->max_msg_size, prefix,
                       longest);
  if (given.tx_attr->inject_size != inject_size)
    return fmt::format("inject_size is {}", given.tx_attr->inject_size);
  if (const std::string mistake = queue_mistake(asked, *given.tx_attr, hints.tx_attr);
      !mistake.empty())
    return "tx_attr." + mistake;
  const std::string mistake = queue_mistake(asked, *given.rx_attr, hints.rx_attr);
  return mistake.empty() ? "" : "rx_attr." + mistake;
}

std::string find_trap(const Asked& asked, const Info& given) {
  const bool prefix_mode = (given.mode & fi::msg_prefix) != 0;
  if (asked.hints && asked.hints->mode == 0 && asked.hints->rx_attr && !asked.hints->tx_attr)
    return "the hints have an rx_attr but no tx_attr and no mode, for which upstream follows a "
           "null pointer";
  if (prefix_mode && given.ep_attr && given.ep_attr->msg_prefix_size == 0)
    return "the mode has FI_MSG_PREFIX, but msg_prefix_size is 0 until fi_endpoint makes it 64";
  if (!prefix_mode && asked.offers_prefix())
    return "API 1.0 gives plain mode with the limits of prefix mode, which fi_endpoint may refuse";
  for (const auto& [name, attr] :
       {std::pair{"tx_attr", &given.tx_attr}, {"rx_attr", &given.rx_attr}}) {
    const std::uint64_t limit = attr->value_or(QueueAttributes()).iov_limit;
    if (limit == 0) return fmt::format("{}.iov_limit is 0, which fi_endpoint takes for 4", name);
    if (limit > max_sge)
      return fmt::format("{}.iov_limit is {}, but a request can have at most 8 descriptors", name,
                         limit);
  }
  return {};
}

class NegotiationRules final : public Judge {
 public:
  explicit NegotiationRules(const Court& court) : Judge(court) {
    on(own(Action::called).named(names::getinfo), &NegotiationRules::note_call);
    on(own(Action::dropped), &NegotiationRules::report_refusal);
    on(own(Action::delivered).named(names::info), &NegotiationRules::check_answer);
  }

 private:
  void note_call(const Event& event) {
    const auto call = event.as<GetinfoCall>();
    asked_ = {event.actor, call.version, call.mtu, decode_info(event.bytes)};
  }

  void report_refusal(const Event& event) const {
    if (!asked_ || event.layout != refusal::layout) return;
    const auto [value, limit] = refusal::lines(event.bytes);
    report(hint_refused, event, asked_->caller, "fi_getinfo refuses {} = {} (the limit: {})",
           event.name, value, limit);
  }

  void check_answer(const Event& event) const {
    const std::optional<Info> given = decode_info(event.bytes);
    if (!asked_ || !given) return;
    if (std::string mistake = attribute_mistake(*asked_, *given); !mistake.empty())
      report(wrong_attributes, event, std::move(mistake));
    if (std::string trap = find_trap(*asked_, *given); !trap.empty())
      report(attribute_trap, event, asked_->caller, std::move(trap));
  }

  std::optional<Asked> asked_;  ///< Nothing comes between a call and its answer.
};

}  // namespace

RuleSet negotiation_rules() {
  return {{&hint_refused, &attribute_trap, &wrong_attributes},
          make_judge<NegotiationRules>,
          transport_name};
}

}  // namespace fabscope::usnic
