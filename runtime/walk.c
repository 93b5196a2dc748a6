/* A claim is cut so that uploads, kernels and downloads overlap.
 *
 * Where one input follows I and another J, as in GEMM, tasks grow a square from one corner, strip
 * by strip: after a fraction f of each input has arrived, f^2 of the work is possible, which no
 * other order beats. The first square takes its inputs in steps along K, so that it computes while
 * they arrive. Other jobs go in plain strips. */
#include "runtime/walk.h"

#include <math.h>

/* A task or step should move data for this long, to be worth its launch. */
#define LEAST_COPY_SECONDS 80e-6
/* A GPU that shares a job reports its progress at least this often, if there is time to. */
#define REPORT_SECONDS 1e-3
/* Strips leave lines of at least this many bytes: cores copy shorter ones at half the speed. */
extern int yoke_tune[16];
#define MOST_TASKS (2 * yoke_tune[6])
enum { LEAST_LINE = 1024, MOST_REPORTS = 8, MOST_STEPS = 16 };
/* How much a byte going down holds up the bytes going up. */
#define INTERFERENCE 0.8

/* Seconds that an area needs of each part of the pipeline. */
struct demand {
    double up, down, compute;
    double up_along[3]; /* the part of `up` that follows each axis */
    double up_only[2];  /* that follows I but not J, and J but not I */
    double per_task;    /* downloading one task's partial results */
};

static struct demand measure(const struct walk *walk) {
    const struct job *job = walk->claim.job;
    const struct quote *quote = walk->claim.quote;
    struct demand demand = {.compute = quote->compute * job_work(job, walk->area)};
    for (int i = 0; i < job->operand_count; i++) {
        const struct operand *operand = &job->operands[i];
        double bytes = (double)box_area(operand_bytes(operand, job_block(job, walk->area)));
        bool sent =
            !walk->claim.first && quote->cells.count == 1 && !operand_follows(operand, job->axis);
        double up = sent ? 0 : bytes * quote->missing[i] / quote->up;
        demand.up += up;
        for (int axis = AXIS_I; axis <= AXIS_K; axis++)
            demand.up_along[axis] += operand_follows(operand, axis) ? up : 0;
        for (int axis = AXIS_I; axis <= AXIS_J; axis++)
            if (operand_follows(operand, axis) && !operand_follows(operand, 1 - axis))
                demand.up_only[axis] += up;
        if (operand->access == YOKE_REDUCE)
            demand.per_task += bytes / quote->down;
        else if (operand_is_written(operand) && !operand->data->kept)
            demand.down += bytes / quote->down;
    }
    return demand;
}

static double task_count(const struct walk *walk, const struct demand *demand) {
    double moving = demand->up_along[AXIS_I] + demand->up_along[AXIS_J] + demand->down;
    double tasks = fmin(fmin(moving, demand->up + demand->down) / LEAST_COPY_SECONDS, MOST_TASKS);
    if (job_work(walk->claim.job, walk->claim.items) < 1 - 1e-9)
        tasks = fmax(tasks, fmin(demand->compute / REPORT_SECONDS, MOST_REPORTS));
    if (demand->per_task > 0)
        tasks = fmin(tasks, fmax(demand->up, demand->compute) / (8 * demand->per_task));
    return fmax(1, tasks);
}

static int64_t strip_length(const struct job *job, int axis, double wanted) {
    int64_t length = (int64_t)wanted;
    for (int i = 0; i < job->operand_count; i++)
        if (job->operands[i].axis[0] == axis && job->operands[i].extent[1] > 1)
            length = max64(length, LEAST_LINE / job->operands[i].size);
    return round_length(length, job->grain[axis], 1);
}

/* The time for the whole area if the first square has side `f`. A large one wastes no kernel time
 * at the start, but lets downloads begin only when it is complete. */
static double predict(const struct demand *d, double f, double strips) {
    double first = fmax(f * d->up, f * f * d->compute);
    double g = clamp(d->up / (2 * d->compute), f, 1); /* where the kernels are last starved */
    double kernels = fmax(first + (1 - f * f) * d->compute, g * d->up + (1 - g * g) * d->compute);
    return fmax(kernels + d->down / strips,
                first + d->down + INTERFERENCE * fmax(0, d->up - first));
}

static double best_first_side(const struct demand *demand, double strips) {
    double best = 1 / strips;
    for (int count = 2; demand->up_along[AXIS_K] > 0 && count <= ceil(strips); count++) {
        double f = fmin(1, count / strips);
        if (predict(demand, f, strips) < 0.999 * predict(demand, best, strips))
            best = f;
    }
    return best;
}

