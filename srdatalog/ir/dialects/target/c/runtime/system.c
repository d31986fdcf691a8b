// Memory, failures and threads.
#include "internal.h"

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

int thread_count = 1;
bool shows_progress;

void stop(const char *reason, long detail) {
    printf("%s %ld\n", reason, detail);
    fflush(stdout);
    _exit(1);
}

void *reallocate(void *block, size_t bytes) {
    block = realloc(block, bytes ? bytes : 1);
    if (!block) stop("memory", 0);
    return block;
}

void *allocate(size_t bytes) {
    char *block = reallocate(NULL, bytes);
#ifdef MADV_HUGEPAGE  // Faulting in small pages would take longer than filling them.
    size_t skip = -(uintptr_t)block % 4096;
    if (bytes >= 4 << 20) madvise(block + skip, bytes - skip, MADV_HUGEPAGE);
#endif
    return block;
}

void *allocate_zeros(size_t bytes) { return memset(allocate(bytes), 0, bytes); }

double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static atomic_int first_fault = INT_MAX;

Value fail(int fault) {
    int known = atomic_load(&first_fault);
    while (fault < known && !atomic_compare_exchange_weak(&first_fault, &known, fault)) {
    }
    return 0;
}

void check_faults(void) {
    if (first_fault != INT_MAX) stop("fault", first_fault);
}

// Threads take the numbers of a job one by one, so a slow one holds up only its own thread.
static struct {
    pthread_mutex_t lock;
    pthread_cond_t posted, finished;
    void (*work)(void *job, size_t number, int thread);
    void *job;
    size_t count;
    atomic_size_t next;
    int helpers, busy;
    bool is_open;
} pool = {
    .lock = PTHREAD_MUTEX_INITIALIZER,
    .posted = PTHREAD_COND_INITIALIZER,
    .finished = PTHREAD_COND_INITIALIZER,
};
static _Thread_local bool is_working;
static _Thread_local int this_thread;

static void take_work(void) {
    is_working = true;
    for (size_t number; (number = pool.next++) < pool.count;)
        pool.work(pool.job, number, this_thread);
    is_working = false;
}

static void *help(void *number) {
    this_thread = (int)(intptr_t)number;
    pthread_mutex_lock(&pool.lock);
    for (;;) {
        while (!pool.is_open) pthread_cond_wait(&pool.posted, &pool.lock);
        pool.busy++;
        pthread_mutex_unlock(&pool.lock);
        take_work();
        pthread_mutex_lock(&pool.lock);
        pool.is_open = false;
        if (--pool.busy == 0) pthread_cond_signal(&pool.finished);
    }
    return NULL;
}

void in_parallel(size_t count, void (*work)(void *job, size_t number, int thread), void *job) {
    if (count < 2 || thread_count < 2 || is_working) {
        for (size_t number = 0; number < count; number++) work(job, number, this_thread);
        return;
    }
    for (pthread_t helper; pool.helpers + 1 < thread_count; pool.helpers++) {
        if (pthread_create(&helper, NULL, help, (void *)(intptr_t)(pool.helpers + 1))) break;
        pthread_detach(helper);
    }
    pthread_mutex_lock(&pool.lock);
    pool.work = work, pool.job = job, pool.count = count, pool.is_open = true;
    pool.next = 0;
    pthread_cond_broadcast(&pool.posted);
    pthread_mutex_unlock(&pool.lock);
    take_work();
    pthread_mutex_lock(&pool.lock);
    pool.is_open = false;
    while (pool.busy) pthread_cond_wait(&pool.finished, &pool.lock);
    pthread_mutex_unlock(&pool.lock);
}

typedef struct {
    Task *task;
    const Value *rows;
    size_t count, slices;
    int width;
} Slicing;

static void run_slice(void *job, size_t number, int thread) {
    Slicing *s = job;
    size_t low = s->count * number / s->slices, high = s->count * (number + 1) / s->slices;
    s->task->run((Range){s->rows + low * s->width, s->rows + high * s->width, NULL}, thread);
}

// Slices ignore keys, so the rows of one heavy key are shared out like any others. Work that
// took little time in the last round stays on this thread, as waking another would cost more.
void for_slices(Task *task, Range rows, int width) {
    size_t count = (size_t)(rows.high - rows.low) / width, most = (size_t)thread_count * 128;
    if (count < 2 || thread_count < 2) {
        task->run(rows, 0);
        return;
    }
    double began = seconds(), expected = task->seconds_per_row * (double)count;
    if (expected > 0 && expected < 100e-6) {
        task->run(rows, 0);
    } else {
        Slicing slicing = {task, rows.low, count, count < most ? count : most, width};
        in_parallel(slicing.slices, run_slice, &slicing);
    }
    task->seconds_per_row = (seconds() - began + 1e-9) / (double)count;
}
