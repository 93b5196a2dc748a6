/* The life of a job, from the call to its return. */
#include <math.h>

#include "runtime/cores.h"
#include "runtime/pages.h"
#include "runtime/runtime.h"

/* No GPU gets data up and a result back in less than this, so shorter jobs skip the scheduler. */
#define TOO_SMALL_SECONDS 50e-6
/* A generous link, for judging whether a GPU that has not started could help. */
#define HOPED_FOR_LINK 40e9

static void consider_starting_cuda(yoke_runtime *runtime, const struct job *job, double seconds) {
    const yoke_job *spec = job->spec;
    struct policy policy = scheduler_policy(&runtime->scheduler);
    if (!policy.uses_gpus || !(spec->gpu || spec->gpu_symbol))
        return;
    if (policy.exact || !spec->cpu) {
        yoke_wait_devices(runtime);
        return;
    }
    for (int i = 0; i < job->operand_count; i++)
        if (!job->operands[i].data->kept)
            seconds -= (double)box_area(job->operands[i].plain.bytes) / HOPED_FOR_LINK;
    devices_note_forgone(runtime, fmax(0, seconds));
}

static void schedule(yoke_runtime *runtime, struct job *job) {
    /* Plain data needs the cores whichever device computes, so they wake while that is decided. */
    if (!job->keeps)
        pool_wake(runtime->pool, MAX_WORKERS);
    for (int i = 0; i < job->operand_count; i++) {
        const struct operand *operand = &job->operands[i];
        if (operand->access == YOKE_WRITE && !operand->data->kept)
            pages_populate(runtime->pool, operand->data, operand->data->bytes);
    }
    yoke_status status = scheduler_submit(&runtime->scheduler, job, yoke_now());
    job_note(job, status);
    if (status != YOKE_OK)
        return;
    work_until_done(runtime, job);
    scheduler_retire(&runtime->scheduler, job);
}

static void finish_reductions(yoke_runtime *runtime, struct job *job) {
    for (int i = 0; i < job->operand_count && job->status == YOKE_OK; i++) {
        const struct operand *operand = &job->operands[i];
        if (operand->access != YOKE_REDUCE)
            continue;
        struct box bytes = operand_bytes(operand, job_block(job, job_items(job)));
        job_note(job, bring_to_host(runtime, operand->data, bytes, YOKE_UPDATE));
        if (job->status == YOKE_OK)
            reduction_finish(job, i);
    }
}

yoke_status yoke_run(yoke_runtime *runtime, const yoke_job *spec) {
    if (!runtime || !spec)
        return yoke_fail(YOKE_INVALID, "yoke_run: the %s is NULL", runtime ? "job" : "runtime");
    struct job job;
    YOKE_TRY(job_init(&job, runtime, spec));
    if (box_empty(job_items(&job)))
        return YOKE_OK;
    YOKE_TRY(data_bind(&runtime->store, &job));
    job.one_core_seconds = cores_seconds(runtime, &job, 1);

    double seconds = cores_seconds(runtime, &job, useful_workers(runtime, &job));
    bool small = seconds < TOO_SMALL_SECONDS && runtime->small_jobs_inline && !job.keeps &&
                 spec->cpu && cost_is_given(&spec->cost);
    if (small) {
        cores_run(runtime, &job);
    } else {
        if (runtime->cuda != CUDA_SETTLED)
            consider_starting_cuda(runtime, &job, seconds);
        schedule(runtime, &job);
    }
    finish_reductions(runtime, &job);
    workspaces_free(&job);
    if (!small)
        data_unbind(&runtime->store, &job);
    return job.status == YOKE_OK ? YOKE_OK : yoke_fail(job.status, "%s", job.message);
}

void yoke_for(yoke_runtime *runtime, int64_t count, void (*body)(void *, int64_t), void *arg) {
    pool_for(runtime->pool, count, body, arg);
}
