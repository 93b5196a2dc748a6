/* Noise only ever adds time, so the estimate is the least of the last few samples: no spike can
 * spoil it. A device that gets no work gives no samples, so it is now and then presumed faster than
 * it seemed, at intervals that grow while it keeps losing. */
#include "runtime/history.h"

#include <math.h>
#include <string.h>

/* A device that has never run a job alone is tried if its prior comes this close to winning. */
#define BENEFIT_OF_DOUBT 0.8
enum { MOST_TRIALS = 5 }; /* after which the interval stays at 2048 runs */

struct history_key history_key(const struct job *job, int device, const struct quote *quote) {
    uint64_t hash = mix(mix((uint64_t)device, (uintptr_t)job->spec->cpu), (uintptr_t)quote->kernel);
    for (const char *letter = job->name; *letter; letter++)
        hash = mix(hash, (unsigned char)*letter);
    for (int i = 0; i < job->operand_count; i++) {
        const struct operand *operand = &job->operands[i];
        hash = mix(hash, (uint64_t)operand->size << 8 | (uint64_t)(operand->axis[0] + 1) << 5 |
                             operand->access << 2 | (quote->pinned[i] ? 2U : 0U) |
                             (operand->data->kept ? 1U : 0U));
    }
    double seconds = quote->setup + quote->seconds;
    struct history_key key = {.rough = mix(hash, (uint64_t)ilogb(seconds))};
    key.exact = mix(hash, (uint64_t)llround(8 * log2(job->one_core_seconds)));
    for (int axis = AXIS_I; axis <= AXIS_K; axis++)
        key.exact = mix(key.exact, (uint64_t)job->range[axis]);
    return key;
}

static struct record *record_for(struct history *history, uint64_t key) {
    struct record *record = &history->records[key % RECORDS];
    if (record->key != key)
        *record = (struct record){.key = key};
    return record;
}

static double estimate(const struct series *series, int least_count, double otherwise) {
    double least = INFINITY;
    for (int i = 0; i < series->count; i++)
        least = fmin(least, series->paces[i]);
    if (series->count < least_count)
        return otherwise;
    /* A first run is usually a cold one, so by itself it is only half believed. */
    return series->count == 1 && least > otherwise ? fmax(sqrt(least * otherwise), least / 2)
                                                   : least;
}

static bool due_for_trial(const struct series *series) {
    return series->skips >= 2 << 2 * series->trials;
}

struct pace history_pace(struct history *history, struct history_key key, bool typical) {
    /* One sample of another shape may be a spike, and must not keep a device from a first try. */
    double prior = estimate(&record_for(history, key.rough)->alone, SAMPLES, 1);
    const struct record *record = record_for(history, key.exact);
    struct pace pace = {estimate(&record->alone, 1, estimate(&record->shared, 1, prior))};
    pace.shared = estimate(&record->shared, 1, pace.alone);
    pace.known = record->alone.count + record->shared.count > 0 && !due_for_trial(&record->alone);
    if (due_for_trial(&record->shared))
        pace.shared = fmin(pace.shared, estimate(&record->alone, SAMPLES, prior));
    /* A first try is no use if moving kept data would spoil the sample. */
    if (due_for_trial(&record->alone) && (typical || record->alone.count > 0))
        pace.alone = fmin(pace.alone, prior) * (record->alone.count ? 1 : BENEFIT_OF_DOUBT);
    return pace;
}

static void note(struct series *series, bool sampled, double pace) {
    bool was_on_trial = due_for_trial(series);
    series->trials += was_on_trial && series->trials < MOST_TRIALS;
    series->skips = sampled || was_on_trial ? 0 : series->skips + 1;
    if (!sampled)
        return;
    memmove(series->paces + 1, series->paces, (SAMPLES - 1) * sizeof *series->paces);
    series->paces[0] = (float)pace;
    series->count += series->count < SAMPLES;
}

void history_add(struct history *history, struct history_key key, double share, double pace) {
    bool alone = share > 1 - 1e-9;
    note(&record_for(history, key.rough)->alone, alone, pace);
    struct record *record = record_for(history, key.exact);
    note(&record->alone, alone, pace);
    note(&record->shared, share > 0 && !alone, pace);
}
