/* The cores as a device: they claim items together, and run them as one loop of tasks. */
#ifndef RUNTIME_CORES_H
#define RUNTIME_CORES_H

#include "runtime/job.h"

/* Claims items and posts their tasks to the pool, if the scheduler has any at `epoch`.
 * `gpus_active` wakes every worker, and `unattended` keeps tasks short, for GPUs that are driven
 * only between them. */
bool cores_claim(yoke_runtime *runtime, uint64_t epoch, bool gpus_active, bool unattended);

/* Runs a whole job, which the scheduler never sees. */
void cores_run(yoke_runtime *runtime, struct job *job);

#endif
