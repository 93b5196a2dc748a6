/* Checking a product without repeating it.
 *
 * The usual test compares C x with A (B x) for a random x. But a bound on its rounding sums over a
 * whole row, and in single precision at n = 8192 it would pass a C of zeros. So here the random
 * vector only finds the rows most likely to be wrong. Those are recomputed in extended precision,
 * and judged entry by entry. */
#include <math.h>
#include <stdlib.h>

#include "apps/common/check.h"
#include "apps/common/wide.h"
#include "apps/io/failure.h"
#include "apps/io/memory.h"
#include "apps/io/mix.h"
#include "apps/io/parallel.h"

enum { SUSPECT_ROWS = 4 };

struct product {
    yoke_runtime *runtime;
    struct matrix a, b, c;
    bool flipped; /* these are the transposes of B, A and C */

    /* Scratch, named for its length. */
    struct wide *k, *n, *m, *other_m;
};

static yoke_status judge_row(const struct product *job, int64_t row) {
    for (int64_t col = 0; col < job->a.cols; col++)
        job->k[col] = widen(matrix_at(&job->a, row, col));
    wide_apply(job->runtime, matrix_flipped(&job->b), job->k, job->n);
    for (int64_t col = 0; col < job->c.cols; col++) {
        const struct wide *exact = &job->n[col];
        struct element found = matrix_at(&job->c, row, col);
        long long at[2] = {(job->flipped ? col : row) + 1, (job->flipped ? row : col) + 1};
        if (!isfinite(exact->size))
            return refuse("row %lld, column %lld comes of NaN or infinity, and cannot be verified",
                          at[0], at[1]);
        long double error = hypotl(found.re - exact->re, found.im - exact->im);
        long double allowed = wide_tolerance(job->c.type, job->a.cols, exact);
        if (!(error <= allowed))
            return refuse("row %lld, column %lld is off by %.3Lg, and rounding explains only %.3Lg",
                          at[0], at[1], error, allowed);
    }
    return YOKE_OK;
}

/* Leaves each row's relative error in m[row].size. Each column of B is weighted by the inverse of
 * its size, so that a large one does not drown the others. */
static void screen_rows(const struct product *job) {
    for (int64_t index = 0; index < job->b.rows; index++)
        job->k[index] = (struct wide){.size = 1};
    wide_apply(job->runtime, matrix_flipped(&job->b), job->k, job->n);
    for (int64_t col = 0; col < job->b.cols; col++) {
        uint64_t bits = mix_draw(0, (uint64_t)col);
        long double size = 1 + (long double)bits * 0x1p-64L;
        size /= job->n[col].size > 0 ? job->n[col].size : 1;
        job->n[col] = (struct wide){bits & 1 ? size : -size, 0, size};
    }
    wide_apply(job->runtime, job->b, job->n, job->k);
    wide_apply(job->runtime, job->a, job->k, job->m);
    wide_apply(job->runtime, job->c, job->n, job->other_m);
    for (int64_t row = 0; row < job->c.rows; row++) {
        struct wide *expected = &job->m[row], *found = &job->other_m[row];
        long double error = hypotl(found->re - expected->re, found->im - expected->im);
        long double relative = error == 0 ? 0 : error / expected->size;
        expected->size = isnan(relative) ? INFINITY : relative;
    }
}

static yoke_status judge_product(const struct product *job) {
    if (job->c.rows > SUSPECT_ROWS)
        screen_rows(job);
    for (int suspect = 0; suspect < lesser(SUSPECT_ROWS, job->c.rows); suspect++)
        YOKE_TRY(judge_row(job, wide_take_largest(job->m, job->c.rows)));
    return YOKE_OK;
}

yoke_status check_product(yoke_runtime *runtime, const struct matrix *a, const struct matrix *b,
                          const struct matrix *c) {
    /* Judge along the longer side. Then all of a matrix-vector product is one row. */
    struct product job = {runtime, *a, *b, *c};
    if (c->cols < c->rows)
        job = (struct product){runtime, matrix_flipped(b), matrix_flipped(a), matrix_flipped(c),
                               true};
    job.k = big_zeroed(runtime, job.a.cols + job.c.cols + 2 * job.c.rows, sizeof *job.k);
    if (!job.k)
        return YOKE_NO_MEMORY;
    job.n = job.k + job.a.cols;
    job.m = job.n + job.c.cols;
    job.other_m = job.m + job.c.rows;
    yoke_status status = judge_product(&job);
    free(job.k);
    return status;
}