/* Sets the strips and the first task's corner. Returns the seconds of its upload that follow K. */
static double plan_tasks(struct walk *walk) {
    const struct job *job = walk->claim.job;
    struct demand demand = measure(walk);
    double tasks = task_count(walk, &demand), side = 1 / tasks;
    if (tasks >= 2 && demand.up_only[AXIS_I] > 0 && demand.up_only[AXIS_J] > 0 &&
        job->range[AXIS_I] > 1 && job->range[AXIS_J] > 1) {
        double longest =
            (double)max64(box_length(walk->area, AXIS_I), box_length(walk->area, AXIS_J));
        side = best_first_side(&demand, tasks / 2);
        for (int axis = AXIS_I; axis <= AXIS_J; axis++) {
            int64_t strip = walk->strip[axis] = strip_length(job, axis, 2 * longest / tasks);
            int64_t strips = max64(1, llround(side * longest / (double)strip));
            walk->reached[axis] = min64(walk->area.hi[axis], walk->area.lo[axis] + strips * strip);
        }
    } else {
        int axis = job->axis;
        axis = demand.up_along[1 - axis] > 2 * demand.up_along[axis] && job->range[1 - axis] > 1
                   ? 1 - axis
                   : axis;
        walk->strip[axis] = strip_length(job, axis, (double)box_length(walk->area, axis) / tasks);
        walk->reached[axis] = min64(walk->area.hi[axis], walk->area.lo[axis] + walk->strip[axis]);
        side = job_grains(job, walk->area, axis) == 1 ? 1 : side;
    }
    return side * demand.up_along[AXIS_K];
}

static void set_step(struct walk *walk, int64_t k) {
    const struct job *job = walk->claim.job;
    int64_t size = walk->claim.quote->cells.size[AXIS_K];
    walk->cell.lo[AXIS_K] = k - k % size;
    walk->cell.hi[AXIS_K] = min64(job->range[AXIS_K], walk->cell.lo[AXIS_K] + size);
    walk->step.lo[AXIS_K] = k;
    walk->step.hi[AXIS_K] = min64(walk->cell.hi[AXIS_K], k + walk->step_length);
}

/* Only a claim's first cell needs cutting up: later ones overlap with the one before. */
static void enter_cell(struct walk *walk, int64_t i, int64_t j, bool first) {
    const struct job *job = walk->claim.job;
    const int64_t *size = walk->claim.quote->cells.size;
    struct box cell = {{i - i % size[AXIS_I], j - j % size[AXIS_J]}};
    for (int axis = AXIS_I; axis <= AXIS_J; axis++)
        cell.hi[axis] = min64(job->range[axis], cell.lo[axis] + size[axis]);
    walk->cell = job_block(job, cell);
    walk->area = box_intersect(cell, walk->claim.items);
    walk->reached[AXIS_I] = walk->area.hi[AXIS_I];
    walk->reached[AXIS_J] = walk->area.hi[AXIS_J];

    double steps = 1;
    if (first && size[AXIS_K] == job->range[AXIS_K])
        steps = clamp(plan_tasks(walk) / (2 * LEAST_COPY_SECONDS), 1, MOST_STEPS);
    walk->step_length =
        round_length((int64_t)ceil((double)size[AXIS_K] / steps), job->grain[AXIS_K], 2);
    walk->step =
        job_block(job, (struct box){{i, j}, {walk->reached[AXIS_I], walk->reached[AXIS_J]}});
    set_step(walk, 0);
}

void walk_start(struct walk *walk, struct claim claim) {
    walk->claim = claim;
    enter_cell(walk, claim.items.lo[AXIS_I], claim.items.lo[AXIS_J], true);
}

/* Adds a strip to the shorter side of the square. */
static bool next_task(struct walk *walk) {
    struct box square = {{walk->area.lo[0], walk->area.lo[1]},
                         {walk->reached[0], walk->reached[1]}};
    int axis = box_length(square, AXIS_I) <= box_length(square, AXIS_J) ? AXIS_I : AXIS_J;
    if (square.hi[axis] == walk->area.hi[axis])
        axis = 1 - axis;
    if (square.hi[axis] == walk->area.hi[axis])
        return false;
    walk->reached[axis] = min64(walk->area.hi[axis], square.hi[axis] + walk->strip[axis]);
    walk->step =
        job_block(walk->claim.job, box_slice(square, axis, square.hi[axis], walk->reached[axis]));
    walk->step_length = walk->claim.job->range[AXIS_K];
    set_step(walk, 0);
    return true;
}

bool walk_advance(struct walk *walk) {
    struct box claim = walk->claim.items, area = walk->area;
    if (walk->step.hi[AXIS_K] < walk->claim.job->range[AXIS_K])
        set_step(walk, walk->step.hi[AXIS_K]);
    else if (next_task(walk))
        return true;
    else if (area.hi[AXIS_J] < claim.hi[AXIS_J])
        enter_cell(walk, area.lo[AXIS_I], area.hi[AXIS_J], false);
    else if (area.hi[AXIS_I] < claim.hi[AXIS_I])
        enter_cell(walk, area.hi[AXIS_I], claim.lo[AXIS_J], false);
    else
        return false;
    return true;
}
