#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "simulate.hpp"

namespace warpseq::simulate {

/// Appends the text of one chunk to `texts`, which holds an empty string per file.
using MakeChunk = std::function<void(std::size_t chunk, std::span<std::string> texts)>;

/// Makes and compresses chunks on all threads, and writes them in order. `-` is standard output.
/// Throws `Failure`, and then removes the regular files that it began.
void write_chunks(const Common& common, const std::vector<std::string>& paths, std::size_t chunks,
                  const MakeChunk& make);

}  // namespace warpseq::simulate
