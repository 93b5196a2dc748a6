/* What the cores and every GPU have in common. */
#ifndef RUNTIME_DEVICE_H
#define RUNTIME_DEVICE_H

#include "runtime/backend/backend.h"
#include "runtime/support.h"

enum { CORES = 0 }; /* their index among the devices */

/* The cores have one set for each seat, or every task would fight for the same cache line. */
struct counters {
    _Alignas(CACHE_LINE) _Atomic int64_t tasks;
    _Atomic int64_t bytes_in, bytes_out;
    _Atomic int64_t busy_ns;
    _Atomic int64_t work_ns; /* what one core would need for the same items, by the prior */
};

struct device {
    int index;
    char name[16];
    const struct backend *backend;
    void *unit;
    struct specs specs;
    struct counters *counters;
    int counter_sets;
    char failure[160]; /* written once, before `failed` */
    atomic_bool failed;
};

static inline int64_t nanoseconds(double seconds) {
    return (int64_t)(seconds * 1e9) + 1;
}

#endif
