// Six-frame translation of reads and contigs, on host threads.

#include <fmt/format.h>

#include <array>
#include <atomic>
#include <cmath>
#include <map>

#include "libcore/cli/fail.hpp"
#include "libcore/io/input_file.hpp"
#include "libcore/io/read_reader.hpp"
#include "libcore/io/text.hpp"
#include "stages/hmmscan/sequences.hpp"

namespace warpseq::hmmscan {
namespace {

constexpr std::string_view kBases = "TCAG";
constexpr std::string_view kStandardCode = "FFLLSSSSYY**CC*WLLLLPPPPHHQQRRRRIIIMTTTTNNKKSSRRVVVVAAAADDEEGGGG";
constexpr auto kStop = static_cast<char>(hmm::kSymbols.find('*'));
constexpr auto kUnknown = static_cast<uint8_t>(hmm::kSymbols.find('X'));

/// How NCBI's tables differ from the standard one. Those whose stops depend on context are left out.
const std::map<int, std::string_view> kReassignments = {
    {1, ""},
    {2, "AGA* AGG* ATAM TGAW"},
    {3, "ATAM CTTT CTCT CTAT CTGT TGAW"},
    {4, "TGAW"},
    {5, "AGAS AGGS ATAM TGAW"},
    {6, "TAAQ TAGQ"},
    {9, "AAAN AGAS AGGS TGAW"},
    {10, "TGAC"},
    {11, ""},
    {12, "CTGS"},
    {13, "AGAG AGGG ATAM TGAW"},
    {14, "AAAN AGAS AGGS TAAY TGAW"},
    {15, "TAGQ"},
    {16, "TAGL"},
    {21, "AAAN AGAS AGGS ATAM TGAW"},
    {22, "TCA* TAGL"},
    {23, "TTA*"},
    {24, "AGAS AGGK TGAW"},
    {25, "TGAG"},
    {26, "CTGA"},
    {29, "TAAY TAGY"},
    {30, "TAAE TAGE"},
    {32, "TAGW"},
    {33, "AGAS AGGK TAAY TGAW"},
};

class Translator {
 public:
  explicit Translator(const Options& options) : min_orf_(options.min_orf) {
    // A letter's place here is the set of bases that it stands for, as bits in the order of `kBases`.
    constexpr std::string_view kLetters = "-TCYAWMHGKSBRDVN";
    for (size_t set = 1; set < kLetters.size(); ++set) sets_[kLetters[set]] = static_cast<uint8_t>(set);
    sets_['U'] = sets_['T'];
    sets_['.'] = sets_['X'] = sets_['N'];

    std::string code(kStandardCode);
    const std::string_view changes = kReassignments.at(options.genetic_code);
    for (size_t at = 0; at < changes.size(); at += 5) {
      code[kBases.find(changes[at]) * 16 + kBases.find(changes[at + 1]) * 4 + kBases.find(changes[at + 2])] =
          changes[at + 3];
    }
    const auto complement = [](size_t set) { return (set >> 2 & 3) | (set & 3) << 2; };
    for (size_t codon = 0; codon < forward_.size(); ++codon) {
      // An ambiguous codon has a meaning only if all that it stands for agree.
      char meaning = 0;
      for (size_t plain = 0; plain < code.size(); ++plain) {
        if ((codon >> (8 + plain / 16) & codon >> (4 + plain / 4 % 4) & codon >> plain % 4 & 1) == 0) continue;
        meaning = meaning == 0 || meaning == code[plain] ? code[plain] : 'X';
      }
      forward_[codon] = meaning == 0 ? kUnknown : static_cast<uint8_t>(hmm::kSymbols.find(meaning));
      reverse_[complement(codon & 15) << 8 | complement(codon >> 4 & 15) << 4 | complement(codon >> 8)] =
          forward_[codon];
    }
  }

