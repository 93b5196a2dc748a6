/* A loop's indices are dealt out in one run per seat, so that a repeated loop finds its data in the
 * same core's cache. A thread that finishes its run takes from the others'. */
#include "runtime/pool.h"

#include <sched.h>
#include <stdalign.h>
#include <stdlib.h>
#include <time.h>

/* Waking a sleeper takes about 50 us, so a worker spins through the gaps between back-to-back
 * calls. A thread that has watched for long starts to nap, which then adds 1% at most. */
#define SLEEP_AFTER 2e-3
#define NAP_AFTER 10e-3
#define YIELD_EVERY 20e-6
enum { NAP_NANOSECONDS = 40000, MAX_LOOPS = 32 };

struct run {
    alignas(CACHE_LINE) _Atomic int64_t next;
    int64_t end;
};

/* A loop's state is one word, so that any thread can join it, or find it gone, with one add. */
enum { OPEN = 1, UNFINISHED = 2, USER = 4 };

struct loop {
    alignas(CACHE_LINE) atomic_int state;
    alignas(CACHE_LINE) struct loop_body body; /* constant while UNFINISHED */
    struct run *runs;
};

struct worker {
    alignas(CACHE_LINE) atomic_bool asleep; /* changed under `lock` */
    pthread_mutex_t lock;
    pthread_cond_t woken;
    pthread_t thread;
    struct pool *pool;
};

struct pool {
    const struct topology *topology;
    struct pool_client client;
    struct worker *workers;
    struct run *runs;
    int seats, started;
    atomic_bool closing;
    atomic_int guest_seat; /* the last caller's; it stays taken between calls */
    atomic_int sleepers;
    atomic_int wakes_owed;
    alignas(CACHE_LINE) atomic_uint open_loops; /* bit sets over `loops` */
    alignas(CACHE_LINE) atomic_uint used_loops;
    struct loop loops[MAX_LOOPS];
};

static _Thread_local const struct worker *self;

double be_patient(struct patience *patience) {
    double now = yoke_now();
    if (patience->since == 0)
        patience->since = patience->last_yield = now;
    if (now - patience->since > NAP_AFTER) {
        nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
    } else if (now - patience->last_yield > YIELD_EVERY) {
        sched_yield();
        patience->last_yield = now;
    } else {
#ifdef __x86_64__
        __builtin_ia32_pause();
#endif
    }
    return now - patience->since;
}

/* ---- Sleeping and waking ---- */

static bool rouse(struct worker *worker) {
    pthread_mutex_lock(&worker->lock);
    bool was_asleep = atomic_exchange(&worker->asleep, false);
    pthread_mutex_unlock(&worker->lock);
    if (was_asleep) {
        worker->pool->sleepers--;
        pthread_cond_signal(&worker->woken);
    }
    return was_asleep;
}

/* Each thread wakes two others at most, so the caller pays for two system calls and not for all. */
static void pass_wakes_on(struct pool *pool) {
    int woken = 0;
    for (int seat = 0; seat < pool->seats && woken < 2 && pool->wakes_owed > 0; seat++)
        if (pool->workers[seat].asleep && seat != pool->guest_seat && rouse(&pool->workers[seat])) {
            woken++;
            pool->wakes_owed--;
        }
}

void pool_wake(struct pool *pool, int64_t workers) {
    int guest_seat = pool->guest_seat;
    int sleepers = pool->sleepers - (pool->workers[guest_seat].asleep ? 1 : 0);
    if (sleepers <= 0 || workers <= 0)
        return;
    pool->wakes_owed = (int)min64(workers + max64(0, pool->wakes_owed), sleepers);
    pass_wakes_on(pool);
}

/* A worker counts itself asleep before its last look, so new work is either seen or wakes it. */
static void sleep_until_woken(struct worker *worker, int seat) {
    struct pool *pool = worker->pool;
    pthread_mutex_lock(&worker->lock);
    worker->asleep = true;
    pool->sleepers++;
    bool has_work = pool->open_loops || pool->client.has_work(pool->client.context);
    if (pool->closing || (has_work && seat != pool->guest_seat)) {
        worker->asleep = false;
        pool->sleepers--;
    }
    while (worker->asleep)
        pthread_cond_wait(&worker->woken, &worker->lock);
    pthread_mutex_unlock(&worker->lock);
    pass_wakes_on(pool);
}

static void *work(void *arg) {
    struct worker *worker = arg;
    struct pool *pool = worker->pool;
    int seat = (int)(worker - pool->workers);
    self = worker;
    topology_bind(pool->topology, seat);
    while (!pool->closing) {
        sleep_until_woken(worker, seat);
        struct patience patience = {0};
        while (!pool->closing && seat != pool->guest_seat) {
            enum activity activity = pool->client.look(pool->client.context, seat);
            if (activity == WORKED)
                patience = (struct patience){0};
            else if (be_patient(&patience) > SLEEP_AFTER && activity == IDLE)
                break;
        }
    }
    return NULL;
}

int pool_seat(struct pool *pool) {
    return self && self->pool == pool ? (int)(self - pool->workers) : pool->guest_seat;
}

int pool_take_seat(struct pool *pool) {
    if (self && self->pool == pool)
        return pool_seat(pool);
    int seat = topology_current_seat(pool->topology);
    if (pool->guest_seat != seat)
        pool->guest_seat = seat;
    return seat;
}

/* ---- Loops ---- */

