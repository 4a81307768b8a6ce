// The adapters of the common library kits, as their makers publish them for trimming.
#pragma once

#include <string_view>

namespace warpseq::report {

struct LibraryKit {
  std::string_view name;
  std::string_view adapters[2];  ///< as read 1 and read 2 run into them
};

inline constexpr LibraryKit kLibraryKits[] = {
    {"Illumina TruSeq", {"AGATCGGAAGAGCACACGTCTGAACTCCAGTCA", "AGATCGGAAGAGCGTCGTGTAGGGAAAGAGTGT"}},
    {"Nextera", {"CTGTCTCTTATACACATCTCCGAGCCCACGAGAC", "CTGTCTCTTATACACATCTGACGCTGCCGACGA"}},
    {"Illumina small RNA", {"TGGAATTCTCGGGTGCCAAGGAACTCCAGTCAC", "GATCGTCGGACTGTAGAACTCTGAACGTGTAGA"}},
    {"MGI", {"AAGTCGGAGGCCAAGCGGTCTTAGGAAGACAA", "AAGTCGGATCGTAGCCATGTCGTTCTGTGAGCC"}},
    {"Element", {"ATGTCGGAAGGTGTGCAGGCTACCGCTTGTCAACT", "ATGTCGGAAGGTGTCTGGTGAGCCAATC"}},
    {"Illumina paired-end", {"AGATCGGAAGAGCGGTTCAGCAGGAATGCCGAG", "AGATCGGAAGAGCGTCGTGTAGGGAAAGAGTGT"}},
};

}  // namespace warpseq::report
