/* A hash table that never allocates: a fixed number of chains, whose links lie inside the items themselves.
 *
 * The table knows no keys. It gives the items whose hash may match, and the caller compares them:
 *
 *     struct block { uint64_t page; struct link link; };
 *     static struct table blocks = TABLE(20);
 *
 *     TABLE_CANDIDATES (struct block, block, &blocks, mixed(page))
 *         if (block->page == page)
 *             return block;
 *
 * Changes need the owner's lock. A search needs none, even in a signal handler, provided that no removed item is freed
 * meanwhile. Chains that are never used cost no memory, so choose about as many as there can be items.
 */
#pragma once
#include "base/support.h"

/* Every item has a member `struct link link`, at any place. */
struct link {
    struct link *next;
};

struct table {
    struct link **chains;
    size_t chain_count; /* A power of two. The low bits of a hash choose the chain. */
};

/* The initial value of a table at file scope, with 2 to the power `bits` chains. */
#define TABLE(bits)                                                                                                    \
    { (struct link * [1 << (bits)]){NULL}, 1 << (bits) }

/* Spreads a word's bits (Fibonacci hashing). Hash several words as mixed(mixed(first) ^ second). */
static inline uint64_t mixed(uint64_t value) {
    value *= 0x9E3779B97F4A7C15u;
    return value ^ value >> 32;
}

static inline struct link **table_chain(const struct table *table, uint64_t hash) {
    return &table->chains[hash & (table->chain_count - 1)];
}

/* The item that `pointer` leads to, or NULL at the end of a chain. */
static inline void *table_follow(struct link *const *pointer, size_t link_offset) {
    struct link *link = LOAD(*pointer);
    if (!link)
        return NULL;
    return (char *)link - link_offset;
}

/* A loop over the items of one chain, the newest first. The hashes from 0 to chain_count - 1 visit the whole table. */
#define TABLE_CANDIDATES(type, item, table, hash)                                                                      \
    for (type *item = table_follow(table_chain(table, hash), offsetof(type, link)); item;                              \
         item = table_follow(&item->link.next, offsetof(type, link)))

/* The item's key must be filled in, since other threads see it at once. */
void table_add(struct table *table, uint64_t hash, struct link *link);
void table_remove(struct table *table, uint64_t hash, struct link *link);
/* Forgets all items, without touching every page of a large table. No other thread may be using it. */
void table_clear(struct table *table);
