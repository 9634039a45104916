// Arrays that come from wrappers, of every kind. The argument of `use` is also the mark of the caller's line.
#include <cstdlib>
#include <vector>

#include "bound.h"

template <typename T> T *allocate(size_t count) {
    return static_cast<T *>(malloc(count * sizeof(T))); // in template
}

// Optimised, this is a jump.
__attribute__((noinline)) static void *jumping(size_t bytes) {
    return malloc(bytes); // in jumping
}

// GCC splits this in two, and inlines the first part.
void *checked(size_t bytes) {
    if (__builtin_expect(bytes < 100, 1))
        return nullptr;
    void *block = malloc(bytes); // in checked
    if (!block) {
        fprintf(stderr, "There is no room for %zu bytes.\n", bytes);
        fprintf(stderr, "The program ends, as process %d of %d.\n", getpid(), getppid());
        exit(1);
    }
    return block;
}

__attribute__((noinline)) double *doubles(size_t count) {
    return static_cast<double *>(checked(count * sizeof(double))); // in doubles
}

int through_parameter(void **result, size_t bytes) {
    return posix_memalign(result, 64, bytes); // in parameter
}

struct Field {
    std::vector<char> values;
    explicit Field(size_t bytes) : values(bytes) { // in constructor
    }
};

static char *called_once(size_t bytes) {
    return static_cast<char *>(calloc(bytes, 1)); // in once
}

static void use(const char *name, void *array) {
    static_cast<volatile char *>(array)[BYTES / 2] = 1;
    print_if_bound(name, array);
}

// This keeps its memory, so it is no wrapper.
static void with_temporary(size_t bytes) {
    use("temporary", malloc(bytes)); // in temporary
}

static void *recursive(size_t bytes, int depth) {
    if (depth > 0)
        recursive(bytes, depth - 1);
    void *block = malloc(bytes); // in recursive
    use("recursive", block);
    return block;
}

int main(int count, char **) {
    size_t bytes = BYTES * count;
    use("template a", allocate<double>(bytes / sizeof(double)));
    use("template b", allocate<int>(bytes / sizeof(int)));
    use("jumping a", jumping(bytes));
    use("jumping b", jumping(bytes));
    use("checked a", checked(bytes));
    use("doubles a", doubles(bytes / sizeof(double)));
    use("doubles b", doubles(bytes / sizeof(double)));
    void *block;
    use("parameter a", through_parameter(&block, bytes) ? nullptr : block);
    use("parameter b", through_parameter(&block, bytes) ? nullptr : block);
    use("constructor a", (new Field(bytes))->values.data());
    use("constructor b", (new Field(bytes))->values.data());
    use("once", called_once(bytes));
    with_temporary(bytes);
    with_temporary(bytes);
    recursive(bytes, 2);
}
