#include "app/gui/model/shown/address_map.h"

#include <algorithm>

#include "replay/survey/ladder/places.h"

namespace fabscope::gui {
namespace {

using BlocksByNode = std::map<ObjectId, std::map<ObjectId, MappedBlock>>;

bool lingers(const Document& document, const Object& object) {
  constexpr std::uint64_t afterglow = 40;
  return object.alive() || document.is_lit(object.id) ||
         object.destroyed + afterglow > document.cursor();
}

MappedBlock& entry_for(BlocksByNode& all, const State& state, ObjectId node, ObjectId block) {
  MappedBlock& entry = all[node][block];
  entry.id = block;
  if (state.find<BlockState>(block) != nullptr) entry.block = state.find(block);
  return entry;
}

}  // namespace

std::vector<AddressMap> address_maps(Document& document) {
  const State& state = document.state();
  BlocksByNode blocks;
  std::map<ObjectId, AddressMap> maps;
  for (const Object* object : document.objects()) {
    if (!lingers(document, *object)) continue;
    const ObjectId node = node_of(state, object->id);
    if (const auto* mapping = object->as<MappingState>()) {
      entry_for(blocks, state, node, mapping->block).mappings.push_back(object);
      maps[node].mappings.push_back(object);
    }
    const bool is_window = object->type == ObjectType::resource && object->name == "bar1";
    if (!is_window && !is_pin(*object, document.registry)) continue;
    const auto value = [&](std::string_view field) {
      return document.origin(*object, field).value_or(0);
    };
    AddressMap& map = maps[node];
    if (is_window)
      map.windows.push_back({object, value("address"), value("size"), value("reserved")});
    else
      entry_for(blocks, state, node, static_cast<ObjectId>(value("block")))
          .pins.push_back({object, value("address"), value("length")});
  }
  const auto by_bus_address = [](const Object* it) {
    return std::pair(it->as<MappingState>()->address, it->id);
  };
  std::vector<AddressMap> result;
  for (auto& [node, map] : maps) {
    map.node = node;
    std::ranges::sort(map.mappings, {}, by_bus_address);
    for (auto& [id, block] : blocks[node]) {
      std::ranges::sort(block.mappings, {}, by_bus_address);
      map.blocks.push_back(std::move(block));
    }
    std::ranges::sort(map.blocks, {},
                      [](const MappedBlock& it) { return std::pair(it.extent().address, it.id); });
    result.push_back(std::move(map));
  }
  return result;
}

}  // namespace fabscope::gui
