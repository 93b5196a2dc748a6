/* A policy decides how much of a job a device gets when it asks. It is a function of a read-only
 * view, with no state, lock or clock of its own. Work is measured in fractions of the job. */
#ifndef RUNTIME_POLICY_H
#define RUNTIME_POLICY_H

#include "runtime/support.h"

struct device_view {
    bool usable;    /* if not, the rest is 0 */
    bool measured;  /* its speed on this job is more than a prior */
    double claimed; /* work given to it so far */
    double limit;   /* how much more it can take at the speed below */

    /* Predictions, in seconds. Those of the cores assume that no GPU needs feeding. */
    double backlog; /* until it has finished what it has */
    double setup;   /* that another claim would cost, however small */
    double seconds; /* for the whole job */
    double least;   /* for its smallest task */
    double alone;   /* a factor on these, if it runs the whole job by itself */
    double feed;    /* for a GPU: the fraction of the cores' speed that it costs while it works */
};

struct view {
    double unclaimed;
    double grain;      /* the least work that can be given */
    double elapsed;    /* seconds since the job started */
    double parameter;  /* the number after the colon in the policy's name */
    bool cost_unknown; /* the job gives none, so a prediction that is not measured is a guess */
    bool gpus_may_join;
    int count;
    struct device_view devices[MAX_DEVICES]; /* the cores first */
};

struct choice {
    double work; /* 0 declines; the device asks again when anything has changed */
    double home; /* where along the job a GPU's first claim starts, from 0 to 1 */
};

struct policy {
    const char *name;
    struct choice (*choose)(const struct view *view, int device);
    bool uses_cores, uses_gpus;
    bool exact; /* it is asked even about jobs too small to share, and waits for the GPUs */
    bool takes_parameter;
    double parameter;
};

yoke_status policy_find(const char *name, struct policy *policy);

struct choice adaptive_choose(const struct view *view, int device);
struct choice static_choose(const struct view *view, int device);

#endif
