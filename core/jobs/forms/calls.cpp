// A failed call, in any program's words. Programs differ in how they say that it failed, and agree
// on its name or on what it was for. So the ways to say it are here once, and a row has the rest.

#include <fmt/format.h>

#include "core/jobs/forms/forms.h"

namespace fabscope::jobs {
namespace {

constexpr std::string_view any_error;

struct CallKind {
  Symptom symptom;
  std::string_view functions;
  /// Finds them in a line with no word for failure, as `perror` writes it.
  std::string_view keywords;
  /// What follows "failed to", if it can mean nothing but RDMA.
  std::string_view deeds;
  std::string_view sample;
  std::string_view gives;
  /// The row is only for these.
  std::string_view errors = any_error;
};

constexpr std::string_view no_path = "Connection timed out|Network is unreachable|No route to host";

constexpr std::string_view connecting =
    R"((modify|modif\w+ing|connect(ing)?|transition|move|change|bring|set) (\w+ ){0,2}(qp|queue )"
    R"(pair)( state)?|creat(e|ing) (an? |the )?(ah|address handle))";

// The first that fits has the line.
constexpr auto call_kinds = std::to_array<CallKind>({
    {Symptom::register_failed, R"(ibv_(exp_|cmd_)?(re)?reg_\w+|rdma_reg_\w+|fi_mr_(reg\w*|enable))",
     "ibv_reg_|rdma_reg_|fi_mr_",
     R"((register(ing)?|reg) (\w+ ){0,2}(mrs?|memory regions?|rdma (memory|buffers?))|allocate mr)",
     "fi_mr_reg(): util.c:9, ret=-12 (Cannot allocate memory)", "error=Cannot allocate memory"},
    {Symptom::create_failed,
     R"((ibv|rdma|mlx5dv|efadv)_(exp_|cmd_)?(create|resize)_(qp|cq|srq|comp_channel)\w*)",
     "ibv_create_|ibv_resize_|rdma_create_",
     R"((creat(e|ing)|resize|allocate) (\w+ ){0,2}(qp|cq|srq|dct|comp(letion)? channel|)"
     R"(completion queue|queue pair|shared receive queue)s?)",
     "Unable to create send CQ of size 512 on ib_0: Too many open files",
     "error=Too many open files"},
    // The kernel looks the peer's MAC address up in these calls.
    {Symptom::unreachable, R"(ibv_(exp_)?modify_qp|ibv_create_ah)", "ibv_modify_qp|ibv_create_ah",
     connecting, "error modifying QP to RTR: No route to host", "error=No route to host", no_path},
    {Symptom::connect_failed, R"(ibv_(exp_)?modify_qp|ibv_create_ah)",
     "ibv_modify_qp|ibv_create_ah", connecting, "ibv_modify_qp(RTR) failed, rc 22", "code=22"},
    {Symptom::bad_gid, R"(ibv_query_gid\w*)", "ibv_query_gid",
     R"((query|read|get|find) (\w+ ){0,2}(sgid|gid (index|table|entry)))",
     "can't read sgid of index 3", ""},
    {Symptom::no_device,
     "ibv_(open_device|get_device_list)|rdma_(get_devices|create_event_channel)",
     "ibv_open_device|ibv_get_device_list|rdma_get_devices|rdma_create_event",
     R"((open|get|find|list|detect) (\w+ ){0,2}(ib|rdma|infiniband(/roce)?|roce|verbs) devices?|)"
     R"(open (\w+ )?device:? '?(mlx[45]|e?i?rdma|rxe|siw|bnxt_re|roce|efa|hfi1)\w*|)"
     "create (an? )?rdma ?cm event channel",
     "rdma_create_event_channel: No such device", "error=No such device"},
    {Symptom::listen_failed,
     "rdma_(cm_)?(bind_addr|listen|create_id|create_ep|getaddrinfo)|rdma_cm_create_event_channel",
     "rdma_bind_addr|rdma_listen|rdma_create_|rdma_getaddrinfo",
     "(create|bind|listen on) (an? |the )?rdma[ _]?(cm[ _])?(id|addr(ess)?)",
     "rdma_bind_addr: Cannot assign requested address", "error=Cannot assign requested address"},
    {Symptom::listen_failed, "rdma_(cm_)?resolve_addr", "rdma_resolve_", "",
     "rdma_resolve_addr: No such device", "error=No such device", "No such device"},
    {Symptom::unreachable, "rdma_(cm_)?resolve_(addr|route)", "rdma_resolve_",
     "resolve (the )?rdma (cm )?(route|addr(ess)?)", "rdma_resolve_addr() failed", ""},
    {Symptom::connection_failed, "rdma_(cm_)?(connect|accept|establish|get_request|get_cm_events?)",
     "rdma_connect|rdma_accept",
     "(create|accept|establish) (an? |the )?rdma (cm )?connection|connect through rdma cm",
     "Error 110 on rdma_accept", ""},
    {Symptom::no_provider,
     "fi_(getinfo|fabric|domain2?|endpoint2?|passive_ep|scalable_ep|enable|ep_bind|(av|cq|eq|cntr)_"
     "open)",
     "fi_getinfo|fi_fabric|fi_domain|fi_endpoint|fi_enable|fi_av_open|fi_cq_open", "",
     "fi_domain(): util.c:9, ret=-22 (Invalid argument)", "error=Invalid argument"},
    {Symptom::connection_failed, "fi_(connect|accept|listen|av_insert|eq_s?read(err)?)",
     "fi_connect|fi_eq_", "", "fi_connect failed: Connection refused", "error=Connection refused"},
    {Symptom::provider_refused, "fi_t?(send|recv|inject|read|write|atomic)(v|msg|data)?", "", "",
     "fi_writemsg failed: Invalid argument", "error=Invalid argument",
     "Invalid argument|Function not implemented|Operation not supported|Bad file descriptor"},
    {Symptom::provider_error,
     "fi_cq_s?read(err|from)?|fi_t?(send|recv|inject|read|write)(v|msg|data)?", "fi_cq_", "",
     "fi_cq_read failed: Input/output error", "error=Input/output error"},
    {Symptom::gpu_pin_failed, R"(gdr_(pin_buffer|map)\w*|gdrcopy (pin_buffer|map))", "", "",
     "gdr_pin_buffer failed. length :65536 ret:22", "code=22"},
    {Symptom::call_failed, R"((ibv|mlx5dv|efadv)_\w+|rdma_(post_\w+|set_option|migrate_id))",
     "ibv_",
     R"(allocat(e|ing) (\w+ ){0,2}(pd|protection domain)|create (an? )?protection domain|)"
     R"(post (\w+ ){0,2}(wrs?|work requests?)|post (an? )?(send|recv|receive):? (qp|srq)|)"
     R"(post an? (send|recv) for the qpair|query (the )?(rdma|ib) (device|port)|)"
     R"(poll (\w+ ){0,2}cq|obtaining device attributes)",
     "ibv_post_send() returned 12 (Cannot allocate memory)", "error=Cannot allocate memory"},
});

std::string pattern_of(const CallKind& kind) {
  // The usual form of an error ends in one for unknown texts, which would match any word here.
  const std::string_view usual = usual_pattern(Key::error);
  const std::string_view errors =
      kind.errors.empty() ? usual.substr(0, usual.rfind('|')) : kind.errors;
  constexpr std::string_view cannot =
      R"(\b(fail(ed)? (to|on|in)|unable to|could ?n[o']t|can ?not|can't|error( -?\d+)?( (on|in|)"
      "from|calling|while))?):? ";
  const std::string call = fmt::format(R"(\b(spdk_)?({})\b(\([^\n]*?\))?)", kind.functions);
  // "ibv_x() for y failed", "ibv_x returned -1", "fi_x(): a.c:9, ret=-22", and "error in ibv_x".
  std::string said = fmt::format(
      R"({0}([:,]?([ ]+(for|on|of)[ ]\S+|[ ]call|[ ]has)?( failed|[ ]+(?i:fail(s|ed|ure)?|error))\b|)"
      R"([ ]returned:?[ ](-[1-9]\d*|NULL)|:[ ](\S+,[ ]ret=)?-{{code:[1-9]\d*}})|(?i:{1})(call )?{0})",
      call, cannot);
  // A further noun would make it something else, as in "QP solver".
  if (!kind.deeds.empty())
    said += fmt::format(
        R"(|(?i:{}({})([ ]*$|[ ]?[^\w\s-]|[ ](\d\w*|for|on|of|with|errno|to|at|in|from|due|list|)"
        R"(index|tx)\b)))",
        cannot, kind.deeds);
  const std::string error = fmt::format("{{error:{}}}", errors);
  const std::string reason =
      kind.errors.empty()
          ? fmt::format(R"(([^\n]*?{}|[^\n]*?\b(errno|ret|rc|err)[ :=(]+-?{{code:\d+}})?)", error)
          : R"([^\n]*?)" + error;
  return fmt::format(R"({}(:|[ ]returned[ ]\d+:?)[ ]+\(?{}|({}){})", call, error, said, reason);
}

}  // namespace

Forms call_forms() {
  static std::deque<std::string> texts;
  static const std::vector<LogForm> forms = [] {
    std::vector<LogForm> rows;
    for (const CallKind& kind : call_kinds) {
      const std::string_view keywords = texts.emplace_back(
          fmt::format("fail|Fail|FAIL|rror|Unable|unable|Could|could|Cannot|cannot|Can't|can't{}{}",
                      kind.keywords.empty() ? "" : "|", kind.keywords));
      rows.push_back({kind.symptom, "a program", keywords, texts.emplace_back(pattern_of(kind)),
                      kind.sample, kind.gives, LogForm::Use::fallback});
    }
    return rows;
  }();
  return forms;
}

Forms last_forms() {
  using enum Symptom;
  static constexpr auto forms = std::to_array<LogForm>({
      {call_failed, "UCX", "failed",
       R"(UCX ERROR (\S+: )?\w+\([^)]*\)[^\n:]* failed[^\n:]*: {error})",
       "[n1:41 :0] ib_device.c:9 UCX ERROR ib_cm_listen() failed: No such device",
       "host=n1, error=No such device", LogForm::Use::fallback},
      {provider_error, "libfabric", "cq_readerr", R"(\bcq_readerr(:| \d+) [^\n]+)",
       "[error] util.c:9: cq_readerr 5 (Input/output error)", "", LogForm::Use::fallback},
      {crashed, "a program", "Assertion",
       R"(\b(btl|mtl|pml|osc|rxm|rxr|verbs|efa|ofi|rdma|nvme_rdma)(_\w+)?\.[ch]:\d+: \w+: Assertion `[^\n]*' failed)",
       "app: rxm_cq.c:9: f: Assertion `size > 0' failed.", "", LogForm::Use::fallback},
      {aborted, "UCX", "Fatal:", R"(\w+\.(c|inl|h):\d+ Fatal: [^\n]+)",
       "[n1:41:0:41] ud_iface.c:9 Fatal: transport error", "host=n1", LogForm::Use::fallback},
      {aborted, "NVSHMEM", "non-zero|nvshmem",
       R"(\w+\.(cpp|cu|h):(\w+:)?\d+: non-zero status: -?\d+[^\n]*|aborting due to error in nvshmem\w+)",
       "init.cu:9: non-zero status: 7 nvshmem setup connections failed", "",
       LogForm::Use::fallback},
  });
  return forms;
}

}  // namespace fabscope::jobs
