/* How far off the priors were on earlier runs. It lives in memory only. */
#ifndef RUNTIME_HISTORY_H
#define RUNTIME_HISTORY_H

#include "runtime/quote.h"

enum { RECORDS = 2048, SAMPLES = 3 };

struct record {
    uint64_t key;
    float pace[SAMPLES]; /* measured time over predicted time */
    int samples;
    int skips, trials;
};

/* A cache: a new record replaces whichever has its slot. */
struct history {
    struct record records[RECORDS];
};

/* A job on a device is filed twice: under its exact shape, and under its rough duration. */
struct history_key {
    uint64_t exact, rough;
};

struct history_key history_key(const struct job *job, int device, const struct quote *quote);

/* The factor by which to multiply a quote. */
double history_pace(struct history *history, struct history_key key);

void history_add(struct history *history, struct history_key key, double pace);

/* Notes that the device was given none of the job. */
void history_skip(struct history *history, struct history_key key);

#endif
