// What a compiled program calls. The hot paths are inline, so that widths become constants.
//
// A row is `width` consecutive values. A symbol is the number under which it was interned.
#ifndef SRDATALOG_H
#define SRDATALOG_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define INLINE static inline __attribute__((always_inline, unused))
#define RULE static __attribute__((noinline))  // One huge function would be slow to compile.
#define MAY_GO_UNUSED __attribute__((unused))

typedef int32_t Value MAY_GO_UNUSED;

// Distinct rows in ascending order. If the first column is dense, `starts` is a directory of it:
// the rows with the key `first + k` begin at row `starts[k]`.
typedef struct {
    Value *rows;
    size_t count;
    uint32_t *starts;
    Value first;
    uint32_t span;
} Run;

// Consecutive rows of a run. `directory` is set if they are all of one that has a directory.
typedef struct {
    const Value *low, *high;
    const Run *directory;
} Range MAY_GO_UNUSED;

// Where one thread puts the rows that it derives for one relation, until the next commit.
typedef struct __attribute__((aligned(64))) {
    Value *next, *end, *rows;
    Value *recent;  // A cache of rows inserted before. Most repeats go no further than this.
    Run *chunks;    // Earlier contents of `rows`: sorted, and not yet in the relation.
    size_t chunk_count, chunk_rows, chunk_limit;
} Buffer;

enum { MAX_RUNS = 40, RECENT_BITS = 14 };

// A relation with its columns in some order: disjoint runs, from the largest to the newest.
typedef struct Index {
    struct Relation *relation;
    struct Index *next;
    int *order;
    bool is_built;
    int run_count;
    Run runs[MAX_RUNS];
} Index;

typedef struct Relation {
    Buffer *buffers;  // One for each thread.
    Range delta;      // The newest run of `indexes`, if the last commit added any.
    Index *indexes;   // The first is in the declared order, and always built.
    struct Relation *next;
    const char *name, *kinds;  // A letter for each column: n for a number, s for a symbol.
    int width;
    size_t size;
} Relation;

// The body of a loop over slices, and the seconds that it last took for a row (0 if unknown).
typedef struct {
    void (*run)(Range slice, int thread);
    double seconds_per_row;
} Task;

typedef struct {
    const char *bytes;
    size_t length;
} Text;

typedef Value Cell[1];
typedef const Value *Hint[1];

// The program defines these two.
void declare(void);
void evaluate(void);

Relation *new_relation(const char *name, const char *kinds);
Index *new_index(Relation *relation, const Value *order);
void prepare(Index *index, bool complete);
void make_room(Relation *relation, Buffer *buffer);
void insert_rows(Relation *relation, const Value *rows, size_t count);
void commit(Relation *relation);
void for_slices(Task *task, Range rows, int width);
const Value *gallop(const Value *low, const Value *high, int width, int depth, int64_t key);

Value fail(int fault);
void intern_all(const Text *symbols, size_t count);
Value fn_power(Value base, Value exponent);
Value fn_symbol_order(Value a, Value b);
Value fn_symbol_minimum(int count, const Value *symbols);
Value fn_symbol_maximum(int count, const Value *symbols);
Value fn_cat(int count, const Value *symbols);
Value fn_strlen(Value symbol);
Value fn_substr(Value symbol, Value start, Value length);
Value fn_contains(Value needle, Value haystack);
Value fn_to_string(Value number);
Value fn_to_number(int fault, Value symbol);

