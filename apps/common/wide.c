#include "apps/common/wide.h"

#include "apps/io/parallel.h"

enum { BAND_ROWS = 128 };

struct application {
    struct matrix matrix;
    const struct wide *x;
    struct wide *y;
};

/* Adds columns `begin` to `end` of one row, times x, to its y. */
static void add_terms(const struct application *job, int64_t row, int64_t begin, int64_t end) {
    const struct matrix matrix = job->matrix;
    bool is_complex = yoke_type_is_complex(matrix.type);
    struct wide sum = job->y[row];
    for (int64_t col = begin; col < end; col++) {
        struct wide entry = widen(matrix_at(&matrix, row, col));
        const struct wide *x = &job->x[col];
        sum.re += entry.re * x->re;
        sum.size += entry.size * x->size;
        if (is_complex) {
            sum.re -= entry.im * x->im;
            sum.im += entry.re * x->im + entry.im * x->re;
        }
    }
    job->y[row] = sum;
}

/* Across a column-major matrix, a few columns at a time, so that its cache lines are used whole. */
static void apply_band(void *arg, int64_t begin, int64_t end) {
    const struct application *job = arg;
    int64_t cols = job->matrix.cols, step = job->matrix.layout == YOKE_ROW_MAJOR ? cols : 8;
    for (int64_t row = begin; row < end; row++)
        job->y[row] = (struct wide){0};
    for (int64_t col = 0; col < cols; col += step)
        for (int64_t row = begin; row < end; row++)
            add_terms(job, row, col, lesser(col + step, cols));
}

void wide_apply(yoke_runtime *runtime, struct matrix matrix, const struct wide *x, struct wide *y) {
    for_spans(runtime, matrix.rows, BAND_ROWS, apply_band, &(struct application){matrix, x, y});
}
