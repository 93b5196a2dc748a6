#include "runtime/ledger.h"

#include <math.h>

#include "runtime/device.h"

/* A GPU whose home is this near to the start of a run of open items starts there instead. */
#define SLIVER 0.02

void ledger_update(struct ledger *ledger, double now) {
    double passed = fmax(0, now - ledger->updated), core_speed = 1;
    ledger->updated += passed;
    for (int device = ledger->devices - 1; device >= 0; device--) {
        struct account *account = ledger->accounts[device];
        if (account->held_items == 0)
            continue;
        account->active += device == CORES ? passed * fmax(core_speed, 0.25) : passed;
        core_speed -= account->quote.feed;
    }
}

static double quoted(const struct account *account, double work) {
    return account->quote.setup + account->claims * account->quote.each_claim +
           work * account->quote.seconds;
}

/* Work in progress is invisible, so the time taken only bounds the pace: the device has done no
 * more than it claimed, and no less than it committed. Within the bounds, history stands. */
double ledger_pace(const struct ledger *ledger, int device) {
    const struct account *account = ledger->accounts[device];
    if (account->claimed == 0 || ledger->crowded)
        return account->pace.shared;
    double slowest =
        account->done > 0 ? account->active / quoted(account, account->done) : INFINITY;
    return fmax(1e-6, clamp(account->pace.shared,
                            account->active / quoted(account, account->claimed), slowest));
}

void ledger_describe(const struct ledger *ledger, struct view *view) {
    const struct job *job = ledger->job;
    view->unclaimed = 0;
    for (int i = 0; i < ledger->open.count; i++)
        view->unclaimed += job_work(job, ledger->open.boxes[i]);
    view->grain = 1 / (double)job_grains(job, job_items(job), job->axis);
    view->elapsed = ledger->updated - ledger->started;
    view->parameter = ledger->policy.parameter;

    for (int device = 0; device < view->count; device++) {
        const struct account *account = ledger->accounts[device];
        const struct quote *quote = &account->quote;
        double pace = ledger_pace(ledger, device);
        if (!view->devices[device].usable)
            continue;
        /* A device that is overdue still has something left to do. */
        double backlog = fmax(pace * quoted(account, account->claimed) - account->active,
                              0.1 * pace * quote->seconds * (account->claimed - account->done));
        view->devices[device] = (struct device_view){
            .usable = true,
            .measured = account->pace.known || account->done > 0,
            .claimed = account->claimed,
            .limit = quote->limit < 1 ? fmax(0, quote->limit - account->claimed) : 1,
            .backlog = account->held_items > 0 ? backlog : 0,
            .setup = pace * (quote->each_claim + (account->claimed > 0 ? 0 : quote->setup)),
            .seconds = pace * quote->seconds,
            .least = pace * quote->least,
            .alone = view->unclaimed > 1 - 1e-9 ? account->pace.alone / pace : 1,
            .feed = quote->feed,
        };
    }
}

/* Where a GPU carries on, so that its share stays in one piece: at its home, or its cursor. */
static int64_t start_of(const struct ledger *ledger, int device, double home) {
    const struct job *job = ledger->job;
    const struct account *account = ledger->accounts[device];
    return account->claimed > 0 ? account->cursor : job_cut(job, job_items(job), job->axis, home);
}

/* The cores eat from the far end. So does a GPU whose own place is taken, from the largest run. */
static struct box run_to_eat(const struct ledger *ledger, int device) {
    const struct job *job = ledger->job;
    struct box best = ledger->open.boxes[0];
    for (int i = 1; i < ledger->open.count; i++) {
        struct box run = ledger->open.boxes[i];
        if (device == CORES ? run.hi[job->axis] > best.hi[job->axis]
                            : job_work(job, run) > job_work(job, best))
            best = run;
    }
    return best;
}

struct box ledger_pick(const struct ledger *ledger, int device, struct choice choice) {
    const struct job *job = ledger->job;
    int axis = job->axis;
    int64_t grain = job->grain[axis], start = start_of(ledger, device, choice.home);
    for (int i = 0; device != CORES && i < ledger->open.count; i++) {
        struct box run = ledger->open.boxes[i];
        if (start < run.lo[axis] || start >= run.hi[axis])
            continue;
        double before = job_work(job, box_slice(run, axis, run.lo[axis], start));
        if (before > SLIVER && choice.work < job_work(job, run))
            run.lo[axis] = start;
        int64_t end = job_cut(job, run, axis, choice.work / job_work(job, run));
        return box_slice(run, axis, run.lo[axis],
                         min64(run.hi[axis], max64(end, run.lo[axis] + grain)));
    }
    struct box run = run_to_eat(ledger, device);
    int64_t last_grain = run.lo[axis] + (job_grains(job, run, axis) - 1) * grain;
    int64_t begin = job_cut(job, run, axis, 1 - choice.work / job_work(job, run));
    return box_slice(run, axis, min64(begin, last_grain), run.hi[axis]);
}
