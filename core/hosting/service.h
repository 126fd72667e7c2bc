#pragma once

// How a transport takes the calls of users' programs.

#include <boost/unordered/unordered_flat_map.hpp>
#include <cassert>
#include <cerrno>

#include "core/hosting/holds.h"
#include "core/hosting/program_memory.h"
#include "core/sim/machine.h"

namespace fabscope {

/// A real process, as the machine knows it.
struct HostedProgram {
  ProgramId id = no_program;
  Subject subject;
  Node* node = nullptr;
  ProgramMemory* memory = nullptr;
  Holds* holds = nullptr;
  bool exiting = false;
};

/// What the host has to know of a call. A service that gives out descriptors has one call that
/// polls them and one that closes them.
enum class CallTrait : std::uint8_t {
  none,
  polls_descriptor,   ///< A DescriptorPoll. It only asks, and its caller does the waiting.
  closes_descriptor,  ///< A DescriptorCall, which is made when the last copy has been closed.
  needs_server,       ///< It is held back until all commands have started.
  transfers  ///< It shows that the program uses this device, and has not only looked at it.
};

/// A call as its handler gets it.
template <class Call>
struct ServiceRequest : Call {
  HostedProgram& program;
  const ProgramCall& call;
  ProgramReply& reply;

  [[nodiscard]] auto tail() const { return call.values.list<typename Call::Tail, Call>(); }
  /// Gives the reply's values, or one more entry of them.
  template <class Same = Call>
  void answer(const Same::Reply& values) const {
    reply.values.append(values);
  }

  /// The call's event, with all its values that are not `Untraced`.
  [[nodiscard]] Event event(Action action = Action::called) const {
    static const std::vector<FieldSpec> shape = [] {
      std::vector<FieldSpec> traced(shape_of<Call>.begin(), shape_of<Call>.end());
      std::erase_if(traced, [](const FieldSpec& it) { return it.name.empty(); });
      return traced;
    }();
    Event made{.action = action, .name = Call::name, .shape = shape};
    for (std::size_t from = 0, to = 0; const std::uint64_t number : pack<Call>(*this))
      if (!shape_of<Call>[from++].name.empty()) made.values[to++] = number;
    return made;
  }
};

/// A transport's interface on one node. It offers the calls that its constructor enters with `on`.
/// Calls come from captures too, so it trusts no value.
class Service : public Immovable {
 public:
  [[nodiscard]] bool offers(std::string_view call) const { return table_.contains(call); }
  [[nodiscard]] CallTrait trait_of(std::string_view call) const { return table_.at(call).trait; }
  [[nodiscard]] std::string_view call_that(CallTrait trait) const {
    const auto found =
        std::ranges::find(table_, trait, [](const auto& it) { return it.second.trait; });
    assert(found != table_.end());
    return found->first;
  }

  /// Runs on the caller's thread. Gives the result, and fills in the rest of the reply.
  Task<std::int64_t> perform(HostedProgram& program, const ProgramCall& call, ProgramReply& reply) {
    return table_.at(call.name).perform(program, call, reply);
  }
  /// Says if the call would only find that there is nothing to do. It changes nothing, and is no
  /// event, since it is not recorded.
  [[nodiscard]] std::optional<EmptyPoll> empty_poll(const ProgramCall& call) const {
    const auto& peek = table_.at(call.name).peek;
    return peek ? peek(call) : std::nullopt;
  }

  [[nodiscard]] Leeway leeway(const ProgramCall& call) const {
    const auto& tell = table_.at(call.name).leeway;
    return tell ? tell(call) : Leeway();
  }
  /// For `Perturbation::link_down`.
  virtual void set_link(bool /*is_up*/) {}

  /// Takes back what a program that has ended still holds.
  virtual Task<> release(HostedProgram& program) = 0;
  /// Whether a timeout is running that only another program's call can end in time.
  [[nodiscard]] virtual bool awaits_program() const { return false; }
  /// If it can tell: a number that changes whenever one of its descriptors may have become ready.
  [[nodiscard]] virtual std::optional<std::uint64_t> readiness_count() const {
    return std::nullopt;
  }

 protected:
  /// `handler(const ServiceRequest<Call>&)` is a method or a function. It gives the call's result,
  /// as a Task if it blocks.
  template <class Call>
  void on(auto handler, CallTrait trait = CallTrait::none) {
    Entry& entry = table_[Call::name];
    assert(!entry.perform);
    entry.trait = trait;
    entry.perform = [run = bound(handler)](HostedProgram& program, const ProgramCall& call,
                                           ProgramReply& reply) -> Task<std::int64_t> {
      const ServiceRequest<Call> request{call.values.as<Call>(), program, call, reply};
      const std::int64_t result = co_await as_task(run(request));
      reply.fruitless |= result == -EAGAIN;
      co_return result;
    };
  }

  /// After `on`: `peek(const Call&)` gives that call's `empty_poll`.
  template <class Call>
  void on_empty_poll(auto peek) {
    table_.at(Call::name).peek = [run = bound(peek)](const ProgramCall& call) {
      return run(call.values.as<Call>());
    };
  }

  /// After `on`: `tell(const ProgramCall&)` gives that call's `leeway`. The handler carries out
  /// those perturbations, except `link_down`, `death` and `no_memory`.
  template <class Call>
  void on_leeway(auto tell) {
    table_.at(Call::name).leeway = bound(std::move(tell));
  }
  template <class Call>
  void set_leeway(Leeway leeway) {
    on_leeway<Call>([leeway = std::move(leeway)](const ProgramCall&) { return leeway; });
  }

  // For a service that wraps its handlers.
  template <class Self, class Method>
  auto bound(Method Self::* method) {
    return std::bind_front(method, static_cast<Self*>(this));
  }
  static auto bound(auto function) { return function; }
  static Task<std::int64_t> as_task(std::int64_t result) { co_return result; }
  static Task<std::int64_t> as_task(Task<std::int64_t> task) { return task; }

 private:
  struct Entry {
    CallTrait trait = CallTrait::none;
    std::function<Task<std::int64_t>(HostedProgram&, const ProgramCall&, ProgramReply&)> perform;
    std::function<std::optional<EmptyPoll>(const ProgramCall&)> peek;
    std::function<Leeway(const ProgramCall&)> leeway;
  };

  boost::unordered_flat_map<std::string_view, Entry> table_;
};

/// A declared device that programs can use.
class ServiceProvider {
 public:
  virtual ~ServiceProvider() = default;
  /// Null if it has nothing for that node.
  virtual std::unique_ptr<Service> serve(Node& node) = 0;
};

}  // namespace fabscope
