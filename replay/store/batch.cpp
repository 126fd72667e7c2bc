#include "replay/store/batch.h"

#include <algorithm>

#include "replay/store/capnp_io.h"

namespace fabscope {

void BatchRow::complete(Event& event, Seq seq, std::uint64_t& time) const {
  event.seq = seq;
  event.time = Time(time += time_step);
  event.cause = cause_back == 0 ? Seq::none : Seq{raw(seq) - cause_back};
  event.object = ObjectId{std::to_underlying(event.object) + object};
  event.thread = ObjectId{thread};
  event.actor = ObjectId{actor};
}

bool BatchBuilder::Type::fits(const Event& event) const {
  return action == event.action && name == event.name && transport == event.transport &&
         layout == event.layout &&
         std::ranges::equal(fields, event.shape, [](const Field& own, const FieldSpec& spec) {
           return own.name == spec.name && own.format == spec.format && own.words == spec.words;
         });
}

std::uint32_t BatchBuilder::type_of(const Event& event) {
  // Traffic repeats itself, so what followed the latest type is likely to follow it again.
  if (rows_.empty()) return look_up_type(event);
  const std::uint32_t latest = rows_.back().type;
  const auto [first, second] = types_[latest].followers;
  if (types_[first].fits(event)) return first;
  const std::uint32_t found = types_[second].fits(event) ? second : look_up_type(event);
  types_[latest].followers = {found, first};
  return found;
}

std::uint32_t BatchBuilder::look_up_type(const Event& event) {
  const std::size_t hash = std::hash<std::string_view>()(event.name) + raw(event.action);
  for (auto [entry, end] = types_by_hash_.equal_range(hash); entry != end; ++entry)
    if (types_[entry->second].fits(event)) return entry->second;
  Type& type = types_.emplace_back(Type{event.action, std::string(event.transport),
                                        std::string(event.name), std::string(event.layout)});
  for (const FieldSpec& spec : event.shape)
    type.fields.push_back({std::string(spec.name), spec.format, std::string(spec.words)});
  return types_by_hash_.emplace(hash, list_size(types_) - 1)->second;
}

std::uint32_t BatchBuilder::add(const Event& event) {
  if (rows_.empty()) first_seq_ = event.seq;
  const std::uint32_t index = type_of(event);
  Type& type = types_[index];
  rows_.push_back(
      {.time_step = static_cast<std::uint64_t>(event.time.count()) -
                    static_cast<std::uint64_t>(std::exchange(last_time_, event.time).count()),
       .cause_back = event.cause == Seq::none ? 0 : raw(event.seq) - raw(event.cause),
       .type = index,
       .object = std::to_underlying(event.object) -
                 std::to_underlying(std::exchange(type.last_object, event.object)),
       .thread = std::to_underlying(event.thread),
       .actor = std::to_underlying(event.actor),
       .byte_count = list_size(event.bytes)});
  for (std::size_t field = 0; field < event.shape.size(); ++field)
    values_.push_back(event.values[field] -
                      std::exchange(type.last_values[field], event.values[field]));
  payload_.insert(payload_.end(), event.bytes.begin(), event.bytes.end());
  return index;
}

void BatchBuilder::add(const Choice& choice) {
  choice_texts_ += choice.what;
  choices_.push_back({choice.type, list_size(choice.what), choice.ordinal, choice.detail});
}

void BatchBuilder::clear() {
  last_time_ = {};
  types_.clear();
  types_by_hash_.clear();
  rows_.clear();
  values_.clear();
  payload_.clear();
  choice_texts_.clear();
  choices_.clear();
}

void BatchBuilder::visit(const std::function<void(const Event&, std::uint32_t)>& visitor) const {
  std::deque<std::vector<FieldSpec>> shapes;
  std::vector<Event> latest;
  for (const Type& type : types_) {
    std::vector<FieldSpec>& shape = shapes.emplace_back();
    for (const auto& [name, format, words] : type.fields) shape.push_back({name, format, words});
    latest.push_back({.action = type.action,
                      .name = type.name,
                      .shape = shape,
                      .layout = type.layout,
                      .transport = type.transport});
  }
  std::uint64_t seq = raw(first_seq_);
  std::uint64_t time = 0;
  const std::uint64_t* value = values_.data();
  const std::uint8_t* bytes = payload_.data();
  for (const BatchRow& row : rows_) {
    Event& event = latest[row.type];
    row.complete(event, Seq{seq++}, time);
    for (std::size_t field = 0; field < event.shape.size(); ++field)
      event.values[field] += *value++;
    event.bytes = {std::exchange(bytes, bytes + row.byte_count), row.byte_count};
    visitor(event, row.type);
  }
}

Bytes BatchBuilder::encode() const {
  // In one segment, which saves zeroing ever larger ones.
  constexpr std::size_t words_a_type = 32;
  capnp::MallocMessageBuilder message(static_cast<unsigned>(
      rows_.size() * sizeof(BatchRow) / 8 + values_.size() + 3 * choices_.size() +
      words_a_type * (types_.size() + 1) + choice_texts_.size() / 8));
  auto batch = message.initRoot<schema::Batch>();
  batch.setFirstSeq(raw(first_seq_));
  auto types = batch.initTypes(list_size(types_));
  for (unsigned index = 0; const Type& type : types_) {
    auto stored = types[index++];
    stored.setAction(text_reader(std::string(name_of(type.action))));
    stored.setTransport(text_reader(type.transport));
    stored.setName(text_reader(type.name));
    stored.setLayout(text_reader(type.layout));
    auto fields = stored.initFields(list_size(type.fields));
    for (unsigned place = 0; place < fields.size(); ++place) {
      fields[place].setName(text_reader(type.fields[place].name));
      fields[place].setFormat(std::to_underlying(type.fields[place].format));
      fields[place].setWords(text_reader(type.fields[place].words));
    }
  }

  const auto fill = [this](auto column, auto member) {
    for (unsigned index = 0; const BatchRow& row : rows_) column.set(index++, row.*member);
  };
  const unsigned count = list_size(rows_);
  fill(batch.initType(count), &BatchRow::type);
  fill(batch.initTimeStep(count), &BatchRow::time_step);
  fill(batch.initCauseBack(count), &BatchRow::cause_back);
  fill(batch.initObject(count), &BatchRow::object);
  fill(batch.initThread(count), &BatchRow::thread);
  fill(batch.initActor(count), &BatchRow::actor);
  fill(batch.initByteCount(count), &BatchRow::byte_count);
  batch.setValues({values_.data(), values_.size()});

  std::unordered_map<std::string_view, std::uint32_t> text_numbers;
  std::vector<std::string_view> distinct_texts;
  std::string_view rest = choice_texts_;
  auto choices = batch.initChoices(list_size(choices_));
  for (unsigned index = 0; const ChoiceRow& row : choices_) {
    const auto [text, is_new] =
        text_numbers.try_emplace(rest.substr(0, row.text_size), list_size(distinct_texts));
    rest.remove_prefix(row.text_size);
    if (is_new) distinct_texts.push_back(text->first);
    auto stored = choices[index++];
    stored.setType(std::to_underlying(row.type));
    stored.setText(text->second);
    stored.setOrdinal(row.ordinal);
    stored.setDetail(row.detail);
  }
  auto texts = batch.initChoiceTexts(list_size(distinct_texts));
  for (unsigned index = 0; const std::string_view text : distinct_texts)
    set_text(texts, index++, text);
  return serialize(message);
}

class BatchDecoder {
 public:
  BatchDecoder(Batch& batch, schema::Batch::Reader stored) : batch_(batch), stored_(stored) {}