static void leave(struct pool *pool, struct loop *loop) {
    int last = UNFINISHED;
    if (atomic_fetch_sub(&loop->state, USER) != USER + last ||
        !atomic_compare_exchange_strong(&loop->state, &last, 0))
        return;
    struct loop_body body = loop->body;
    pool->used_loops &= ~(1U << (loop - pool->loops));
    body.finish(body.finish_arg);
}

/* For a thread that has joined the loop. */
static bool run_indices(struct pool *pool, struct loop *loop, int seat, bool just_one) {
    bool ran = false;
    unsigned bit = 1U << (loop - pool->loops);
    /* Once one thread has found every run empty, the others need not look. */
    for (int i = 0; i < pool->seats && pool->open_loops & bit; i++) {
        struct run *run = &loop->runs[(seat + i) % pool->seats];
        for (int64_t index; run->next < run->end && (index = run->next++) < run->end;) {
            loop->body.run(loop->body.arg, index);
            ran = true;
            if (just_one)
                return true;
        }
    }
    if (pool->open_loops & bit && atomic_fetch_and(&loop->state, ~OPEN) & OPEN)
        pool->open_loops &= ~bit;
    return ran;
}

bool pool_help(struct pool *pool, int seat, bool just_one) {
    bool ran = false;
    for (unsigned open = pool->open_loops; open && !ran; open &= open - 1) {
        struct loop *loop = &pool->loops[__builtin_ctz(open)];
        /* These come from other cores, and can travel while this thread queues to join. */
        __builtin_prefetch(&loop->body);
        __builtin_prefetch(&pool->runs[(loop - pool->loops) * pool->seats + seat], 1);
        if (atomic_fetch_add(&loop->state, USER) & OPEN)
            ran = run_indices(pool, loop, seat, just_one);
        leave(pool, loop);
    }
    return ran;
}

bool pool_has_work(struct pool *pool) {
    return pool->open_loops != 0;
}

/* Returns the loop, joined. If every slot is taken the cores are busy enough: the loop is run here
 * and now, and NULL returned. */
static struct loop *post(struct pool *pool, struct loop_body body) {
    unsigned used = pool->used_loops, slot;
    do {
        if (used == ~0U) {
            for (int64_t index = 0; index < body.count; index++)
                body.run(body.arg, index);
            body.finish(body.finish_arg);
            return NULL;
        }
        slot = (unsigned)__builtin_ctz(~used);
    } while (!atomic_compare_exchange_weak(&pool->used_loops, &used, used | 1U << slot));

    struct loop *loop = &pool->loops[slot];
    loop->body = body;
    int64_t start = 0;
    for (int seat = 0; seat < pool->seats; seat++) {
        atomic_store_explicit(&loop->runs[seat].next, start, memory_order_relaxed);
        start += body.count / pool->seats + (seat < body.count % pool->seats ? 1 : 0);
        loop->runs[seat].end = start;
    }
    /* The bit goes first, since whoever closes the loop clears it. */
    pool->open_loops |= 1U << slot;
    loop->state += USER | UNFINISHED | OPEN;
    pool_wake(pool, body.count - 1);
    return loop;
}

void pool_post(struct pool *pool, struct loop_body body) {
    struct loop *loop = post(pool, body);
    if (loop)
        leave(pool, loop);
}

static void set_flag(void *flag) {
    *(atomic_bool *)flag = true;
}

void pool_for(struct pool *pool, int64_t count, void (*run)(void *, int64_t), void *arg) {
    if (count <= 1 || pool->seats == 1) {
        for (int64_t index = 0; index < count; index++)
            run(arg, index);
        return;
    }
    int seat = pool_take_seat(pool);
    alignas(CACHE_LINE) atomic_bool finished = false;
    struct loop *loop = post(pool, (struct loop_body){run, arg, count, set_flag, &finished});
    if (loop) {
        run_indices(pool, loop, seat, false);
        leave(pool, loop);
    }
    for (struct patience patience = {0}; !atomic_load(&finished);)
        be_patient(&patience);
}

/* ---- Life ---- */

yoke_status pool_open(const struct topology *topology, struct pool_client client,
                      struct pool **opened) {
    size_t seats = (size_t)topology->seats;
    struct pool *pool = *opened = allocate_aligned(sizeof *pool);
    if (!pool)
        return out_of_memory();
    pool->topology = topology;
    pool->client = client;
    pool->seats = topology->seats;
    pool->guest_seat = topology_current_seat(topology);
    pool->workers = allocate_aligned(seats * sizeof *pool->workers);
    pool->runs = allocate_aligned(MAX_LOOPS * seats * sizeof *pool->runs);
    if (!pool->workers || !pool->runs)
        return out_of_memory();
    for (size_t slot = 0; slot < MAX_LOOPS; slot++)
        pool->loops[slot].runs = pool->runs + slot * seats;
    for (size_t seat = 0; seat < seats; seat++)
        pool->workers[seat] = (struct worker){
            .lock = PTHREAD_MUTEX_INITIALIZER, .woken = PTHREAD_COND_INITIALIZER, .pool = pool};
    for (; pool->started < pool->seats; pool->started++) {
        struct worker *worker = &pool->workers[pool->started];
        YOKE_TRY(start_thread(&worker->thread, work, worker));
    }
    return YOKE_OK;
}

void pool_close(struct pool *pool) {
    if (!pool)
        return;
    pool->closing = true;
    for (int seat = 0; seat < pool->started; seat++)
        rouse(&pool->workers[seat]);
    for (int seat = 0; seat < pool->started; seat++)
        pthread_join(pool->workers[seat].thread, NULL);
    free(pool->workers);
    free(pool->runs);
    free(pool);
}
