// Searching, subtracting and uniting sorted rows.
#include "internal.h"

const Value *gallop(const Value *low, const Value *high, int width, int depth, int64_t key) {
    ptrdiff_t step = width;  // The row at `low` is always too small.
    for (; step < high - low && low[step + depth] < key; step *= 2) low += step;
    while ((step /= 2) >= width)
        if (step < high - low) low = low[step + depth] < key ? low + step : low;
    return low + width;
}

// The same by whole rows: the first row from `low` on that is at least `row`.
INLINE const Value *seek_row(const Value *low, const Value *high, const Value *row, int width) {
    if (low == high || !less(low, row, width)) return low;
    ptrdiff_t step = width;
    for (; step < high - low && less(low + step, row, width); step *= 2) low += step;
    while ((step /= 2) >= width)
        if (step < high - low) low = less(low + step, row, width) ? low + step : low;
    return low + width;
}

INLINE size_t subtract_rows(Value *rows, size_t count, const Run *known, int width) {
    const Value *other = known->rows, *high = other + known->count * width;
    const Value *row = rows, *end = rows + count * width;
    if (less(high - width, row, width) || less(end - width, other, width)) return count;
    Value *kept = rows;
    while (row < end && (other = seek_row(other, high, row, width)) < high) {
        // Where the two interleave closely, stepping without a branch beats searching.
        for (int idle = 0; idle < 8 && row < end && other < high;) {
            bool is_new = less(row, other, width), is_behind = less(other, row, width);
            move(kept, row, width);
            kept += is_new * width;
            row += !is_behind * width;
            other += !is_new * width;
            idle = (idle + 1) * is_behind;
        }
    }
    memmove(kept, row, (end - row) * sizeof(Value));
    return (size_t)(kept - rows + (end - row)) / width;
}

size_t subtract(Value *rows, size_t count, int width, const Run *known) {
#define SUBTRACT(w) subtract_rows(rows, count, known, w)
    return count && known->count ? BY_WIDTH(width, SUBTRACT) : count;
}

INLINE size_t merge_rows(Value *restrict to, Range a, Range b, int width) {
    Value *next = to;
    for (; any_row(a) && any_row(b); next += width) {
        bool a_first = less(a.low, b.low, width), b_first = less(b.low, a.low, width);
        move(next, b_first ? b.low : a.low, width);
        a.low += !b_first * width;
        b.low += !a_first * width;
    }
    Range rest = any_row(a) ? a : b;
    memcpy(next, rest.low, (rest.high - rest.low) * sizeof(Value));
    return (size_t)(next - to + (rest.high - rest.low)) / width;
}

// Writes the union of sorted ranges, and returns its size.
static size_t unite_ranges(Value *to, const Range *ranges, size_t count, int width) {
#define MERGE(w) merge_rows(to, ranges[0], ranges[1], w)
    if (count == 2) return BY_WIDTH(width, MERGE);
    size_t values = 0;
    for (size_t i = 0; i < count; i++) {
        memcpy(to + values, ranges[i].low, (ranges[i].high - ranges[i].low) * sizeof(Value));
        values += ranges[i].high - ranges[i].low;
    }
    return count == 1 ? values / width : sort_rows(to, values / width, width);
}

Run copy_of(const Value *rows, size_t count, int width) {
    size_t bytes = count * width * sizeof(Value);
    return (Run){.rows = memcpy(allocate(bytes), rows, bytes), .count = count};
}

void release(Run *run) {
    free(run->rows);
    free(run->starts);
}

// A large union is cut at sampled rows into parts that fit the cache, which threads share out.
typedef struct {
    const Run *runs;
    size_t run_count, part_count;
    const Value *samples;
    size_t sample_count;
    Value *rows;
    Run *parts;
    int width;
} Union;

static const Value *part_start(const Union *u, const Run *run, size_t part) {
    Range all = whole(run, u->width);
    if (part == 0 || part == u->part_count) return part ? all.high : all.low;
    const Value *sample = u->samples + u->sample_count * part / u->part_count * u->width;
    return seek_row(all.low, all.high, sample, u->width);
}

static void unite_part(void *job, size_t part, int thread) {
    Union *u = job;
    Range *ranges = allocate(u->run_count * sizeof(Range));
    Value *to = u->rows;
    size_t count = 0;
    for (const Run *run = u->runs; run < u->runs + u->run_count; run++) {
        ranges[count] = (Range){part_start(u, run, part), part_start(u, run, part + 1), NULL};
        to += ranges[count].low - run->rows;
        count += any_row(ranges[count]);
    }
    u->parts[part] = (Run){.rows = to, .count = unite_ranges(to, ranges, count, u->width)};
    free(ranges);
    (void)thread;
}

static size_t unite_in_parts(Value *rows, const Run *runs, size_t count, size_t total, int width) {
    enum { STRIDE = 509 };
    Value *samples = allocate((total / STRIDE + count) * width * sizeof(Value));
    size_t sampled = 0, united = 0, part_count = total * width / CHUNK_VALUES + 1;
    for (const Run *run = runs; run < runs + count; run++)
        for (size_t i = 0; i < run->count; i += STRIDE)
            move(samples + sampled++ * width, run->rows + i * width, width);
    sampled = sort_rows(samples, sampled, width);
    Run *parts = allocate(part_count * sizeof(Run));
    Union job = {runs, count, part_count, samples, sampled, rows, parts, width};
    in_parallel(part_count, unite_part, &job);
    for (Run *part = parts; part < parts + part_count; united += part++->count)
        if (part->rows != rows + united * width)  // Close the gap that duplicates have left.
            memmove(rows + united * width, part->rows, part->count * width * sizeof(Value));
    free(samples);
    free(parts);
    return united;
}

Run unite(Run *runs, size_t count, int width) {
    if (count == 1) return runs[0];
    size_t total = 0, united;
    for (size_t i = 0; i < count; i++) total += runs[i].count;
    Value *rows = allocate(total * width * sizeof(Value));
    if (count == 2 && total * width < CHUNK_VALUES) {
        Range both[] = {whole(&runs[0], width), whole(&runs[1], width)};
        united = unite_ranges(rows, both, 2, width);
    } else {
        united = unite_in_parts(rows, runs, count, total, width);
    }
    for (size_t i = 0; i < count; i++) release(&runs[i]);
    if (united < total) rows = reallocate(rows, united * width * sizeof(Value));
    return (Run){.rows = rows, .count = united};
}
