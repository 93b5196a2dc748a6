/* What the runtime itself costs: empty tasks, each submitted by its own call, and empty loops. */
#include <stdio.h>
#include <sys/resource.h>

#include "apps/bench/studies.h"

enum { TASKS = 200000, CHAINS = 64, LOOPS = 20000, TRIALS = 5 };

static yoke_status nothing(const yoke_task *task) {
    (void)task;
    return YOKE_OK;
}

/* With `chains` 0 the tasks are independent. Otherwise each follows the last of its chain. */
static yoke_status run_tasks(yoke_runtime *runtime, int count, int chains) {
    static char links[CHAINS];
    yoke_job job = {.cpu = nothing, .range = {1}};
    yoke_flow *flow;
    YOKE_TRY(yoke_flow_open(runtime, &flow));
    for (int task = 0; task < count; task++) {
        if (chains > 0)
            job.operands[0] = (yoke_operand){&links[task % chains], YOKE_UPDATE, 1, {YOKE_I}};
        if (yoke_submit(flow, &job) != YOKE_OK)
            break;
    }
    return yoke_flow_close(flow);
}

static yoke_status run_loops(yoke_runtime *runtime, int count, int items) {
    yoke_job job = {.cpu = nothing, .range = {items}};
    for (int loop = 0; loop < count; loop++)
        YOKE_TRY(yoke_run(runtime, &job));
    return YOKE_OK;
}

static yoke_status report(const char *name, yoke_status (*run)(yoke_runtime *, int, int),
                          yoke_runtime *runtime, int count, int shape, int trials) {
    double seconds[TRIALS];
    for (int trial = 0; trial < trials; trial++) {
        double start = yoke_now();
        YOKE_TRY(run(runtime, count, shape));
        seconds[trial] = yoke_now() - start;
    }
    printf("%-44s %7.3f us each\n", name, 1e6 * median_of(seconds, trials) / count);
    return YOKE_OK;
}

static double peak_mib(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double)usage.ru_maxrss / 1024;
}

yoke_status study_tasks(yoke_runtime *runtime) {
    YOKE_TRY(report("independent empty tasks", run_tasks, runtime, TASKS, 0, TRIALS));
    YOKE_TRY(report("64 chains of dependent tasks", run_tasks, runtime, TASKS, CHAINS, TRIALS));
    YOKE_TRY(report("empty parallel loop, an item for each worker", run_loops, runtime, LOOPS,
                    yoke_workers(runtime), TRIALS));
    double before = peak_mib();
    YOKE_TRY(report("ten million tasks in 64 chains", run_tasks, runtime, 10000000, CHAINS, 1));
    printf("They raised the peak memory by %.1f MiB\n", peak_mib() - before);
    return YOKE_OK;
}
