/* One job's accounts with each device, private to the scheduler and guarded by its lock. */
#ifndef RUNTIME_LEDGER_H
#define RUNTIME_LEDGER_H

#include "runtime/scheduler.h"

struct account {
    struct quote quote;
    struct history_key key;
    struct pace pace; /* from history, when the job began */
    struct region held;
    int64_t held_items; /* the region's area; it stays right even if the region ran out of memory */
    int claims;
    double claimed, done;
    double active;  /* seconds for which it has held items, less the cores' time spent feeding */
    int64_t cursor; /* where its last claim ended */
    bool declined;  /* since the accounts last changed */
};

struct ledger {
    struct job *job;
    struct policy policy;
    struct region open;
    double started, updated;
    bool crowded; /* other jobs ran beside it, so its times say nothing of its own speed */
    int devices;  /* that have an account */
    struct account *accounts[MAX_DEVICES];
    struct ledger *next;
};

/* Brings the devices' active times up to `now`. */
void ledger_update(struct ledger *ledger, double now);

/* How much slower than its quote a device seems to be. */
double ledger_pace(const struct ledger *ledger, int device);

/* Fills in the predictions for the devices that the view marks usable. */
void ledger_describe(const struct ledger *ledger, struct view *view);

/* The open items that best match a choice. */
struct box ledger_pick(const struct ledger *ledger, int device, struct choice choice);

#endif
