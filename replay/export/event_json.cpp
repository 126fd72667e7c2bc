#include "replay/export/event_json.h"

#include "replay/export/field_text.h"
#include "replay/import/json/shape_text.h"

namespace fabscope {

void add_json_line(TextBuffer& out, const Event& event, const State& state,
                   const FieldReader& fields) {
  const auto add_text = [&](std::string_view lead, std::string_view text) {
    out.add(lead);
    add_json_string(out, text);
  };
  out.add(R"({"seq":)", raw(event.seq), R"(,"time_ns":)", event.time.count(), R"(,"kind":")",
          name_of(event.kind()), R"(","action":")", name_of(event.action));
  add_text(R"(","transport":)", event.transport);
  add_text(R"(,"object":)", state.path(event.object));
  out.add(R"(,"object_id":)", raw(event.object));
  add_text(R"(,"name":)", event.name);
  add_text(R"(,"thread":)", state.name(event.thread));
  add_text(R"(,"actor":)", state.name(event.actor));
  if (event.cause == Seq::none)
    out.add(R"(,"cause":null)");
  else
    out.add(R"(,"cause":)", raw(event.cause));
  out.add(R"(,"fields":{)");
  fields.add_json_members(out);
  out.add(R"(},"thread_id":)", raw(event.thread), R"(,"actor_id":)", raw(event.actor));
  add_text(R"(,"shape":)", shape_text(event));
  if (!event.layout.empty() || !event.bytes.empty()) {
    add_text(R"(,"layout":)", event.layout);
    out.add(R"(,"bytes":")");
    out.add_hex(event.bytes);
    out.add('"');
  }
  out.add("}\n");
}

}  // namespace fabscope
