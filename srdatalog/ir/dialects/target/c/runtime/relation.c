// Relations: gathering derived rows, and adding the new ones to each index.
#include "internal.h"

// Runs are merged until each is more than this many times as long as the next. So there are
// few, and a row is copied a logarithmic number of times however small the deltas are.
enum { GROWTH = 3 };

Relation *relations;
static Value no_rows[1];

Relation *new_relation(const char *name, const char *kinds) {
    Relation *relation = allocate(sizeof *relation);
    Buffer *buffers = aligned_alloc(_Alignof(Buffer), thread_count * sizeof(Buffer));
    if (!buffers) stop("memory", 0);
    *relation = (Relation){
        .buffers = memset(buffers, 0, thread_count * sizeof(Buffer)),
        .delta = {no_rows, no_rows, NULL},
        .next = relations,
        .name = name,
        .kinds = kinds,
        .width = *kinds ? (int)strlen(kinds) : 1,
    };
    return relations = relation;
}

Index *new_index(Relation *relation, const Value *order) {
    Index *index = allocate_zeros(sizeof *index), **last = &relation->indexes;
    index->relation = relation;
    index->order = allocate(relation->width * sizeof(int));
    for (int c = 0; c < relation->width; c++) index->order[c] = order[c];
    index->is_built = !relation->indexes;
    index->runs[0].rows = no_rows;
    while (*last) last = &(*last)->next;
    return *last = index;
}

static void merge_newest(Index *index) {
    Run *older = &index->runs[--index->run_count - 1];
    *older = unite(older, 2, index->relation->width);
}

// The new run is left unmerged until the next one comes, since it also serves as the delta.
static void push(Index *index, Run run) {
    for (int n; (n = index->run_count) > 1 &&
                index->runs[n - 2].count <= GROWTH * index->runs[n - 1].count;)
        merge_newest(index);
    index->runs[index->run_count++] = run;
}

static void add_directory(Run *run, int width) {
    if (run->span || run->count < 32 || run->count > UINT32_MAX / 8) return;
    Value first = run->rows[0], last = run->rows[(run->count - 1) * width];
    uint64_t span = (uint64_t)((int64_t)last - first) + 1;
    if (span > 8 * run->count) return;
    uint32_t *starts = allocate((span + 1) * sizeof *starts);
    const Value *row = run->rows, *end = row + run->count * width;
    for (uint32_t k = 0; k <= span; k++) {
        row = seek(row, end, width, 0, (int64_t)first + k);
        starts[k] = (uint32_t)(row - run->rows) / (uint32_t)width;
    }
    run->starts = starts, run->first = first, run->span = (uint32_t)span;
}

void prepare(Index *index, bool complete) {
    Relation *relation = index->relation;
    if (!index->is_built) {
        const Index *primary = relation->indexes;
        for (int i = 0; i < primary->run_count; i++)
            push(index, rearrange(&primary->runs[i], relation, index->order, NULL));
        index->is_built = true;
    }
    if (complete) {
        relation->delta.high = relation->delta.low = no_rows;
        while (index->run_count > 1) merge_newest(index);
    }
    for (int i = 0; i < index->run_count; i++) add_directory(&index->runs[i], relation->width);
}

// Sorts what a buffer holds, and keeps the rows that the relation lacks as a chunk.
static void flush(Relation *relation, Buffer *buffer) {
    if (buffer->next == buffer->rows) return;
    int width = relation->width;
    const Index *known = relation->indexes;
    size_t count = sort_rows(buffer->rows, (size_t)(buffer->next - buffer->rows) / width, width);
    for (int i = 0; i < known->run_count; i++)
        count = subtract(buffer->rows, count, width, &known->runs[i]);
    buffer->next = buffer->rows;
    if (!count) return;
    buffer->chunks = reallocate(buffer->chunks, (buffer->chunk_count + 1) * sizeof(Run));
    buffer->chunks[buffer->chunk_count++] = copy_of(buffer->rows, count, width);
    buffer->chunk_rows += count;
    // Chunks may repeat each other. Uniting them now and then keeps memory in step with the result.
    if (buffer->chunk_rows > buffer->chunk_limit + 32 * CHUNK_VALUES) {
        buffer->chunks[0] = unite(buffer->chunks, buffer->chunk_count, width);
        buffer->chunk_count = 1;
        buffer->chunk_rows = buffer->chunks[0].count;
        buffer->chunk_limit = 4 * buffer->chunk_rows;
    }
}

void make_room(Relation *relation, Buffer *buffer) {
    size_t width = relation->width, used = buffer->rows ? (size_t)(buffer->end - buffer->rows) : 0;
    if (used >= CHUNK_VALUES) {
        flush(relation, buffer);
        return;
    }
    size_t values = used ? 4 * used : 16 * width;
    buffer->rows = reallocate(buffer->rows, values * sizeof(Value));
    buffer->next = buffer->rows + used;
    buffer->end = buffer->rows + values;
    if (!buffer->recent && used >= 1024 * width) {  // Any row that was inserted can fill the cache.
        buffer->recent = allocate((width << RECENT_BITS) * sizeof(Value));
        for (size_t i = 0; i < width << RECENT_BITS; i += width)
            move(buffer->recent + i, buffer->rows, (int)width);
    }
}

void insert_rows(Relation *relation, const Value *rows, size_t count) {
    for (; count--; rows += relation->width) insert(relation, 0, relation->width, rows);
}

static void flush_buffer(void *job, size_t number, int thread) {
    Relation *relation = job;
    flush(relation, &relation->buffers[number]);
    (void)thread;
}

// Returns all rows set aside since the last commit that the relation lacks.
static Run gather(Relation *relation) {
    Buffer *all = relation->buffers, *end = all + thread_count;
    ptrdiff_t elsewhere = 0;
    for (Buffer *other = all + 1; other < end; other++)
        if (other->rows) elsewhere += other->next - other->rows;
    if (elsewhere > 4096) in_parallel(thread_count, flush_buffer, relation);
    for (Buffer *each = all; each < end; each++) {
        flush(relation, each);
        if (each > all && each->chunk_count) {
            all->chunks =
                reallocate(all->chunks, (all->chunk_count + each->chunk_count) * sizeof(Run));
            memcpy(all->chunks + all->chunk_count, each->chunks, each->chunk_count * sizeof(Run));
            all->chunk_count += each->chunk_count;
            each->chunk_count = 0;
        }
        each->chunk_rows = each->chunk_limit = 0;
    }
    size_t count = all->chunk_count;
    all->chunk_count = 0;
    return count ? unite(all->chunks, count, relation->width) : (Run){.rows = no_rows};
}

static void show_progress(const Relation *relation) {
    static double shown;
    if (seconds() - shown < 0.1) return;
    shown = seconds();
    printf("progress %zu %s\n", relation->size, relation->name);
    fflush(stdout);
}

void commit(Relation *relation) {
    check_faults();
    Run added = gather(relation);
    relation->delta = whole(&added, relation->width);
    if (!added.count) return;
    relation->size += added.count;
    push(relation->indexes, added);
    for (Index *index = relation->indexes->next; index; index = index->next)
        if (index->is_built) push(index, rearrange(&added, relation, index->order, NULL));
    if (shows_progress) show_progress(relation);
}
