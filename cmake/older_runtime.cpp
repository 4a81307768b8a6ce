// Binds std::condition_variable::wait to its first version in libstdc++. GCC 12's differs only in letting a cancelled
// thread unwind, and we cancel none.

#include <condition_variable>
#include <mutex>

extern "C" void first_wait(std::condition_variable* condition, std::unique_lock<std::mutex>& lock);
asm(".symver first_wait, " WAIT_SYMBOL "@GLIBCXX_3.4.11");

[[gnu::visibility("hidden")]] void wrapped_wait(std::condition_variable* condition,
                                                std::unique_lock<std::mutex>& lock) asm("__wrap_" WAIT_SYMBOL);

void wrapped_wait(std::condition_variable* condition, std::unique_lock<std::mutex>& lock) {
  first_wait(condition, lock);
}