  /// `codes` is scratch.
  void translate(const std::string& file, std::string_view name, Span<const uint8_t> bases, std::vector<uint8_t>& codes,
                 Chunk& orfs) const {
    // The codon that starts at each base, on each strand, goes to its frame: base i to place i / 3 of frame i % 3.
    const size_t count = std::max<size_t>(bases.size(), 2) - 2, room = divide_up<size_t>(count, 3);
    codes.resize(6 * room);
    uint8_t* const forward = codes.data();
    uint8_t* const reverse = forward + 3 * room;
    const auto place_of = [room](size_t base) { return base % 3 * room + base / 3; };
    size_t codon = 0;
    for (size_t index = 0; index < bases.size(); ++index) {
      const uint8_t set = sets_[bases[index]];
      if (set == 0) {
        fail(Exit::bad_input, "{}: sequence {} holds '{}', which is no base; leave out --translate for proteins.", file,
             excerpt(name), static_cast<char>(bases[index]));
      }
      codon = (codon << 4 | set) % forward_.size();
      if (index < 2) continue;
      forward[place_of(index - 2)] = forward_[codon];
      reverse[place_of(bases.size() - 1 - index)] = reverse_[codon];
    }
    for (const int strand : {1, -1}) {
      for (size_t offset = 0; offset < 3 && offset < count; ++offset) {
        const std::string_view frame =
            text_of({(strand > 0 ? forward : reverse) + offset * room, divide_up<size_t>(count - offset, 3)});
        for (size_t begin = 0, end = 0; begin + min_orf_ <= frame.size(); begin = end + 1) {
          end = std::min(frame.find(kStop, begin), frame.size());
          if (end - begin > kMostResidues) {
            fail(Exit::bad_input, "{}: sequence {} has a frame with no stop in more than the limit of {} codons.", file,
                 excerpt(name), with_commas(kMostResidues));
          }
          if (end - begin < min_orf_) continue;
          const size_t skipped = offset + 3 * begin;
          orfs.add(name, {}, bytes_of(frame.substr(begin, end - begin)),
                   {strand, static_cast<uint32_t>(strand > 0 ? skipped + 1 : bases.size() - skipped)});
        }
      }
    }
  }

 private:
  size_t min_orf_;
  std::array<uint8_t, 256> sets_{};
  std::array<uint8_t, 4096> forward_{}, reverse_{};
};

void for_each_batch(const Options& options, Runtime& runtime,
                    const std::function<void(Worker&, const ReadBatch&)>& process) {
  ReadInputs inputs;
  inputs.first = options.sequences;
  inputs.pair_alignments = false;
  ReadReader(inputs).for_each_batch(runtime, {}, process);
}

}  // namespace

void check_translation(const Options& options) {
  if (!kReassignments.contains(options.genetic_code)) {
    std::string known;
    for (const auto& entry : kReassignments) known += fmt::format(" {}", entry.first);
    fail(Exit::usage, "--genetic-code must be one of{}.", known);
  }
  if (options.sample_reads > 0 && std::isinf(estimate_text_bytes(options.sequences))) {
    fail(Exit::usage, "--sample-reads counts the reads first, so they must be in files, not in a pipe.");
  }
}

ReadCounts translate_reads(const Options& options, int threads, ChunkMaker& chunks) {
  Runtime runtime(threads);

  std::atomic<uint64_t> total = 0;
  if (options.sample_reads > 0) {
    for_each_batch(options, runtime, [&](Worker&, const ReadBatch& batch) { total += batch.size(); });
  }
  const uint64_t all = total, wanted = std::min<uint64_t>(options.sample_reads, all);
  const auto is_sampled = [&](uint64_t read) { return all == 0 || __uint128_t{read} * wanted % all < wanted; };

  const Translator translator(options);
  ReadCounts counts;
  Gate adding;
  for_each_batch(options, runtime, [&](Worker& worker, const ReadBatch& batch) {
    const Reads& reads = batch.mates[0];
    Chunk orfs;
    std::vector<uint8_t> codes;
    uint64_t sampled = 0;
    for (size_t read = 0; read < reads.size(); ++read) {
      if (!is_sampled(batch.first_index + read)) continue;
      const Span<const uint8_t> header = reads.header(read);
      translator.translate(options.sequences[batch.lane],
                           {reinterpret_cast<const char*>(header.data()), name_length(header)}, reads.bases(read),
                           codes, orfs);
      ++sampled;
    }
    worker.in_order(adding, [&] {
      counts.all += reads.size();
      counts.sampled += sampled;
      if (all > 0) chunks.set_progress(static_cast<double>(counts.all) / static_cast<double>(all));
      for (size_t orf = 0; orf < orfs.size(); ++orf) chunks.add(orfs, orf);
    });
  });
  return counts;
}

}  // namespace warpseq::hmmscan
