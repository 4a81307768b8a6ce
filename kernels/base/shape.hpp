#pragma once

#include "kernels/base/portable.hpp"

namespace warpseq {

inline constexpr unsigned kWarpSize = 32;
inline constexpr unsigned kFullWarp = 0xffffffffU;

/// A one-dimensional launch.
struct Shape {
  size_t blocks = 0;
  unsigned threads = 0;
  size_t shared_bytes = 0;
  bool yields = false;  ///< whether other streams' kernels go ahead of its waiting blocks
};

}  // namespace warpseq
