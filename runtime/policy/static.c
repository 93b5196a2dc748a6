/* A fixed split: the GPUs share a given fraction equally, and the cores get the rest. */
#include "runtime/policy/policy.h"

static double quota(const struct view *view, int device) {
    int gpus = 0;
    for (int other = 1; other < view->count; other++)
        gpus += view->devices[other].usable;
    double on_gpus = gpus == 0 ? 0 : view->devices[0].usable ? view->parameter : 1;
    if (!view->devices[device].usable)
        return 0;
    return device == 0 ? 1 - on_gpus : on_gpus / gpus;
}

/* What is left of a quota, if that rounds to at least one grain. */
static double owed(const struct view *view, int device) {
    double left = quota(view, device) - view->devices[device].claimed;
    return left >= view->grain / 2 ? left : 0;
}

struct choice static_choose(const struct view *view, int device) {
    struct choice choice = {owed(view, device), 0};
    bool others_owed = false;
    for (int other = 0; other < view->count; other++) {
        others_owed |= other != device && owed(view, other) > 0;
        choice.home += other > 0 && other < device ? quota(view, other) : 0;
    }
    /* The last to be served takes what rounding left over. */
    if (!others_owed && quota(view, device) > 0)
        choice.work = view->unclaimed;
    return choice;
}
