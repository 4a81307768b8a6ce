#pragma once

#include <xmmintrin.h>

namespace warpseq::hmm {

/// Within its scope the thread flushes subnormal results to zero, as HMMER and the GPU kernels do.
class FlushToZero {
 public:
  FlushToZero() { _MM_SET_FLUSH_ZERO_MODE(_MM_FLUSH_ZERO_ON); }
  ~FlushToZero() { _MM_SET_FLUSH_ZERO_MODE(before_); }
  FlushToZero(const FlushToZero&) = delete;
  FlushToZero& operator=(const FlushToZero&) = delete;

 private:
  unsigned before_ = _MM_GET_FLUSH_ZERO_MODE();
};

}  // namespace warpseq::hmm
