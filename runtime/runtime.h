/* The runtime as a whole. Locks nest in this order: a GPU's driver lock, the scheduler's, the
 * store's, a job's. No kernel or copy runs under the last three. */
#ifndef RUNTIME_RUNTIME_H
#define RUNTIME_RUNTIME_H

#include "runtime/gpu.h"
#include "runtime/pool.h"
#include "runtime/settings.h"

enum cuda_state { CUDA_DORMANT, CUDA_STARTING, CUDA_SETTLED };

struct yoke_runtime {
    struct settings settings;
    struct topology topology;
    struct pool *pool;
    struct scheduler scheduler;
    struct store store;
    atomic_bool small_jobs_inline; /* the policy and the settings allow it */

    struct device cores;
    alignas(CACHE_LINE) atomic_bool cores_asking; /* one thread at a time claims for them */
    _Atomic uint64_t cores_asked;                 /* as in struct gpu */

    /* By device index, from 1. An entry is set before `device_count` admits it. */
    alignas(CACHE_LINE) struct gpu *gpus[MAX_DEVICES];
    atomic_int device_count;

    atomic_bool awaited, closing; /* tell the starter to hurry, or to stop */
    pthread_mutex_t start_lock;   /* guards the rest */
    pthread_cond_t settled;
    _Atomic enum cuda_state cuda;
    pthread_t starter;
    bool has_starter;
    double forgone; /* seconds that a GPU might have saved while CUDA was dormant */
    char why_no_cuda[MESSAGE_SIZE];
};

/* ---- devices.c ---- */

yoke_status devices_open(yoke_runtime *runtime);
void devices_close(yoke_runtime *runtime);

/* Starts CUDA once the seconds passed here add up to what starting it takes. */
void devices_note_forgone(yoke_runtime *runtime, double seconds);

/* ---- work.c ---- */

/* Drives and feeds every GPU for a moment. True if anything moved. */
bool attend_gpus(yoke_runtime *runtime);

/* A worker's one look for something to do. */
enum activity look_for_work(void *runtime, int seat);

/* Works until the job is done. */
void work_until_done(yoke_runtime *runtime, const struct job *job);

/* ---- keep.c ---- */

/* Makes an access by the host possible, helping with any download that it needs. */
yoke_status bring_to_host(yoke_runtime *runtime, struct yoke_data *data, struct box bytes,
                          yoke_access access);

#endif
