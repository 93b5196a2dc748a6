#include "runtime/scheduler.h"

#include <stdlib.h>

#include "runtime/device.h"
#include "runtime/ledger.h"

static void ask_again(struct ledger *ledger) {
    for (int device = 0; device < ledger->devices; device++)
        ledger->accounts[device]->declined = false;
}

void scheduler_set_devices(struct scheduler *scheduler, int devices, enum cuda_state cuda) {
    pthread_mutex_lock(&scheduler->lock);
    scheduler->devices = devices;
    scheduler->cuda = cuda;
    for (struct ledger *ledger = scheduler->ledgers; ledger; ledger = ledger->next)
        ask_again(ledger);
    scheduler->epoch++;
    pthread_mutex_unlock(&scheduler->lock);
}

void scheduler_set_policy(struct scheduler *scheduler, struct policy policy) {
    pthread_mutex_lock(&scheduler->lock);
    scheduler->policy = policy;
    pthread_mutex_unlock(&scheduler->lock);
}

struct policy scheduler_policy(struct scheduler *scheduler) {
    pthread_mutex_lock(&scheduler->lock);
    struct policy policy = scheduler->policy;
    pthread_mutex_unlock(&scheduler->lock);
    return policy;
}

static void price(struct scheduler *scheduler, struct ledger *ledger, int device, size_t budget) {
    struct account *account = ledger->accounts[device];
    account->quote.able = false;
    if (device == CORES || (ledger->policy.uses_gpus && !scheduler->lost[device]))
        scheduler->quote(scheduler->context, ledger->job, device, budget, &account->quote);
    if (account->quote.able) {
        account->key = history_key(ledger->job, device, &account->quote);
        /* Trying the cores must not drag kept data off a GPU, where the next job wants it. */
        account->pace = history_pace(&scheduler->history, account->key,
                                     account->quote.typical || device != CORES);
    }
}

/* A GPU that finishes starting joins the jobs that are under way. */
static yoke_status open_accounts(struct scheduler *scheduler, struct ledger *ledger) {
    for (; ledger->devices < scheduler->devices; ledger->devices++) {
        if (!(ledger->accounts[ledger->devices] = calloc(1, sizeof(struct account))))
            return out_of_memory();
        price(scheduler, ledger, ledger->devices, SIZE_MAX);
    }
    return YOKE_OK;
}

/* Marks who may take part, and returns how many. The cores stand in whenever no GPU can. */
static int mark_usable(const struct scheduler *scheduler, const struct ledger *ledger,
                       struct view *view) {
    int usable = 0;
    view->count = ledger->devices;
    view->cost_unknown = !cost_is_given(&ledger->job->spec->cost);
    view->gpus_may_join = ledger->policy.uses_gpus && job_has_gpu_function(ledger->job) &&
                          (scheduler->cuda == CUDA_STARTING ||
                           (scheduler->cuda == CUDA_DORMANT && view->cost_unknown));
    for (int device = view->count - 1; device >= 0; device--) {
        bool welcome = device != CORES
                           ? !scheduler->lost[device]
                           : usable == 0 || (scheduler->cores_allowed && ledger->policy.uses_cores);
        view->devices[device] =
            (struct device_view){.usable = welcome && ledger->accounts[device]->quote.able};
        usable += view->devices[device].usable;
    }
    return usable;
}

static bool anything_held(const struct ledger *ledger) {
    for (int device = 0; device < ledger->devices; device++)
        if (ledger->accounts[device]->held_items > 0)
            return true;
    return false;
}

/* Follows every change to a ledger: ends the job, or lets the devices know. */
static void settle(struct scheduler *scheduler, struct ledger *ledger) {
    if (ledger->job->status != YOKE_OK)
        ledger->open.count = 0;
    ask_again(ledger);
    if (ledger->open.count > 0) {
        scheduler->epoch++;
    } else if (!anything_held(ledger)) {
        struct ledger **link = &scheduler->ledgers;
        while (*link != ledger)
            link = &(*link)->next;
        *link = ledger->next;
        if (ledger->job->node) {
            ledger->next = scheduler->finished;
            scheduler->finished = ledger;
        } else {
            ledger->job->done = true;
        }
    }
}

yoke_status scheduler_submit(struct scheduler *scheduler, struct job *job, double now) {
    struct ledger *ledger = job->ledger = calloc(1, sizeof *ledger);
    if (!ledger)
        return out_of_memory();
    ledger->job = job;
    ledger->started = ledger->updated = now;
    job_note(job, region_add(&ledger->open, job_items(job)));

    pthread_mutex_lock(&scheduler->lock);
    ledger->policy = scheduler->policy;
    job_note(job, open_accounts(scheduler, ledger));
    struct ledger **link = &scheduler->ledgers;
    for (struct ledger *other = *link; other; other = other->next) {
        other->crowded = ledger->crowded = true;
        link = other->job->spec->priority >= job->spec->priority ? &other->next : link;
    }
    ledger->next = *link;
    *link = ledger;
    scheduler->detached += job->node != NULL;
    settle(scheduler, ledger);
    pthread_mutex_unlock(&scheduler->lock);
    return YOKE_OK;
}

struct job *scheduler_take_finished(struct scheduler *scheduler) {
    if (!scheduler->finished)
        return NULL;
    pthread_mutex_lock(&scheduler->lock);
    struct ledger *ledger = scheduler->finished;
    if (ledger) {
        scheduler->finished = ledger->next;
        scheduler->detached--;
    }
    pthread_mutex_unlock(&scheduler->lock);
    return ledger ? ledger->job : NULL;
}

