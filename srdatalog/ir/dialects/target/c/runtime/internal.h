// What the parts of the runtime offer each other.
#ifndef SRDATALOG_INTERNAL_H
#define SRDATALOG_INTERNAL_H

#define _GNU_SOURCE
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "srdatalog.h"

// system.c. A failure is one line on stdout, for the caller to word, and then the end.
extern int thread_count;
extern bool shows_progress;
_Noreturn void stop(const char *reason, long detail);
void *reallocate(void *block, size_t bytes);
void *allocate(size_t bytes);
void *allocate_zeros(size_t bytes);
double seconds(void);
void check_faults(void);
// Calls `work` for each number below `count`: on all threads, unless they are at work already.
void in_parallel(size_t count, void (*work)(void *job, size_t number, int thread), void *job);

// sort.c and merge.c. Each function that returns a count has removed the duplicates.
enum { CHUNK_VALUES = 1 << 17 };  // What is sorted at once, so as to stay in the cache.
size_t sort_rows(Value *rows, size_t count, int width);
size_t subtract(Value *rows, size_t count, int width, const Run *known);
Run copy_of(const Value *rows, size_t count, int width);
void release(Run *run);
Run unite(Run *runs, size_t count, int width);  // Releases `runs`.
// Sorts a copy of `run` with its columns in `order`. Symbols go through `rank`, if there is one.
Run rearrange(const Run *run, const Relation *relation, const int *order, const Value *rank);

// relation.c
extern Relation *relations;

// symbols.c
Value intern(const char *bytes, size_t length);
Text text_of(Value symbol);
Value *symbols_in_order(size_t *count);

// files.c. Text that is not plainly well-formed is left to the caller, who knows how to explain.
bool read_text(Relation *relation, const char *path, char delimiter);
void read_binary(Relation *relation, const char *path);
typedef enum { BINARY, BARE, QUOTED } Form;
typedef struct {
    bool splits, has_nul;  // The first: a bare field holds the delimiter or a line break.
} Flaws;
Flaws write_rows(Relation *relation, const char *path, Form form, const char *delimiter);

// Expands `action(width)` with a constant for the common widths.
#define BY_WIDTH(width, action) \
    ((width) == 1 ? action(1) : (width) == 2 ? action(2) : (width) == 3 ? action(3) : action(width))

INLINE int64_t pair(const Value *row) {
    return (int64_t)row[0] * 0x100000000 + ((int64_t)row[1] - INT32_MIN);
}

INLINE bool less(const Value *a, const Value *b, int width) {
    int c = 0;
    for (; c + 2 < width; c++)
        if (a[c] != b[c]) return a[c] < b[c];
    return width == 1 ? *a < *b : pair(a + c) < pair(b + c);
}

INLINE bool same(const Value *a, const Value *b, int width) {
    Value difference = 0;
    for (int c = 0; c < width; c++) difference |= a[c] ^ b[c];
    return !difference;
}

INLINE void move(Value *to, const Value *from, int width) {
    memmove(to, from, width * sizeof(Value));
}

#endif
