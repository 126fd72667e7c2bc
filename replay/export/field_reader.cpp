#include "replay/export/field_reader.h"

#include "core/trace/describe.h"
#include "replay/export/field_text.h"

namespace fabscope {

FieldReader::Name& FieldReader::name_for(std::string_view text) {
  Name*& recent = recent_names_[std::hash<const char*>()(text.data()) % recent_names_.size()];
  if (recent != nullptr && recent->text == text) return *recent;
  if (const auto found = by_text_.find(text); found != by_text_.end())
    return *(recent = found->second);
  Name& name = all_names_.emplace_back(Name{.text = std::string(text),
                                            .json_key = json_string(text) + ':',
                                            .is_wanted = !wanted_ || wanted_(text)});
  by_text_.emplace(name.text, &name);
  return name;
}

FABSCOPE_INLINE FieldReader::Value* FieldReader::add(Name& name, Format format,
                                                     std::uint64_t number) {
  Name* distinct = &name;
  if (name.latest_event == event_count_) [[unlikely]]
    distinct = &name_for(repeated_name(name.text, name.repeat_count++));
  if (distinct->latest_event == 0) [[unlikely]] {
    distinct->index = seen_names_.size();
    seen_names_.push_back(distinct);
  }
  distinct->latest_event = event_count_;
  distinct->repeat_count = 1;
  return keeps_values_ ? &values_.emplace_back(Value{distinct, format, number}) : nullptr;
}

void FieldReader::set_text(Value& value, std::string_view text) {
  value.text_start = texts_.size();
  value.text_size = text.size();
  texts_.add(text);
}

void FieldReader::add_other(Name& name, Format format, std::uint64_t number,
                            std::string_view label) {
  Value* value = add(name, format, number);
  if (value == nullptr || is_numeric(format)) return;
  if (format == Format::address || (format == Format::word && label.empty()))
    set_text(*value, value_text({{}, format, number}));
  else
    set_text(*value, label);
}

void FieldReader::take_field(const Field& field) {
  if (Name& name = name_for(field.name); name.is_wanted)
    add_other(name, field.format, field.number, field.text);
}

void FieldReader::take_header(Header header, ByteView bytes, std::size_t base) {
  const auto [entry, is_new] = headers_.try_emplace(std::pair(header.data(), header.size()));
  if (is_new)
    for (const BitField& spec : header)
      if (Name& name = name_for(spec.name); name.is_wanted) entry->second.push_back({&spec, &name});
  bytes = bytes.subspan(std::min(base, bytes.size()));
  for (auto& [spec, name, latest_address, latest_text] : entry->second) {
    if (spec->offset + spec->size > bytes.size()) continue;
    if (!keeps_values_ || is_numeric(spec->format)) {
      if (Value* value = add(*name, spec->format, 0)) value->number = spec->get(bytes);
    } else if (spec->format != Format::text) {
      const std::uint64_t number = spec->get(bytes);
      add_other(*name, spec->format, number, spec->label == nullptr ? "" : spec->label(number));
    } else {
      if (const ByteView address = spec->view(bytes); as_text(address) != as_text(latest_address)) {
        latest_address.assign(address.begin(), address.end());
        decoded_.clear();
        decode_header({spec, 1}, bytes, 0, decoded_);
        latest_text = std::move(decoded_[0].text);
      }
      add_other(*name, spec->format, 0, latest_text);
    }
  }
}

std::span<const FieldReader::Value> FieldReader::read(const Event& event, const State& state,
                                                      std::span<const Field> first) {
  ++event_count_;
  values_.clear();
  texts_.clear();
  for (const Field& field : first) take_field(field);
  for (std::size_t index = 0; index < event.shape.size(); ++index) {
    const FieldSpec& spec = event.shape[index];
    const std::uint64_t number = event.values[index];
    Name& name = name_for(spec.name);
    if (!name.is_wanted) continue;
    if (spec.format != Format::object)
      add_other(name, spec.format, number,
                spec.format == Format::word ? word_at(spec.words, number) : "");
    else if (number != 0)
      add_other(name, spec.format, number, keeps_values_ ? state.path(event.object_at(index)) : "");
  }
  if (event.layout.empty()) return values_;
  if (layout_ == nullptr || layout_->name != event.layout)
    layout_ = find_layout(layouts_, event.layout);
  if (layout_ != nullptr && layout_->scan != nullptr) {
    layout_->scan(event.bytes, *this);
  } else if (layout_ != nullptr) {
    decoded_.clear();
    layout_->decode(event.bytes, decoded_);
    for (const Field& field : decoded_) take_field(field);
  }
  return values_;
}

void FieldReader::note_names(const Event& event, const State& state) {
  keeps_values_ = false;
  read(event, state);
  keeps_values_ = true;
}

void FieldReader::add_json_members(TextBuffer& out) const {
  for (const Value& value : values_) {
    if (&value != values_.data()) out.add(',');
    out.add(value.name->json_key);
    if (is_numeric(value.format))
      add_number(out, value);
    else
      add_json_string(out, text_of(value));
  }
}

}  // namespace fabscope
