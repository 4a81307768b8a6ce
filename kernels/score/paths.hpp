// The path of an alignment whose ends and score are known: a global alignment (align/banded.hpp) on one thread. If the
// band is too narrow to reach the score, the caller tries a wider one. Where the choices would take too much memory,
// only the rows between blocks are kept, and the way back fills each block again. Bound by the latency of one thread.
#pragma once

#include "kernels/align/banded.hpp"
#include "kernels/score/sweep.hpp"

namespace warpseq::score {

struct PathTask {
  Task task;
  int score = 0;
};

/// Some of a job's operations; none if the band was too narrow.
struct Path {
  uint32_t first = 0, count = 0;
};

/// The diagonals between a task's corners and `detour` more on each side, and the scratch memory for them.
struct PathBand {
  using Cell = align::BandedAlignment::Cell;
  static constexpr size_t kMostChoices = size_t{16} << 20;

  int lowest, width, block_rows;
  size_t cells, operations;

  WARPSEQ_HD PathBand(const Task& task, int detour) {
    detour = std::min(detour, std::min(task.rows, task.columns));
    lowest = std::min(0, task.columns - task.rows) - detour;
    width = std::max(0, task.columns - task.rows) + detour - lowest + 1;
    block_rows = std::max(task.rows, 1);
    while (block_choices() > kMostChoices && block_rows / 16 > task.rows / block_rows)
      block_rows = (block_rows + 1) / 2;
    cells = static_cast<size_t>(width + 1) * std::max(1, divide_up(task.rows, block_rows));
    operations = most_operations(task);
  }

  static WARPSEQ_HD size_t most_operations(const Task& task) { return task.rows + task.columns; }
  [[nodiscard]] WARPSEQ_HD size_t block_choices() const { return static_cast<size_t>(block_rows) * width; }
  [[nodiscard]] WARPSEQ_HD size_t bytes() const {
    return round_up(cells * sizeof(Cell) + operations * sizeof(uint32_t) + block_choices(), 32);
  }
};

/// An item is a piece of scratch memory, and traces every `size()`th task in it.
struct TracePaths {
  Scheme scheme;
  const uint8_t *queries = nullptr, *targets = nullptr;
  int detour = 0;
  Span<const PathTask> tasks;
  Span<Path> paths;
  Span<uint32_t> operations;
  uint32_t* operation_count = nullptr;  ///< zeroed
  Span<std::byte> scratch;
  size_t bytes_per_item = 0;

  [[nodiscard]] WARPSEQ_HD size_t size() const { return scratch.size() / bytes_per_item; }

  WARPSEQ_HD void operator()(size_t item) const {
    for (size_t index = item; index < tasks.size(); index += size()) {
      paths[index] = trace(tasks[index].task, tasks[index].score, scratch.data() + item * bytes_per_item);
    }
  }

  WARPSEQ_HD Path trace(const Task task, int score, std::byte* memory) const {
    const PathBand band(task, detour);
    const align::BandedAlignment alignment{scheme.gap, scheme.gap, task.columns, band.lowest, band.width};
    // The row in work, and after it the row above each block but the first.
    auto* const cells = reinterpret_cast<PathBand::Cell*>(memory);
    uint32_t* const end = reinterpret_cast<uint32_t*>(cells + band.cells) + band.operations;
    auto* const choices = reinterpret_cast<uint8_t*>(end);
    const uint8_t* const query = queries + task.query;
    const ptrdiff_t width = band.width;

    int block = 0;
    const auto saved = [&] { return cells + block * (width + 1); };
    const auto fill_block = [&] {
      if (block == 0) alignment.start(cells);
      const int first = block * band.block_rows;
      for (int row = first; row < std::min(first + band.block_rows, task.rows); ++row) {
        const int8_t* gains = scheme.matrix + ptrdiff_t{targets[task.target + row]} * kCodes;
        alignment.fill_row(row, cells, choices + (row - first) * width,
                           [=](int column) { return int{gains[query[column]]}; });
      }
    };
    for (fill_block(); (block + 1) * band.block_rows < task.rows; fill_block()) {
      ++block;
      for (int cell = 0; cell <= width; ++cell) saved()[cell] = cells[cell];
    }
    if (cells[task.columns - task.rows - band.lowest].h != score) return {};

    const uint32_t* const start = align::BandedAlignment::trace(task.rows, task.columns, end, [&](int row, int column) {
      if (row < block * band.block_rows) {
        --block;
        for (int cell = 0; cell <= width; ++cell) cells[cell] = saved()[cell];
        fill_block();
      }
      return choices[(row - block * band.block_rows) * width + column - row - band.lowest];
    });
    const auto count = static_cast<uint32_t>(end - start);
    const Path path{atomic_add(operation_count, count), count};
    for (uint32_t index = 0; index < count; ++index) operations[path.first + index] = start[index];
    return path;
  }
};

/// A CPU fills the same band with vectors (paths_cpu.cpp), one task after another, and ignores `bytes_per_item`.
size_t cpu_scratch_bytes(const TracePaths& job);
void run_cpu(const TracePaths& job);
void run_gpu(Stream stream, const TracePaths& job);

}  // namespace warpseq::score
