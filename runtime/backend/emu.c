/* A GPU made of threads, one for each queue, so that every GPU path but the CUDA kernels can run
 * on any machine. It is stricter than a real one: fresh memory is poisoned, queues are delayed at
 * random, and a copy that does not join its own memory to pinned memory loses the device. */
#include "runtime/backend/backend.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/support.h"

#define CAPACITY (4096 * MIB)

struct operation {
    enum { COPY, ZERO, LAUNCH, MARK } kind;
    struct move move;
    task_function function;
    yoke_task *task;
    bool fails;
    struct operation *next;
};

struct queue {
    struct emu *emu;
    pthread_t thread;
    pthread_cond_t changed;
    struct operation *head, **tail; /* the head stays in the list while it runs */
    uint64_t recorded;
    _Atomic uint64_t reached;
    unsigned seed;
};

/* A block of device memory, or of pinned host memory. */
struct block {
    const char *start;
    size_t bytes;
    enum memory_kind kind;
    struct block *next;
};

struct emu {
    pthread_mutex_t lock; /* guards the lists, `used` and `closing` */
    struct queue queues[QUEUES];
    int threads;
    struct block *blocks;
    size_t used;
    bool closing;
    int64_t until_fault;
    atomic_bool lost;
};

static void perform(struct queue *queue, const struct operation *operation) {
    if (operation->fails)
        queue->emu->lost = true;
    if (queue->emu->lost)
        return;
    if (rand_r(&queue->seed) % 8 == 0)
        sched_yield();
    switch (operation->kind) {
    case COPY:
        cpu_backend.copy(NULL, 0, &operation->move);
        break;
    case ZERO:
        cpu_backend.zero(NULL, 0, operation->move.to, operation->move.width);
        break;
    case LAUNCH:
        operation->function(operation->task);
        break;
    case MARK:
        queue->reached++;
        break;
    }
}

static void *serve(void *arg) {
    struct queue *queue = arg;
    struct emu *emu = queue->emu;
    pthread_mutex_lock(&emu->lock);
    while (queue->head || !emu->closing) {
        struct operation *operation = queue->head;
        if (!operation) {
            pthread_cond_wait(&queue->changed, &emu->lock);
            continue;
        }
        pthread_mutex_unlock(&emu->lock);
        perform(queue, operation);
        pthread_mutex_lock(&emu->lock);
        queue->head = operation->next;
        if (!queue->head) {
            queue->tail = &queue->head;
            pthread_cond_broadcast(&queue->changed);
        }
        free(operation);
    }
    pthread_mutex_unlock(&emu->lock);
    return NULL;
}

static yoke_status enqueue(struct emu *emu, int index, struct operation operation) {
    struct operation *queued = malloc(sizeof *queued);
    if (!queued)
        return out_of_memory();
    *queued = operation;
    queued->fails = operation.kind != MARK && --emu->until_fault == 0;
    struct queue *queue = &emu->queues[index];
    pthread_mutex_lock(&emu->lock);
    *queue->tail = queued;
    queue->tail = &queued->next;
    pthread_cond_broadcast(&queue->changed);
    pthread_mutex_unlock(&emu->lock);
    return YOKE_OK;
}

static void emu_close(void *unit) {
    struct emu *emu = unit;
    pthread_mutex_lock(&emu->lock);
    emu->closing = true;
    pthread_mutex_unlock(&emu->lock);
    for (int i = 0; i < emu->threads; i++) {
        pthread_cond_broadcast(&emu->queues[i].changed);
        pthread_join(emu->queues[i].thread, NULL);
    }
    for (struct block *next; emu->blocks; emu->blocks = next) {
        next = emu->blocks->next;
        free(emu->blocks);
    }
    free(emu);
}

static yoke_status emu_open(const struct unit_options *options, void **unit, struct specs *specs) {
    void *core;
    YOKE_TRY(cpu_backend.open(options, &core, specs));
    cpu_backend.close(core);
    snprintf(specs->model, sizeof specs->model, "emulated GPU");
    specs->memory = CAPACITY;
    specs->up = specs->down = specs->rate.bytes / 2;
    specs->latency = 50e-6;

    struct emu *emu = malloc(sizeof *emu);
    if (!emu)
        return out_of_memory();
    *emu = (struct emu){.lock = PTHREAD_MUTEX_INITIALIZER, .until_fault = options->fault_at};
    for (; emu->threads < QUEUES; emu->threads++) {
        struct queue *queue = &emu->queues[emu->threads];
        *queue = (struct queue){.emu = emu,
                                .changed = PTHREAD_COND_INITIALIZER,
                                .tail = &queue->head,
                                .seed = (unsigned)(options->index * QUEUES + emu->threads)};
        yoke_status status = start_thread(&queue->thread, serve, queue);
        if (status != YOKE_OK) {
            emu_close(emu);
            return status;
        }
    }
    *unit = emu;
    return YOKE_OK;
}