// Arithmetic wraps, so it is done without a sign.
INLINE Value fn_add(Value a, Value b) { return (Value)((uint32_t)a + (uint32_t)b); }
INLINE Value fn_subtract(Value a, Value b) { return (Value)((uint32_t)a - (uint32_t)b); }
INLINE Value fn_multiply(Value a, Value b) { return (Value)((uint32_t)a * (uint32_t)b); }
INLINE Value fn_negate(Value a) { return fn_subtract(0, a); }
INLINE Value fn_bit_and(Value a, Value b) { return a & b; }
INLINE Value fn_bit_or(Value a, Value b) { return a | b; }
INLINE Value fn_bit_xor(Value a, Value b) { return a ^ b; }
INLINE Value fn_bit_not(Value a) { return ~a; }
INLINE Value fn_shift_left(Value a, Value n) { return (Value)((uint32_t)a << (n & 31)); }
INLINE Value fn_shift_right(Value a, Value n) { return a >> (n & 31); }
INLINE Value fn_shift_right_unsigned(Value a, Value n) { return (Value)((uint32_t)a >> (n & 31)); }
INLINE Value fn_logical_and(Value a, Value b) { return a && b; }
INLINE Value fn_logical_or(Value a, Value b) { return a || b; }
INLINE Value fn_logical_xor(Value a, Value b) { return !a != !b; }
INLINE Value fn_logical_not(Value a) { return !a; }
INLINE Value fn_equal(Value a, Value b) { return a == b; }
INLINE Value fn_not_equal(Value a, Value b) { return a != b; }
INLINE Value fn_less(Value a, Value b) { return a < b; }
INLINE Value fn_less_equal(Value a, Value b) { return a <= b; }
INLINE Value fn_greater(Value a, Value b) { return a > b; }
INLINE Value fn_greater_equal(Value a, Value b) { return a >= b; }

INLINE Value fn_divide(int fault, Value a, Value b) {
    return b == 0 ? fail(fault) : b == -1 ? fn_negate(a) : a / b;
}

INLINE Value fn_remainder(int fault, Value a, Value b) {
    return b == 0 ? fail(fault) : b == -1 ? 0 : a % b;
}

INLINE Value fn_minimum(int count, const Value *values) {
    Value least = values[0];
    for (int i = 1; i < count; i++) least = values[i] < least ? values[i] : least;
    return least;
}

INLINE Value fn_maximum(int count, const Value *values) {
    Value most = values[0];
    for (int i = 1; i < count; i++) most = values[i] > most ? values[i] : most;
    return most;
}

INLINE Range whole(const Run *run, int width) {
    return (Range){run->rows, run->rows + run->count * width, run->starts ? run : NULL};
}

INLINE Range root(const Index *index, int width) { return whole(&index->runs[0], width); }
INLINE Range delta(const Relation *relation) { return relation->delta; }
INLINE Value any_row(Range rows) { return rows.low != rows.high; }
INLINE Value degree(Range rows, int width) {
    return (Value)((size_t)(rows.high - rows.low) / width);
}

// The first row from `low` on with at least `key` at `depth`. It is usually one of the next two.
INLINE const Value *seek(const Value *low, const Value *high, int width, int depth, int64_t key) {
    if (low == high || low[depth] >= key) return low;
    low += width;
    return low == high || low[depth] >= key ? low : gallop(low, high, width, depth, key);
}

// The rows that have `key`, given the first row that has at least that.
INLINE Range group_at(const Value *low, const Value *high, int width, int depth, Value key) {
    if (low == high || low[depth] != key) return (Range){low, low, NULL};
    if (depth == width - 1) return (Range){low, low + width, NULL};
    return (Range){low, seek(low + width, high, width, depth, (int64_t)key + 1), NULL};
}

INLINE Range look_up(const Run *run, int width, Value key) {
    uint32_t k = (uint32_t)key - (uint32_t)run->first;
    if (k >= run->span) return (Range){run->rows, run->rows, NULL};
    size_t low = run->starts[k], high = run->starts[k + 1];
    return (Range){run->rows + low * width, run->rows + high * width, NULL};
}

// As `seek`, for a row that may be anywhere.
INLINE const Value *bisect(Range rows, int width, int depth, Value key) {
    const Value *low = rows.low;
    size_t count = (size_t)(rows.high - low) / width;
    for (; count > 1; count -= count / 2) {
        const Value *middle = low + count / 2 * width;
        low = middle[depth] < key ? middle : low;
    }
    return count && low[depth] < key ? low + width : low;
}

