#include "app/gui/kit/font_data.h"

// C++23 has no #embed, but the assembler can include a file.
#define FABSCOPE_EMBED(name, path)                                                                \
  asm(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n" #name "_end:\n.balign 8\n" #name \
      "_size:\n.quad " #name "_end - " #name "\n.popsection")

FABSCOPE_EMBED(fabscope_plain_font, FABSCOPE_PLAIN_FONT);
FABSCOPE_EMBED(fabscope_bold_font, FABSCOPE_BOLD_FONT);
FABSCOPE_EMBED(fabscope_mono_font, FABSCOPE_MONOSPACE_FONT);
FABSCOPE_EMBED(fabscope_icon_font, FABSCOPE_ICON_FONT);

extern "C" {
extern const std::uint8_t fabscope_plain_font, fabscope_bold_font, fabscope_mono_font,
    fabscope_icon_font;
extern const std::uint64_t fabscope_plain_font_size, fabscope_bold_font_size,
    fabscope_mono_font_size, fabscope_icon_font_size;
}

namespace fabscope::gui {

FontData FontData::embedded() {
  return {{&fabscope_plain_font, fabscope_plain_font_size},
          {&fabscope_bold_font, fabscope_bold_font_size},
          {&fabscope_mono_font, fabscope_mono_font_size},
          {&fabscope_icon_font, fabscope_icon_font_size}};
}

}  // namespace fabscope::gui
