#pragma once

#include <string>

namespace warpseq {

enum class Device {
  automatic,  ///< the GPU when there is one and the input repays its start
  cpu,
  gpu,
};

/// The options that every stage has. None of them changes a result.
struct RuntimeOptions {
  Device device = Device::automatic;
  int gpus = 1;
  int threads = 0;    ///< 0: as many as the job's affinity and cgroup give
  int batch_kib = 0;  ///< KiB of input text in a batch; 0: the stage's choice
  bool quiet = false;
  std::string command_line;  ///< for reports and headers
};

/// The library's version, such as "1.2.0".
const char* version();

}  // namespace warpseq
