// Sorting rows: by insertion if they are few, and otherwise by radix, one column after another.
#include "internal.h"

enum { FEW = 32, WIDEST_DIGIT = 12 };

INLINE bool is_sorted(const Value *rows, size_t count, int width) {
    for (size_t i = 1; i < count; i++)
        if (less(rows + i * width, rows + (i - 1) * width, width)) return false;
    return true;
}

static void insertion_sort(Value *rows, size_t count, int width) {
    for (size_t i = 1; i < count; i++)
        for (Value *row = rows + i * width; row > rows && less(row, row - width, width);
             row -= width)
            for (int c = 0; c < width; c++) {
                Value held = row[c];
                row[c] = row[c - width], row[c - width] = held;
            }
}

// One digit of one column, counted from the column's least value.
typedef struct {
    int column, shift;
    uint32_t least, mask;
} Digit;

INLINE uint32_t digit_of(const Value *row, Digit d) {
    return ((uint32_t)row[d.column] - d.least) >> d.shift & d.mask;
}

INLINE int scatter(const Value *from, Value *restrict to, size_t count, Digit d, int width) {
    uint32_t places[1 << WIDEST_DIGIT];
    const Value *end = from + count * width;
    memset(places, 0, (d.mask + 1) * sizeof *places);
    for (const Value *row = from; row < end; row += width) places[digit_of(row, d)]++;
    for (uint32_t digit = 0, total = 0; digit <= d.mask; digit++) {
        total += places[digit];
        places[digit] = total - places[digit];
    }
    for (const Value *row = from; row < end; row += width)
        memcpy(to + (size_t)places[digit_of(row, d)]++ * width, row, width * sizeof(Value));
    return 0;
}

// Returns whichever of the two arrays holds the result. Only the bits that vary cost a pass.
static Value *radix_sort(Value *rows, Value *spare, size_t count, int width) {
    int widest = count < 4096 ? 8 : WIDEST_DIGIT;
    for (int column = width - 1; column >= 0; column--) {
        Value least = rows[column], most = least;
        for (size_t i = column; i < count * width; i += width) {
            least = rows[i] < least ? rows[i] : least;
            most = rows[i] > most ? rows[i] : most;
        }
        if (least == most) continue;
        int bits = 32 - __builtin_clz((uint32_t)most - (uint32_t)least);
        int passes = (bits + widest - 1) / widest, step = (bits + passes - 1) / passes;
        for (int shift = 0; shift < bits; shift += step) {
            Digit digit = {column, shift, (uint32_t)least, (1u << step) - 1};
#define SCATTER(w) scatter(rows, spare, count, digit, w)
            BY_WIDTH(width, SCATTER);
            Value *sorted = spare;
            spare = rows, rows = sorted;
        }
    }
    return rows;
}

INLINE size_t distinct(Value *to, const Value *from, size_t count, int width) {
    size_t kept = 0;
    for (; --count; from += width) {
        bool is_last_of_its_kind = !same(from, from + width, width);
        move(to + kept * width, from, width);
        kept += is_last_of_its_kind;
    }
    move(to + kept * width, from, width);
    return kept + 1;
}

size_t sort_rows(Value *rows, size_t count, int width) {
    if (count < 2) return count;
    Value *sorted = rows, *spare = NULL;
#define IS_SORTED(w) is_sorted(rows, count, w)
    if (count <= FEW) {
        insertion_sort(rows, count, width);
    } else if (!BY_WIDTH(width, IS_SORTED)) {
        spare = allocate(count * width * sizeof(Value));
        sorted = radix_sort(rows, spare, count, width);
    }
#define DISTINCT(w) distinct(rows, sorted, count, w)
    count = BY_WIDTH(width, DISTINCT);
    free(spare);
    return count;
}

typedef struct {
    const Run *source;
    const Relation *relation;
    const int *order;
    const Value *rank;
    Run *chunks;
    size_t chunk_rows;
} Rearrangement;

static void rearrange_chunk(void *job, size_t number, int thread) {
    Rearrangement *r = job;
    int width = r->relation->width;
    size_t first = number * r->chunk_rows, left = r->source->count - first;
    size_t count = left < r->chunk_rows ? left : r->chunk_rows;
    const Value *from = r->source->rows + first * width;
    Value *rows = allocate(count * width * sizeof(Value));
    for (int c = 0; c < width; c++) {
        int column = r->order[c];
        bool is_ranked = r->rank && r->relation->kinds[column] == 's';
        for (size_t i = 0; i < count * width; i += width)
            rows[i + c] = is_ranked ? r->rank[from[i + column]] : from[i + column];
    }
    r->chunks[number] = (Run){.rows = rows, .count = sort_rows(rows, count, width)};
    (void)thread;
}

Run rearrange(const Run *run, const Relation *relation, const int *order, const Value *rank) {
    size_t chunk_rows = CHUNK_VALUES / relation->width + 1;
    size_t count = (run->count + chunk_rows - 1) / chunk_rows;
    Rearrangement job = {run, relation, order, rank, allocate(count * sizeof(Run)), chunk_rows};
    in_parallel(count, rearrange_chunk, &job);
    Run result = unite(job.chunks, count, relation->width);
    free(job.chunks);
    return result;
}