static yoke_status remember(struct emu *emu, const void *start, size_t bytes,
                            enum memory_kind kind) {
    struct block *block = malloc(sizeof *block);
    if (!block)
        return out_of_memory();
    pthread_mutex_lock(&emu->lock);
    *block = (struct block){start, bytes, kind, emu->blocks};
    emu->blocks = block;
    emu->used += kind == MEMORY_DEVICE ? bytes : 0;
    pthread_mutex_unlock(&emu->lock);
    return YOKE_OK;
}

static void forget(void *unit, const void *start) {
    struct emu *emu = unit;
    pthread_mutex_lock(&emu->lock);
    struct block **link = &emu->blocks;
    while (*link && (*link)->start != start)
        link = &(*link)->next;
    struct block *block = *link;
    if (block) {
        *link = block->next;
        emu->used -= block->kind == MEMORY_DEVICE ? block->bytes : 0;
    }
    pthread_mutex_unlock(&emu->lock);
    free(block);
}

static yoke_status emu_allocate(void *unit, size_t bytes, void **memory) {
    struct emu *emu = unit;
    pthread_mutex_lock(&emu->lock);
    bool fits = bytes <= CAPACITY - emu->used;
    pthread_mutex_unlock(&emu->lock);
    if (!fits)
        return yoke_fail(YOKE_NO_MEMORY, "the emulated GPU is out of memory");
    YOKE_TRY(cpu_backend.allocate(NULL, bytes, memory));
    memset(*memory, 0xff, bytes); /* a NaN in every precision */
    yoke_status status = remember(emu, *memory, bytes, MEMORY_DEVICE);
    if (status != YOKE_OK)
        cpu_backend.release(NULL, *memory);
    return status;
}

static void emu_release(void *unit, void *memory) {
    forget(unit, memory);
    cpu_backend.release(NULL, memory);
}

static yoke_status emu_pin(void *unit, const void *memory, size_t bytes) {
    return remember(unit, memory, bytes, MEMORY_PINNED);
}

static enum memory_kind emu_classify(void *unit, const void *memory, size_t bytes) {
    struct emu *emu = unit;
    enum memory_kind kind = MEMORY_PAGEABLE;
    pthread_mutex_lock(&emu->lock);
    for (const struct block *block = emu->blocks; block; block = block->next) {
        uintptr_t offset = (uintptr_t)memory - (uintptr_t)block->start;
        if (offset < block->bytes && bytes <= block->bytes - offset)
            kind = block->kind;
    }
    pthread_mutex_unlock(&emu->lock);
    return kind;
}

static yoke_status emu_copy(void *unit, int queue, const struct move *move) {
    size_t last = move->lines - 1;
    enum memory_kind to = emu_classify(unit, move->to, last * move->to_pitch + move->width);
    enum memory_kind from = emu_classify(unit, move->from, last * move->from_pitch + move->width);
    bool up = queue == QUEUE_UP;
    if ((up ? to : from) != MEMORY_DEVICE || (up ? from : to) != MEMORY_PINNED)
        return yoke_fail(YOKE_DEVICE_FAILED, "a copy is outside device memory or pinned memory");
    return enqueue(unit, queue, (struct operation){.kind = COPY, .move = *move});
}

static yoke_status emu_zero(void *unit, int queue, void *memory, size_t bytes) {
    return enqueue(unit, queue,
                   (struct operation){.kind = ZERO, .move = {.to = memory, .width = bytes}});
}

static yoke_status emu_launch(void *unit, int queue, task_function function, yoke_task *task) {
    return enqueue(unit, queue,
                   (struct operation){.kind = LAUNCH, .function = function, .task = task});
}

static yoke_status emu_record(void *unit, int queue, uint64_t *mark) {
    YOKE_TRY(enqueue(unit, queue, (struct operation){.kind = MARK}));
    *mark = ++((struct emu *)unit)->queues[queue].recorded;
    return YOKE_OK;
}

static yoke_status emu_poll(void *unit, int queue, uint64_t *reached) {
    struct emu *emu = unit;
    *reached = emu->queues[queue].reached;
    return emu->lost ? yoke_fail(YOKE_DEVICE_FAILED, "injected fault") : YOKE_OK;
}

static void emu_wait(void *unit) {
    struct emu *emu = unit;
    pthread_mutex_lock(&emu->lock);
    for (int i = 0; i < QUEUES; i++)
        while (emu->queues[i].head)
            pthread_cond_wait(&emu->queues[i].changed, &emu->lock);
    pthread_mutex_unlock(&emu->lock);
}

const struct backend emu_backend = {
    .kind = "emu",
    .runs_cpu_functions = true,
    .open = emu_open,
    .close = emu_close,
    .allocate = emu_allocate,
    .release = emu_release,
    .pin = emu_pin,
    .unpin = forget,
    .classify = emu_classify,
    .copy = emu_copy,
    .zero = emu_zero,
    .launch = emu_launch,
    .record = emu_record,
    .poll = emu_poll,
    .wait = emu_wait,
};
