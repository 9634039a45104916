// Every way to get memory in C++, used by std::threads that start anew for each array.
#include <atomic>
#include <cstdio>
#include <cstring>
#include <memory>
#include <thread>
#include <vector>

#include "where.h"

constexpr long COUNT = PAGES * 512L, THREADS = 4, PART = COUNT / THREADS;

namespace grids {
double global[COUNT];
}

struct alignas(256) Block {
    double values[32];
};

struct Field {
    std::vector<double> values;
    explicit Field(long count) : values(count) { // site: member
    }
};

static std::atomic<long> total;

static void use(const char *name, double *values) {
    std::atomic<long> near{0}, all{0};
    std::memset(values, 0, COUNT * sizeof(double));
    auto work = [&](long part) {
        long sum = 0, own_near = 0, own_all = 0;
        for (long at = part * PART; at < (part + 1) * PART; at++)
            sum += values[at] += part;
        count_pages(values + part * PART, PART * sizeof(double), &own_near, &own_all);
        total += sum, near += own_near, all += own_all;
    };
    std::vector<std::thread> workers;
    for (long part = 1; part < THREADS; part++)
        workers.emplace_back(work, part);
    work(0);
    for (auto &worker : workers)
        worker.join();
    print_pages(name, near, all);
}

int main() {
    use("global", grids::global);
    use("new", new double[COUNT]);                       // site: new
    use("aligned new", (new Block[COUNT / 32])->values); // site: aligned new
    std::vector<double> made(COUNT, 1.0);                // site: vector
    use("vector", made.data());
    std::vector<double> grown;
    grown.resize(COUNT); // site: resize
    use("resize", grown.data());
    auto unique = std::make_unique<double[]>(COUNT); // site: make_unique
    use("make_unique", unique.get());
    auto field = std::make_shared<Field>(COUNT);
    use("member", field->values.data());
    try {
        grown.reserve(1L << 50);
    } catch (const std::bad_alloc &) {
        std::printf("%ld\n", total.load());
    }
}
