// The peer of `pairs`: one of parasail's routines on record i of two files, which parasail_aligner cannot do, as it
// aligns all with all. It reads with our reader, so that parasail is not held back, and it writes each pair's name,
// score, ends and, for a routine that traces, CIGAR, in no fixed order. It loads the system's parasail when it starts.

#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "libcore/io/fasta.hpp"

namespace warpseq {
namespace {

[[noreturn]] void quit(const std::string& cause) {
  fmt::print(stderr, "parasail-pairs: {}\n", cause);
  std::_Exit(1);
}

template <class Function>
Function* from_parasail(const std::string& name) {
  static void* const library = dlopen("libparasail.so.8", RTLD_LAZY);
  void* const symbol = library != nullptr ? dlsym(library, ("parasail_" + name).c_str()) : nullptr;
  if (symbol == nullptr) quit(fmt::format("libparasail.so.8 is missing, or lacks {}.", name));
  return reinterpret_cast<Function*>(symbol);
}

class Parasail {
 public:
  /// With the default scores of `pairs`. parasail's opening includes a gap's first residue.
  Parasail(const std::string& routine, bool dna)
      : align_(from_parasail<Align>(routine)),
        traces_(routine.find("trace") != std::string::npos),
        open_(dna ? 7 : 12),
        matrix_(dna ? from_parasail<void*(const char*, int, int)>("matrix_create")("ACGT", 1, -4)
                    : from_parasail<void*(const char*)>("matrix_lookup")("blosum62")) {}

  void add_row(std::string_view name, std::string_view query, std::string_view target, std::string& table) const {
    const int query_length = static_cast<int>(query.size()), target_length = static_cast<int>(target.size());
    void* const result = align_(query.data(), query_length, target.data(), target_length, open_, 1, matrix_);
    if (result == nullptr || is_saturated_(result) != 0) quit(fmt::format("the routine cannot score {}.", name));
    fmt::format_to(std::back_inserter(table), "{}\t{}\t{}\t{}", name, score_(result), query_end_(result),
                   target_end_(result));
    if (traces_) {
      void* const cigar = cigar_(result, query.data(), query_length, target.data(), target_length, matrix_);
      char* const text = decode_(cigar);
      table.append("\t").append(text);
      std::free(text);
      free_cigar_(cigar);
    }
    table += '\n';
    free_result_(result);
  }

 private:
  using Align = void*(const char*, int, const char*, int, int, int, const void*);
  using Trace = void*(void*, const char*, int, const char*, int, const void*);
  using Get = int(void*);
  using Free = void(void*);

  Align* align_;
  bool traces_;
  int open_;
  const void* matrix_;
  Get *score_ = from_parasail<Get>("result_get_score"), *is_saturated_ = from_parasail<Get>("result_is_saturated");
  Get *query_end_ = from_parasail<Get>("result_get_end_query"), *target_end_ = from_parasail<Get>("result_get_end_ref");
  Trace* cigar_ = from_parasail<Trace>("result_get_cigar");
  char* (*decode_)(void*) = from_parasail<char*(void*)>("cigar_decode");
  Free *free_cigar_ = from_parasail<Free>("cigar_free"), *free_result_ = from_parasail<Free>("result_free");
};

void align_files(const Parasail& parasail, FastaReader& queries, FastaReader& targets, int threads, std::FILE* output) {
  constexpr size_t kBatchBytes = size_t{64} << 10;
  std::array<uint8_t, 256> letters{};
  letters.fill(ResidueCoder::kNoCode);
  for (uint8_t letter = 'A'; letter <= 'Z'; ++letter) letters[letter] = letters[letter | 0x20] = letter;
  const ResidueCoder coder(letters);
  std::mutex reading;
  const auto work = [&] {
    FastaBlock blocks[2];
    std::string residues[2], table;
    const auto residues_of = [&](int side, size_t record) {
      residues[side].resize(std::max(residues[side].size(), blocks[side].text.size()));
      auto* const codes = reinterpret_cast<uint8_t*>(residues[side].data());
      return std::string_view(residues[side].data(), coder.encode(blocks[side][record].lines, codes).count);
    };
    do {
      {
        const std::scoped_lock lock(reading);
        const size_t count = std::min(queries.fill(kBatchBytes), targets.fill(kBatchBytes));
        queries.take(count, blocks[0]);
        targets.take(count, blocks[1]);
      }
      table.clear();
      for (size_t pair = 0; pair < blocks[0].size(); ++pair) {
        parasail.add_row(blocks[0][pair].name, residues_of(0, pair), residues_of(1, pair), table);
      }
      std::fwrite(table.data(), 1, table.size(), output);
    } while (!table.empty());
  };
  std::vector<std::jthread> workers(threads);
  for (std::jthread& worker : workers) worker = std::jthread(work);
}

}  // namespace
}  // namespace warpseq

int main(int argc, char** argv) {
  using namespace warpseq;
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words == std::vector<std::string>{"--version"}) {
    int version[3] = {};
    from_parasail<void(int*, int*, int*)>("version")(&version[0], &version[1], &version[2]);
    fmt::print("parasail {}.{}.{}\n", version[0], version[1], version[2]);
    return 0;
  }
  if (words.size() != 6) quit("give ROUTINE dna|protein THREADS QUERIES TARGETS OUTPUT.");
  try {
    FastaReader queries(words[3]), targets(words[4]);
    std::FILE* const output = std::fopen(words[5].c_str(), "w");
    if (output == nullptr) quit("cannot write " + words[5]);
    align_files(Parasail(words[0], words[1] == "dna"), queries, targets, std::stoi(words[2]), output);
    return std::fclose(output) == 0 ? 0 : 1;
  } catch (const std::exception& error) {
    quit(error.what());
  }
}
