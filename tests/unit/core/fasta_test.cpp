#include "libcore/io/fasta.hpp"

#include <hwy/targets.h>

#include "tests/unit/core/helpers.hpp"

namespace warpseq::test {
namespace {

struct Entry {
  std::string name, description, residues;
  uint64_t index, line;
  bool operator==(const Entry&) const = default;
};

/// Letters stand for their upper case, and '*' for itself.
ResidueCoder letter_coder() {
  std::array<uint8_t, 256> codes{};
  codes.fill(ResidueCoder::kNoCode);
  for (uint8_t letter = 'A'; letter < 'Z'; ++letter) codes[letter] = codes[letter | 0x20] = letter;
  codes['*'] = '*';
  return ResidueCoder(codes);
}

std::vector<Entry> read_entries(const std::string& path, FastaRules rules, size_t block_bytes) {
  std::vector<Entry> entries;
  FastaReader reader(path, rules);
  for (FastaBlock block; reader.next(block_bytes, block);) {
    std::vector<uint8_t> codes(block.text.size());
    for (size_t index = 0; index < block.size(); ++index) {
      const FastaRecord record = block[index];
      REQUIRE(!record.has_lone_returns);
      if (index > 0 || !block.continued) {
        entries.push_back({std::string(record.name), std::string(record.description), "", block.first_index + index,
                           block.line_of(record.name.data())});
      }
      const auto [count, stray] = letter_coder().encode(record.lines, codes.data());
      REQUIRE(stray == nullptr);
      entries.back().residues.append(codes.begin(), codes.begin() + static_cast<ptrdiff_t>(count));
    }
  }
  return entries;
}

std::string untidy_fasta(std::mt19937& random, const std::string& line_end, std::vector<Entry>& entries) {
  std::string text = std::string(kByteOrderMark) + line_end;
  uint64_t line = 2;
  const auto end_line = [&] {
    for (int blank_lines = random() % 9 == 0 ? 1 : 0; blank_lines >= 0; --blank_lines, ++line) text += line_end;
  };
  for (uint64_t index = 0; index < 150; ++index) {
    if (index > 0) end_line();
    Entry& entry = entries.emplace_back(Entry{"s" + std::to_string(index), index % 3 ? "" : "a >b", "", index, line});
    text += (index % 5 ? ">" : "> ") + entry.name + (index % 3 ? "" : "\t" + entry.description);
    const size_t length = index % 70 == 9 ? 200'000 : random() % 200, width = index == 9 ? length : 1 + random() % 130;
    for (size_t place = 0; place < length; ++place) {
      if (place % width == 0) end_line();
      entry.residues += random() % 50 == 0 ? '*' : static_cast<char>('A' + random() % 25);
      text += static_cast<char>(entry.residues.back() | (random() % 2 == 0 ? 0x20 : 0));
      if (random() % 300 == 0) text += ' ';
    }
  }
  return text;
}

void on_each_instruction_set(const std::function<void()>& check) {
  for (const int64_t target : hwy::SupportedAndGeneratedTargets()) {
    hwy::SetSupportedTargetsForTest(target);
    check();
  }
  hwy::SetSupportedTargetsForTest(0);
}

TEST_CASE("FASTA gives the same records and line numbers however it is saved, and in blocks and pieces of any size") {
  const TempFolder folder;
  std::mt19937 random(1);
  for (const std::string line_end : {"\n", "\r\n"}) {
    std::vector<Entry> expected;
    const std::string text = untidy_fasta(random, line_end, expected);
    const std::string plain = folder.write("a.fa", text),
                      packed = folder.write("a.fa.gz", as_gzip(text + line_end, {1}));
    on_each_instruction_set([&] { CHECK(read_entries(plain, {}, 100'000) == expected); });
    CHECK(read_entries(packed, {}, 1) == expected);
    CHECK(read_entries(plain, {.piece_bytes = 1}, 1000) == expected);
    CHECK(read_entries(packed, {.piece_bytes = 70'000, .starts_within_lines = true}, 5000) == expected);
  }
}

TEST_CASE("the rules decide on comments before the first record, and on a record that starts within a line") {
  const TempFolder folder;
  const std::string path = folder.write("a.fa", "# see >x\n>a b>c\nMK>d\nV");
  CHECK(FastaReader(path).first_line() == "# see >x");
  CHECK(read_entries(path, {.starts_within_lines = true, .leading_comments = true}, 99) ==
        std::vector<Entry>{{"a", "b>c", "MK", 0, 2}, {"d", "", "V", 1, 3}});
  CHECK(FastaReader(path, {.leading_comments = true}).fill(99) == 1);
  CHECK(FastaReader(folder.write("blank.fa", " \n\n")).fill(99) == 0);
}

TEST_CASE("coding stops at the first byte that has no code, whatever it is and wherever it lies") {
  const ResidueCoder coder = letter_coder();
  on_each_instruction_set([&] {
    for (size_t byte = 0; byte < 256; ++byte) {
      std::string text(256 + ResidueCoder::kSlack, 'a');
      std::vector<uint8_t> codes(text.size());
      text[byte] = static_cast<char>(byte);
      const bool blank = is_fasta_blank(text[byte]), stops = !blank && coder.code_of[byte] == ResidueCoder::kNoCode;
      const auto [count, stray] = coder.encode({text.data(), 256}, codes.data());
      CHECK(count == (stops ? byte : blank ? 255 : 256));
      CHECK((stray == (stops ? &text[byte] : nullptr)));
    }
  });
}

}  // namespace
}  // namespace warpseq::test
