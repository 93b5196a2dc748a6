/* The queue of submitted jobs that wait for nothing but a thread. It has no lock: each cell carries
 * the turn at which it may next be filled or emptied, after Vyukov's bounded queue. */
#ifndef RUNTIME_READY_H
#define RUNTIME_READY_H

#include <stdalign.h>

#include "runtime/support.h"

enum { READY_CELLS = 8192 };

/* All zeroes is an empty queue. */
struct ready {
    alignas(CACHE_LINE) _Atomic uint64_t pushed;
    alignas(CACHE_LINE) _Atomic uint64_t popped;
    alignas(CACHE_LINE) struct cell {
        _Atomic uint64_t turn; /* twice the lap, and one more while it is full */
        struct node *node;
    } cells[READY_CELLS];
};

/* False if the queue is full. */
bool ready_push(struct ready *ready, struct node *node);

/* NULL if it is empty. */
struct node *ready_pop(struct ready *ready);

static inline bool ready_any(struct ready *ready) {
    return ready->popped < ready->pushed;
}

#endif
