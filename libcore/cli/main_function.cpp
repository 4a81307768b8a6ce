#include "libcore/cli/main_function.hpp"

#include <fcntl.h>
#include <htslib/hts_log.h>
#include <sys/resource.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <system_error>

#include "libcore/io/outputs.hpp"
#include "warpseq/error.hpp"
#include "warpseq/runtime_options.hpp"

namespace warpseq {
namespace {

void clean_up_and_die(int signal_number) {
  remove_unfinished_outputs();
  std::raise(signal_number);
}

void handle_signals() {
  // A closed pipe or a file size limit then fails the write, which names the file.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  for (const int signal_number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGXCPU, SIGUSR1, SIGUSR2, SIGABRT, SIGBUS}) {
    struct sigaction action{};
    sigaction(signal_number, nullptr, &action);
    if (action.sa_handler == SIG_IGN) continue;  // as under nohup
    action.sa_handler = clean_up_and_die;
    action.sa_flags = static_cast<int>(SA_RESETHAND);
    sigaction(signal_number, &action, nullptr);
  }
}

/// Outputs stay open until the run ends, and a run may have thousands.
void allow_many_open_files() {
  rlimit limit{};
  if (getrlimit(RLIMIT_NOFILE, &limit) != 0) return;
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
}

/// A file that took a closed standard stream's number would get what was meant for that stream.
void occupy_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    // Opened the wrong way round, so that using it still fails.
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDIN_FILENO ? O_WRONLY : O_RDONLY);
  }
}

/// A context would make eight queues of each kind. The user's own setting wins.
void shorten_cuda_start() {
  setenv("CUDA_DEVICE_MAX_CONNECTIONS", "4", 0);
  setenv("CUDA_DEVICE_MAX_COPY_CONNECTIONS", "2", 0);
}

int report(const char* program, Exit code, const char* message) {
  std::fprintf(stderr, "%s: %s\n", program, message);
  return static_cast<int>(code);
}

}  // namespace

const char* version() { return WARPSEQ_VERSION; }

int run_main(const char* program, int argc, char** argv,
             const std::function<void(const std::vector<std::string>&)>& body, GpuQueues queues) {
  occupy_closed_streams();
  handle_signals();
  allow_many_open_files();
  hts_set_log_level(HTS_LOG_OFF);
  if (queues == GpuQueues::few) shorten_cuda_start();
  try {
    body({argv + 1, argv + argc});
    if (std::fflush(stdout) == 0 && std::ferror(stdout) == 0) return 0;
    return report(program, Exit::output, "cannot write standard output.");
  } catch (const Error& error) {
    return report(program, error.code(), error.what());
  } catch (const std::bad_alloc&) {
    return report(program, Exit::out_of_memory, "out of memory. Give the job more, or use fewer --threads.");
  } catch (const std::exception& error) {
    const auto* refusal = dynamic_cast<const std::system_error*>(&error);
    if (refusal != nullptr && refusal->code() == std::errc::resource_unavailable_try_again) {
      return report(program, Exit::out_of_memory, "cannot start a thread. Give the job more memory or processes.");
    }
    return report(program, Exit::internal, (std::string("internal error; please report it: ") + error.what()).c_str());
  }
}

}  // namespace warpseq
