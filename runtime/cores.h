/* The cores as a device: they claim items together, and run them as one loop of tasks. */
#ifndef RUNTIME_CORES_H
#define RUNTIME_CORES_H

#include "runtime/job.h"

/* What the GPUs need of the cores just now. */
struct gpu_load {
    bool active;     /* some GPU has work */
    bool unattended; /* and no worker held back for it, so tasks must be short */
    int feeders;     /* workers held back, in all */
};

/* Claims items and posts their tasks to the pool, if the scheduler has any at `epoch`. */
bool cores_claim(yoke_runtime *runtime, uint64_t epoch, struct gpu_load gpus);

/* Runs a whole job, which the scheduler never sees. */
void cores_run(yoke_runtime *runtime, struct job *job);

#endif
