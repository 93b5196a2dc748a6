/* What a free thread does next. Feeding a GPU comes first: on a large node, a core that copies is
 * worth many that compute. Since a compute task may be long, a few workers near each busy GPU are
 * held back from those. */
#include "runtime/cores.h"
#include "runtime/runtime.h"

struct attendance {
    bool worked;
    struct gpu_load load;
    bool undecided; /* some idle GPU has yet to ask for the newest work */
    bool reserved;  /* this seat is held back */
    bool watching;  /* this seat must not sleep */
};

/* A job's caller serves far GPUs too, so that no job depends on a worker being awake. */
static struct attendance attend(yoke_runtime *runtime, int seat, bool is_caller) {
    struct attendance found = {0};
    for (int device = 1, count = runtime->device_count; device < count; device++) {
        struct gpu *gpu = runtime->gpus[device];
        int rank = gpu->feeder_rank[seat];
        if (!gpu_needs_driving(gpu))
            continue;
        if (rank >= 0 || is_caller) {
            found.worked |= gpu_drive(gpu);
            found.worked |= channel_help(&gpu->up);
            found.worked |= channel_help(&gpu->down);
        }
        found.undecided |= gpu_needs_driving(gpu) && !gpu->active;
        if (gpu->active) {
            int feeders = gpu->feeders;
            found.load.active = true;
            found.load.unattended |= feeders == 0;
            found.load.feeders += feeders;
            found.reserved |= rank >= 0 && rank < feeders;
            found.watching |= rank == 0 || found.reserved;
        }
    }
    return found;
}

bool attend_gpus(yoke_runtime *runtime) {
    return attend(runtime, 0, true).worked;
}

static enum activity look(yoke_runtime *runtime, int seat, bool is_caller) {
    /* The GPUs choose before the cores, so that their feeders are held back in time. */
    uint64_t epoch = runtime->scheduler.epoch;
    struct attendance gpus = attend(runtime, seat, is_caller);
    bool worked = !gpus.undecided && cores_claim(runtime, epoch, gpus.load);
    if (!gpus.worked && !gpus.undecided && !gpus.reserved)
        worked |= pool_help(runtime->pool, seat, gpus.load.active);
    return worked || gpus.worked ? WORKED : gpus.watching ? WATCHING : IDLE;
}

enum activity look_for_work(void *runtime, int seat) {
    return look(runtime, seat, false);
}

void work_until_done(yoke_runtime *runtime, const struct job *job) {
    int seat = pool_take_seat(runtime->pool);
    for (struct patience patience = {0}; !job->done;) {
        if (look(runtime, seat, true) == WORKED)
            patience = (struct patience){0};
        else
            be_patient(&patience);
    }
}
