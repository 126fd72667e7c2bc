#include "replay/io/utf16.h"

#include "tests/support/shell.h"

namespace fabscope::test {
namespace {

using Utf16 = Shell;

TEST_F(Utf16, AgreesWithIconv) {
  const std::string text = "a\u007f\u0080\u07ff\u0800\ud7ff\ue000\uffff\U00010000\U0010ffff z";
  write("text", text);
  for (const auto& [name, order] :
       {std::pair("LE", std::endian::little), std::pair("BE", std::endian::big)}) {
    const std::string units = sh(std::string("iconv -f UTF-8 text -t UTF-16") + name).out;
    // Cut anywhere, as a long log is.
    for (std::size_t cut = 0; cut <= units.size(); ++cut) {
      const Utf16Piece first = from_utf16(as_bytes(units).first(cut), order);
      const Utf16Piece rest = from_utf16(as_bytes(units).subspan(first.used), order);
      EXPECT_EQ(first.text + rest.text, text) << cut;
      EXPECT_TRUE(first.is_valid && rest.is_valid) << cut;
    }
  }
  const Utf16Piece broken = from_utf16(from_hex("d800 0041 dc00 0042"), std::endian::big);
  EXPECT_EQ(broken.text, "AB");
  EXPECT_FALSE(broken.is_valid);
}

}  // namespace
}  // namespace fabscope::test