  void decode() {
    require(stored_.getTypes().size() <= max_events);
    for (const auto type : stored_.getTypes()) latest_.push_back(decode_type(type));
    decode_events();
    decode_choices();
  }

 private:
  /// Far more than a writer puts in one batch.
  static constexpr unsigned max_events = 1U << 16U;

  static void require(bool holds) {
    if (!holds) throw DamagedData("its contents contradict each other");
  }

  std::string_view keep(capnp::Text::Reader text) {
    return batch_.texts_.emplace_back(text.begin(), text.size());
  }

  Event decode_type(schema::EventType::Reader type) {
    const auto* action = std::ranges::find(action_table, keep(type.getAction()), &ActionInfo::name);
    if (action == action_table.end())
      throw DamagedData("it has a kind of event that this version does not know");
    std::vector<FieldSpec>& shape = batch_.shapes_.emplace_back();
    for (const auto field : type.getFields()) {
      require(shape.size() < max_event_values && field.getFormat() < raw(Format::text));
      shape.push_back(
          {keep(field.getName()), static_cast<Format>(field.getFormat()), keep(field.getWords())});
    }
    return {.action = static_cast<Action>(action - action_table.begin()),
            .name = keep(type.getName()),
            .shape = shape,
            .layout = keep(type.getLayout()),
            .transport = keep(type.getTransport())};
  }

  void decode_events() {
    const auto types = stored_.getType();
    const auto time_steps = stored_.getTimeStep();
    const auto causes = stored_.getCauseBack();
    const auto objects = stored_.getObject();
    const auto threads = stored_.getThread();
    const auto actors = stored_.getActor();
    const auto byte_counts = stored_.getByteCount();
    const auto values = stored_.getValues();
    for (const unsigned size : {time_steps.size(), causes.size(), objects.size(), threads.size(),
                                actors.size(), byte_counts.size()})
      require(size == types.size() && size <= max_events);

    ByteView payload = batch_.payload_;
    std::uint64_t time = 0;
    unsigned next_value = 0;
    batch_.events_.reserve(types.size());
    for (unsigned index = 0; index < types.size(); ++index) {
      require(types[index] < latest_.size() && byte_counts[index] <= payload.size());
      Event& event = latest_[types[index]];
      const BatchRow row{time_steps[index], causes[index],  types[index],
                         objects[index],    threads[index], actors[index]};
      row.complete(event, Seq{stored_.getFirstSeq() + index}, time);
      require(row.cause_back < raw(event.seq) && event.shape.size() <= values.size() - next_value);
      require(event.time > -max_time && event.time < max_time);
      for (std::size_t field = 0; field < event.shape.size(); ++field)
        event.values[field] += values[next_value++];
      event.bytes = payload.first(byte_counts[index]);
      payload = payload.subspan(byte_counts[index]);
      batch_.events_.push_back(event);
    }
  }

  void decode_choices() {
    std::vector<std::string_view> texts;
    for (const auto text : stored_.getChoiceTexts()) texts.push_back(keep(text));
    std::size_t total_size = 0;
    for (const auto choice : stored_.getChoices()) {
      require(choice.getText() < texts.size() && choice.getType() <= raw(Choice::Type::injection));
      total_size += sizeof(Choice) + texts[choice.getText()].size();
      require(total_size <= max_blob_size);
      batch_.choices_.push_back({static_cast<Choice::Type>(choice.getType()),
                                 std::string(texts[choice.getText()]), choice.getOrdinal(),
                                 choice.getDetail()});
    }
  }

  Batch& batch_;
  schema::Batch::Reader stored_;
  std::vector<Event> latest_;  ///< Of each type.
};

Batch::Batch(ByteView message, Bytes payload) : payload_(std::move(payload)) {
  read_message<schema::Batch>(message,
                              [this](auto stored) { BatchDecoder(*this, stored).decode(); });
}

}  // namespace fabscope
