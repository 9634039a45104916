// The hooks do the atomic operations themselves, so the results show any that is wrong or not atomic.
#include <atomic>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <thread>
#include <vector>

struct Shape {
    virtual ~Shape() = default;
    virtual int corners() const {
        return 4;
    }
};

template <typename Number> void exercise() {
    std::atomic<Number> added{0}, swapped{0}, bits{0x55};
    auto shape = std::make_shared<Shape>();
    std::vector<std::thread> threads;
    for (int number = 0; number < 4; number++)
        threads.emplace_back([&, shape] {
            for (int step = 0; step < 20001; step++) {
                added += shape->corners();
                added -= 1;
                for (Number old = swapped.load(); !swapped.compare_exchange_weak(old, old + 1);)
                    continue;
            }
        });
    for (auto &thread : threads)
        thread.join();
    Number wrong = 1, plain = 0x0F;
    bool strong = bits.compare_exchange_strong(wrong, 2);
    long results[] = {added,
                      swapped,
                      strong,
                      wrong,
                      bits.fetch_or(0x0F),
                      bits.fetch_and(0x3C),
                      bits.fetch_xor(0x7F),
                      bits.exchange(9),
                      __atomic_fetch_nand(&plain, 0x3C, __ATOMIC_RELAXED),
                      plain,
                      bits = 5,
                      bits};
    std::atomic_thread_fence(std::memory_order_seq_cst);
    for (long result : results)
        std::printf("%ld ", result);
}

int main() {
    exercise<int8_t>();
    exercise<int16_t>();
    exercise<int32_t>();
    exercise<int64_t>();
}
