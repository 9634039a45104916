#include "base/table.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

void table_add(struct table *table, uint64_t hash, struct link *link) {
    struct link **chain = table_chain(table, hash);
    link->next = *chain;
    STORE(*chain, link);
}

void table_remove(struct table *table, uint64_t hash, struct link *link) {
    struct link **pointer = table_chain(table, hash);
    while (*pointer && *pointer != link)
        pointer = &(*pointer)->next;
    if (*pointer)
        STORE(*pointer, link->next);
}

/* The chains lie in the library's zeroed data, so a whole page that is given back reads as zeros again. */
void table_clear(struct table *table) {
    int error = errno;
    uintptr_t page_size = getpagesize();
    uintptr_t start = (uintptr_t)table->chains;
    uintptr_t end = (uintptr_t)(table->chains + table->chain_count);
    uintptr_t pages_start = (start + page_size - 1) / page_size * page_size;
    uintptr_t pages_end = end / page_size * page_size;
    if (pages_start < pages_end && !madvise((void *)pages_start, pages_end - pages_start, MADV_DONTNEED)) {
        memset((void *)start, 0, pages_start - start);
        memset((void *)pages_end, 0, end - pages_end);
    } else {
        memset((void *)start, 0, end - start);
    }
    errno = error;
}