INLINE Range narrow(Range rows, int width, int depth, Value key) {
    if (depth == 0 && rows.directory) return look_up(rows.directory, width, key);
    return group_at(bisect(rows, width, depth, key), rows.high, width, depth, key);
}

INLINE Range within(Range rows, int width, int depth, Value least, Value most) {
    const Value *begin = least == INT32_MIN ? rows.low : bisect(rows, width, depth, least);
    const Value *end = most == INT32_MAX ? rows.high : bisect(rows, width, depth, most + 1);
    if (least <= most) return (Range){begin, end, NULL};
    if (end == rows.low) return (Range){begin, rows.high, NULL};
    return begin == rows.high ? (Range){rows.low, end, NULL} : rows;
}

INLINE const Value *start(Range rows) { return rows.low; }

INLINE Range resume(Range rows, int width, int depth, Value key, Hint hint) {
    if (depth == 0 && rows.directory) return look_up(rows.directory, width, key);
    *hint = seek(*hint, rows.high, width, depth, key);
    return group_at(*hint, rows.high, width, depth, key);
}

// The state of a loop over a range: what is left of it, and the rows of this turn.
typedef struct {
    Range left, turn;
    int width, depth;
} Loop;

INLINE Loop over(Range rows, int width, int depth) { return (Loop){rows, rows, width, depth}; }
INLINE Value column(const Loop *loop, int offset) { return loop->turn.low[loop->depth + offset]; }
INLINE Range turn(const Loop *loop) { return (Range){loop->turn.low, loop->left.low, NULL}; }

INLINE Loop smaller(Loop a, Loop b) {
    return (a.left.high - a.left.low) * b.width <= (b.left.high - b.left.low) * a.width ? a : b;
}

INLINE bool next_row(Loop *loop) {
    if (!any_row(loop->left)) return false;
    loop->turn.low = loop->left.low;
    loop->left.low += loop->width;
    return true;
}

INLINE bool next_key(Loop *loop) {
    if (!next_row(loop)) return false;
    if (loop->depth < loop->width - 1) {
        int64_t above = (int64_t)column(loop, 0) + 1;
        loop->left.low = seek(loop->left.low, loop->left.high, loop->width, loop->depth, above);
    }
    return true;
}

INLINE bool previous_key(Loop *loop) {
    if (!any_row(loop->left)) return false;
    loop->turn.low = loop->left.high - loop->width;
    loop->left.high = bisect(loop->left, loop->width, loop->depth, column(loop, 0));
    return true;
}

// The state of a loop over the runs of an index.
typedef struct {
    const Run *next, *end;
} Runs;

INLINE Runs runs(const Index *index) { return (Runs){index->runs, index->runs + index->run_count}; }
INLINE bool next_run(Runs *loop) { return loop->next < loop->end && ++loop->next; }
INLINE Range this_run(const Runs *loop, int width) { return whole(loop->next - 1, width); }

INLINE void insert(Relation *relation, int thread, int width, const Value *row) {
    Buffer *buffer = &relation->buffers[thread];
    if (buffer->next == buffer->end) make_room(relation, buffer);
    Value *place = buffer->next;
    uint32_t hash = 0, differs = 1;
    for (int c = 0; c < width; c++) {
        place[c] = row[c];
        hash = (hash + (uint32_t)row[c]) * 0x9E3779B1u;
    }
    if (buffer->recent) {
        Value *slot = buffer->recent + (size_t)(hash >> (32 - RECENT_BITS)) * width;
        differs = 0;
        for (int c = 0; c < width; c++) {
            differs |= (uint32_t)(slot[c] ^ row[c]);
            slot[c] = row[c];
        }
    }
    buffer->next = place + (differs != 0) * width;
}

#endif
