/* Noise only ever adds time, so the estimate is the least of the last few samples: no spike can
 * spoil it. A device that gets no work gives no samples, so it is now and then presumed faster than
 * it seemed, at intervals that grow while it keeps losing. */
#include "runtime/history.h"

#include <math.h>

#define BENEFIT_OF_DOUBT 0.7

static uint64_t mix(uint64_t hash, uint64_t value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 29;
}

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

static double estimate(const struct record *record) {
    double least = INFINITY;
    for (int i = 0; i < SAMPLES && i < record->samples; i++)
        least = fmin(least, record->pace[i]);
    return least;
}

static bool due_for_trial(const struct record *record) {
    return record->skips >= 1 << 2 * record->trials;
}

double history_pace(struct history *history, struct history_key key) {
    const struct record *rough = record_for(history, key.rough);
    /* One sample of another shape may be a spike, and must not keep a device from a first try. */
    double pace = rough->samples >= SAMPLES ? estimate(rough) : 1;
    const struct record *exact = record_for(history, key.exact);
    pace = exact->samples > 0 ? estimate(exact) : pace;
    return due_for_trial(exact) ? BENEFIT_OF_DOUBT * fmin(pace, 1) : pace;
}

static void add_sample(struct record *record, double pace) {
    for (int i = SAMPLES - 1; i > 0; i--)
        record->pace[i] = record->pace[i - 1];
    record->pace[0] = (float)pace;
    record->samples += record->samples < SAMPLES;
}

static void end_trial(struct record *record) {
    record->skips = 0;
    record->trials += record->trials < 5;
}

void history_add(struct history *history, struct history_key key, double pace) {
    add_sample(record_for(history, key.rough), pace);
    struct record *exact = record_for(history, key.exact);
    add_sample(exact, pace);
    if (due_for_trial(exact))
        end_trial(exact);
}

void history_skip(struct history *history, struct history_key key) {
    struct record *exact = record_for(history, key.exact);
    if (due_for_trial(exact))
        end_trial(exact);
    else
        exact->skips++;
}
