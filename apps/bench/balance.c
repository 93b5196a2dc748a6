/* Whether the default policy ever loses: to a single device, or to a fixed split. */
#include <math.h>
#include <stdio.h>

#include "apps/bench/studies.h"

enum { ADAPTIVE, CPU_ONLY, GPU_ONLY, POLICIES };
static const char *const policies[POLICIES] = {"adaptive", "cpu-only", "gpu-only"};

/* A first call happens once, and one timing is too noisy to judge by. So the whole list is run in
 * several passes, each on fresh runtimes that know nothing, with the policies in each order. Later
 * calls are medians already, and need only one pass in each order. */
enum { ORDERS = 6, PASSES = 2 * ORDERS };
#define SECONDS_EACH 0.008

/* The promise: within this fraction, or this many seconds, of the better single device. */
#define TOLERANCE 0.05
#define TOLERANCE_SECONDS 20e-6

enum { FIRST, LATER };

struct study {
    yoke_runtime *runtimes[POLICIES];
    int pass, index;
    double seconds[MOST_CASES][2][POLICIES][PASSES];
    double share[MOST_CASES];
};

static yoke_status time_policies(void *context, struct problem *problem) {
    struct study *study = context;
    for (int turn = 0; turn < POLICIES; turn++) {
        int policy = (study->pass + (study->pass % ORDERS < POLICIES ? turn : 2 * turn)) % POLICIES;
        struct timing timing;
        YOKE_TRY(measure_yoke(study->runtimes[policy], problem,
                              study->pass < ORDERS ? SECONDS_EACH : 0, &timing));
        study->seconds[study->index][FIRST][policy][study->pass] = timing.first;
        study->seconds[study->index][LATER][policy][study->pass] = timing.median;
    }
    if (study->pass < ORDERS)
        study->share[study->index] += gpu_share(study->runtimes[ADAPTIVE]) / ORDERS;
    study->index++;
    return YOKE_OK;
}

static yoke_status run_pass(yoke_runtime *runtime, const struct cases *cases, struct study *study) {
    yoke_status status = YOKE_OK;
    for (int policy = 0; policy < POLICIES && status == YOKE_OK; policy++)
        status = open_started(policies[policy], NULL, NULL, &study->runtimes[policy]);
    study->index = 0;

    if (status == YOKE_OK)
        status = for_each_problem(runtime, cases, time_policies, study);
    for (int policy = 0; policy < POLICIES; policy++) {
        yoke_close(study->runtimes[policy]);
        study->runtimes[policy] = NULL;
    }
    return status;
}

struct verdict {
    int kept;
    double worst; /* ratio, among the cases that are more than TOLERANCE_SECONDS behind */
    const char *worst_case;
};

static void judge(double times[POLICIES][PASSES], int passes, const char *name,
                  struct verdict *verdict) {
    double medians[POLICIES];
    for (int policy = 0; policy < POLICIES; policy++) {
        medians[policy] = median_of(times[policy], passes);
        printf(" %9.3f", 1e3 * medians[policy]);
    }
    double best = fmin(medians[CPU_ONLY], medians[GPU_ONLY]), ratio = medians[ADAPTIVE] / best;
    bool behind = medians[ADAPTIVE] - best > TOLERANCE_SECONDS,
         kept = !behind || ratio <= 1 + TOLERANCE;
    printf(" %5.2f%c", ratio, kept ? ' ' : '!');
    verdict->kept += kept;
    if (behind && ratio > verdict->worst) {
        verdict->worst = ratio;
        verdict->worst_case = name;
    }
}

yoke_status study_balance(yoke_runtime *runtime, const struct cases *cases) {
    static struct study study;
    for (study.pass = 0; study.pass < PASSES; study.pass++)
        YOKE_TRY(run_pass(runtime, cases, &study));

    struct verdict verdicts[2] = {{0, 1, "none"}, {0, 1, "none"}};
    printf("%-28s %36s %36s\n%-28s", "", "first call, ms", "later calls, ms", "case");
    for (int when = FIRST; when <= LATER; when++)
        printf(" %9s %9s %9s %5s ", policies[ADAPTIVE], policies[CPU_ONLY], policies[GPU_ONLY],
               "ratio");
    puts("  GPU");
    for (int i = 0; i < cases->count; i++) {
        printf("%-28s", cases->names[i]);
        for (int when = FIRST; when <= LATER; when++)
            judge(study.seconds[i][when], when == FIRST ? PASSES : ORDERS, cases->names[i],
                  &verdicts[when]);
        printf(" %3.0f%%\n", 100 * study.share[i]);
    }
    for (int when = FIRST; when <= LATER; when++)
        printf("%s calls: %d of %d within 5%% or 20 us of the better device. Worst: %.2f (%s)\n",
               when == FIRST ? "First" : "Later", verdicts[when].kept, cases->count,
               verdicts[when].worst, verdicts[when].worst_case);
    return YOKE_OK;
}

static yoke_status time_policy(yoke_runtime *runtime, struct problem *problem, const char *policy,
                               struct timing *timing) {
    YOKE_TRY(yoke_set_policy(runtime, policy));
    YOKE_TRY(measure_yoke(runtime, problem, 0.3, timing));
    printf("%-20s %-13s %9.2f ms, first call %9.2f ms, GPU %3.0f%%\n", problem->name, policy,
           1e3 * timing->median, 1e3 * timing->first, 100 * gpu_share(runtime));
    return YOKE_OK;
}

/* Lowers the GPU's share from 1 until the time is clearly past its least. */
static yoke_status sweep_splits(void *runtime, struct problem *problem) {
    struct timing timings[POLICIES], fixed;
    for (int policy = 0; policy < POLICIES; policy++)
        YOKE_TRY(time_policy(runtime, problem, policies[policy], &timings[policy]));
    double best = timings[GPU_ONLY].median, single = fmin(best, timings[CPU_ONLY].median);
    for (int percent = 97; percent > 0; percent -= 3) {
        char policy[32];
        snprintf(policy, sizeof policy, "static:0.%02d", percent);
        YOKE_TRY(time_policy(runtime, problem, policy, &fixed));
        best = fmin(best, fixed.median);
        if (fixed.median > 1.15 * best)
            break;
    }
    printf("%s: adaptive takes %.3f of the better single device's time, and %.3f of the best fixed "
           "split's\n\n",
           problem->name, timings[ADAPTIVE].median / single, timings[ADAPTIVE].median / best);
    YOKE_TRY(yoke_set_policy(runtime, policies[ADAPTIVE]));
    return problem_check(problem, runtime);
}

yoke_status study_split(yoke_runtime *runtime, const struct cases *cases) {
    return for_each_problem(runtime, cases, sweep_splits, runtime);
}