static void learn(struct scheduler *scheduler, const struct ledger *ledger) {
    struct view view;
    mark_usable(scheduler, ledger, &view);
    for (int device = 0; device < view.count; device++) {
        const struct account *account = ledger->accounts[device];
        if (view.devices[device].usable)
            history_add(&scheduler->history, account->key,
                        account->quote.typical ? account->done : 0, ledger_pace(ledger, device));
    }
}

void scheduler_retire(struct scheduler *scheduler, struct job *job) {
    struct ledger *ledger = job->ledger;
    pthread_mutex_lock(&scheduler->lock);
    if (job->status == YOKE_OK && !ledger->crowded)
        learn(scheduler, ledger);
    pthread_mutex_unlock(&scheduler->lock);
    for (int device = 0; device < ledger->devices; device++) {
        region_clear(&ledger->accounts[device]->held);
        free(ledger->accounts[device]);
    }
    region_clear(&ledger->open);
    free(ledger);
}

/* A job that every device declines, and none is working on, would wait for ever. */
static bool all_declined(const struct ledger *ledger, const struct view *view) {
    for (int device = 0; device < view->count; device++)
        if (view->devices[device].usable && !ledger->accounts[device]->declined)
            return false;
    return !anything_held(ledger);
}

static bool offer(struct scheduler *scheduler, struct ledger *ledger, int device, double now,
                  struct claim *claim) {
    struct job *job = ledger->job;
    struct view view;
    job_note(job, open_accounts(scheduler, ledger));
    if (mark_usable(scheduler, ledger, &view) == 0)
        job_note(job, yoke_fail(YOKE_NO_DEVICE, "%s has no CPU function, and no GPU can run it",
                                job->name));
    if (job->status != YOKE_OK) {
        settle(scheduler, ledger);
        return false;
    }
    if (device >= view.count || !view.devices[device].usable)
        return false;

    struct account *account = ledger->accounts[device];
    ledger_update(ledger, now);
    ledger_describe(ledger, &view);
    struct choice choice = ledger->policy.choose(&view, device);
    account->declined = !(choice.work > 0);
    if (account->declined && !all_declined(ledger, &view))
        return false;
    if (account->declined)
        choice.work = 1;

    struct box items = ledger_pick(ledger, device, choice);
    *claim = (struct claim){job, items, &account->quote, ledger_pace(ledger, device),
                            account->claimed == 0};
    job_note(job, region_add(&account->held, items));
    job_note(job, region_remove(&ledger->open, items));
    account->held_items += box_area(items);
    account->claimed += job_work(job, items);
    account->claims++;
    account->cursor = items.hi[job->axis];
    settle(scheduler, ledger);
    return true;
}

bool scheduler_next(struct scheduler *scheduler, int device, uint64_t epoch, double now,
                    struct claim *claim) {
    bool found = false;
    pthread_mutex_lock(&scheduler->lock);
    struct ledger *first = epoch == scheduler->epoch ? scheduler->ledgers : NULL;
    for (struct ledger *ledger = first, *next; ledger && !found; ledger = next) {
        next = ledger->next;
        bool declined = device < ledger->devices && ledger->accounts[device]->declined;
        found = ledger->open.count > 0 && !declined && offer(scheduler, ledger, device, now, claim);
    }
    /* The device has yet to look at the jobs after this one. */
    if (found && claim->job->ledger->next)
        scheduler->epoch++;
    pthread_mutex_unlock(&scheduler->lock);
    return found;
}

void scheduler_commit(struct scheduler *scheduler, struct job *job, int device, struct box items,
                      double now) {
    struct ledger *ledger = job->ledger;
    pthread_mutex_lock(&scheduler->lock);
    struct account *account = ledger->accounts[device];
    ledger_update(ledger, now);
    if (region_overlap(&account->held, items) != box_area(items))
        job_note(job, yoke_fail(YOKE_SYSTEM, "%s: a device committed items that it did not hold",
                                job->name));
    job_note(job, region_remove(&account->held, items));
    account->held_items -= box_area(items);
    account->done += job_work(job, items);
    settle(scheduler, ledger);
    pthread_mutex_unlock(&scheduler->lock);
}

static void reopen(struct ledger *ledger, int device, double now) {
    struct account *account = ledger->accounts[device];
    ledger_update(ledger, now);
    for (int i = 0; i < account->held.count; i++)
        job_note(ledger->job, region_add(&ledger->open, account->held.boxes[i]));
    account->held.count = 0;
    account->held_items = 0;
    account->claimed = account->done;
}

void scheduler_give_back(struct scheduler *scheduler, struct job *job, int device, size_t budget,
                         double now) {
    pthread_mutex_lock(&scheduler->lock);
    reopen(job->ledger, device, now);
    price(scheduler, job->ledger, device, budget);
    job->ledger->accounts[device]->quote.typical = false;
    settle(scheduler, job->ledger);
    pthread_mutex_unlock(&scheduler->lock);
}

void scheduler_lose(struct scheduler *scheduler, int device, double now) {
    pthread_mutex_lock(&scheduler->lock);
    scheduler->lost[device] = true;
    for (struct ledger *ledger = scheduler->ledgers, *next; ledger; ledger = next) {
        next = ledger->next;
        if (device < ledger->devices)
            reopen(ledger, device, now);
        settle(scheduler, ledger);
    }
    pthread_mutex_unlock(&scheduler->lock);
}
