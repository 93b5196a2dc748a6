#include "apps/bench/problem.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "apps/bench/svd.h"
#include "apps/common/check.h"
#include "apps/common/generate.h"

enum { SEED = 1, RUN_BYTES = 4 << 20 };

size_t bytes_of(const struct matrix *matrix) {
    return (size_t)matrix_count(matrix) * yoke_type_size(matrix->type);
}

struct filling {
    const struct matrix *to;
    const char *from; /* NULL for zeroes */
};

static void fill_run(void *arg, int64_t run) {
    const struct filling *filling = arg;
    size_t start = (size_t)run * RUN_BYTES, left = bytes_of(filling->to) - start;
    char *to = (char *)filling->to->data + start;
    if (filling->from)
        memcpy(to, filling->from + start, left < RUN_BYTES ? left : RUN_BYTES);
    else
        memset(to, 0, left < RUN_BYTES ? left : RUN_BYTES);
}

static void fill(yoke_runtime *runtime, const struct matrix *to, const void *from) {
    yoke_for(runtime, (int64_t)((bytes_of(to) + RUN_BYTES - 1) / RUN_BYTES), fill_run,
             &(struct filling){to, from});
}

/* The generator's memory is in huge pages, which a user's malloc is not. Pinned memory
 * usually is. */
static yoke_status make(yoke_runtime *runtime, const struct problem *problem, yoke_type type,
                        int64_t rows, int64_t cols, struct matrix *matrix) {
    char spec[64];
    if (problem->operation == CHOLESKY)
        snprintf(spec, sizeof spec, "spd:%" PRId64, rows);
    else
        snprintf(spec, sizeof spec, "random:%" PRId64 "x%" PRId64, rows, cols);
    YOKE_TRY(generate_matrix(runtime, spec, type, SEED, matrix != &problem->a, matrix));
    if (problem->place == PINNED)
        return YOKE_OK;
    void *generated = matrix->data;
    if ((matrix->data = malloc(bytes_of(matrix))))
        fill(runtime, matrix, generated);
    free(generated);
    return matrix->data ? YOKE_OK : yoke_fail(YOKE_NO_MEMORY, "out of memory");
}

static bool read_option(const char *option, struct problem *problem, bool *by_columns) {
    char *end = "";
    if (strcmp(option, "pinned") == 0 || strcmp(option, "resident") == 0)
        problem->place = *option == 'p' ? PINNED : RESIDENT;
    else if (strcmp(option, "inplace") == 0 && problem->operation == TRANSPOSE)
        problem->in_place = true;
    else if (strcmp(option, "cols") == 0 &&
             (problem->operation == MATVEC || problem->operation == CHOLESKY))
        *by_columns = true;
    else if (strncmp(option, "calls=", 6) == 0 && problem->operation == MATVEC)
        problem->calls = (int)strtol(option + 6, &end, 10);
    else if (strncmp(option, "cond=", 5) == 0 && problem->operation == SVD)
        problem->condition = strtod(option + 5, &end);
    else if (strncmp(option, "graded=", 7) == 0 && problem->operation == SVD)
        problem->grading = strtod(option + 7, &end);
    else if (strcmp(option, "gesvj") == 0 && problem->operation == SVD)
        problem->with_gesvj = true;
    else if (strncmp(option, "cap=", 4) == 0)
        problem->cap = strtod(option + 4, &end);
    else
        return false;
    return !*end && problem->calls > 0 && problem->cap >= 0;
}

/* N, MxN or MxNxK. A size left out repeats the one before. */
static bool read_sizes(char *text, int64_t sizes[3]) {
    for (int i = 0; i < 3; i++) {
        sizes[i] =
            *text || i == 0 ? strtoll(text + (i > 0 && *text == 'x'), &text, 10) : sizes[i - 1];
        if (sizes[i] <= 0)
            return false;
    }
    return !*text;
}

static yoke_status open_svd(yoke_runtime *runtime, struct problem *problem, yoke_type type,
                            int64_t m, int64_t n) {
    if (problem->place != ORDINARY || problem->cap > 0)
        return yoke_fail(YOKE_INVALID, "an SVD is timed from ordinary memory, with no cap");
    YOKE_TRY(make(runtime, problem, type, m, n, &problem->a));
    problem->a.layout = YOKE_COL_MAJOR; /* as the peers want it */
    problem->svd = svd_factors_of(&problem->a);
    struct matrix *all[] = {&problem->svd.s, &problem->svd.u, &problem->svd.vt};
    for (int i = 0; i < 3; i++)
        YOKE_TRY(make(runtime, problem, all[i]->type, all[i]->rows, all[i]->cols, all[i]));
    problem->svd.u.layout = problem->svd.vt.layout = YOKE_COL_MAJOR;
    return svd_shape(runtime, problem);
}

static yoke_status open_dense(yoke_runtime *runtime, struct problem *problem) {
    static const char *const operations[] = {"gemm", "matvec", "transpose", "cholesky", "svd"},
                             letters[] = "sdcz";
    char words[128], *rest = words;
    snprintf(words, sizeof words, "%s", problem->name);
    char *operation = strsep(&rest, ":"), *letter = strsep(&rest, ":"), *size = strsep(&rest, ":");
    while (problem->operation < TRIANGLES && strcmp(operations[problem->operation], operation) != 0)
        problem->operation++;
    int64_t s[3];
    bool by_columns = false, valid = problem->operation < TRIANGLES && size &&
                                     read_sizes(size, s) && strlen(letter) == 1 &&
                                     strchr(letters, *letter);
    while (valid && rest)
        valid = read_option(strsep(&rest, ":"), problem, &by_columns);
    if (!valid)
        return yoke_fail(YOKE_INVALID, "not a case; see --help");

    yoke_type type = (yoke_type)(strchr(letters, *letter) - letters);
    if (problem->operation == SVD)
        return open_svd(runtime, problem, type, s[0], s[1]);
    if (problem->operation == TRANSPOSE || problem->operation == CHOLESKY) {
        YOKE_TRY(make(runtime, problem, type, s[0], s[1], &problem->a));
        YOKE_TRY(make(runtime, problem, type, s[1], s[0], &problem->c));
        problem->a.layout = problem->c.layout = by_columns ? YOKE_COL_MAJOR : YOKE_ROW_MAJOR;
        return YOKE_OK;
    }
    int64_t m = s[0], n = problem->operation == GEMM ? s[1] : 1,
            k = problem->operation == GEMM ? s[2] : s[1];
    YOKE_TRY(make(runtime, problem, type, m, k, &problem->a));
    problem->a.layout = by_columns ? YOKE_COL_MAJOR : YOKE_ROW_MAJOR;
    YOKE_TRY(make(runtime, problem, type, k, n, &problem->b));
    return make(runtime, problem, type, m, n, &problem->c);
}

yoke_status problem_open(yoke_runtime *runtime, const char *name, struct problem *problem) {
    static const char prefix[] = "triangles:";
    *problem = (struct problem){name, .calls = 1, .maker = runtime};
    if (strncmp(name, prefix, strlen(prefix)) != 0)
        return open_dense(runtime, problem);
    problem->operation = TRIANGLES;
    YOKE_TRY(generate_graph(runtime, name + strlen(prefix), SEED, &problem->graph));
    struct matrix pairs = {YOKE_S, YOKE_ROW_MAJOR, problem->graph.edges, 2};
    if (!(pairs.data = malloc(bytes_of(&pairs) + 1)))
        return yoke_fail(YOKE_NO_MEMORY, "out of memory");
    fill(runtime, &pairs, problem->graph.pairs);
    free(problem->graph.pairs);
    problem->graph.pairs = pairs.data;
    return YOKE_OK;
}

void problem_close(struct problem *problem) {
    (void)problem_detach(problem);
    matrix_free(&problem->a);
    matrix_free(&problem->b);
    matrix_free(&problem->c);
    svd_factors_free(&problem->svd);
    graph_free(&problem->graph);
}

static yoke_status keep(yoke_runtime *runtime, const struct matrix *matrix, yoke_data **data) {
    int64_t line = matrix_stride(matrix);
    return yoke_keep(runtime, matrix->data, yoke_type_size(matrix->type), line,
                     matrix_count(matrix) / line, line, data);
}

yoke_status problem_attach(struct problem *problem, yoke_runtime *runtime) {
    const struct matrix *all[] = {&problem->a, &problem->b, &problem->c};
    problem->runtime = runtime;
    for (int i = 0; i < 3; i++) {
        if (all[i]->data && problem->place == PINNED)
            YOKE_TRY(yoke_pin(runtime, all[i]->data, bytes_of(all[i])));
        if (all[i]->data && problem->place == RESIDENT)
            YOKE_TRY(keep(runtime, all[i], &problem->handles[i]));
    }
    return YOKE_OK;
}

yoke_status problem_detach(struct problem *problem) {
    const struct matrix *all[] = {&problem->a, &problem->b, &problem->c};
    yoke_status status = YOKE_OK;
    for (int i = 0; problem->runtime && i < 3; i++) {
        if (all[i]->data && problem->place == PINNED)
            yoke_unpin(problem->runtime, all[i]->data);
        status = yoke_drop(problem->handles[i]); /* the last is the result's */
        problem->handles[i] = NULL;
    }
    problem->runtime = NULL;
    return status;
}

const void *problem_scalar(const struct problem *problem, int value) {
    static const _Alignas(16) float singles[2][2] = {{0, 0}, {1, 0}};
    static const _Alignas(16) double doubles[2][2] = {{0, 0}, {1, 0}};
    return yoke_type_is_single(problem->a.type) ? (const void *)singles[value] : doubles[value];
}

static yoke_status run_matvecs(const struct problem *p) {
    yoke_data *matrix = NULL;
    yoke_status status =
        p->calls > 1 && p->place != RESIDENT ? keep(p->runtime, &p->a, &matrix) : YOKE_OK;
    for (int call = 0; call < p->calls && status == YOKE_OK; call++)
        status = yoke_matvec(p->runtime, p->a.type, p->a.layout, YOKE_NO_TRANS, p->a.rows,
                             p->a.cols, problem_scalar(p, 1), p->a.data, matrix_stride(&p->a),
                             p->b.data, 1, problem_scalar(p, 0), p->c.data, 1);
    yoke_discard(matrix);
    return status;
}

yoke_status problem_reset(struct problem *p) {
    if (p->operation != CHOLESKY)
        return YOKE_OK;
    if (p->handles[2])
        YOKE_TRY(yoke_acquire(p->handles[2], YOKE_WRITE));
    fill(p->runtime ? p->runtime : p->maker, &p->c, p->a.data);
    yoke_release(p->handles[2]);
    return YOKE_OK;
}

yoke_status problem_run(struct problem *p) {
    const struct matrix *a = &p->a, *c = &p->c;
    switch (p->operation) {
    case GEMM:
        return yoke_gemm(p->runtime, a->type, YOKE_ROW_MAJOR, YOKE_NO_TRANS, YOKE_NO_TRANS, c->rows,
                         c->cols, a->cols, problem_scalar(p, 1), a->data, a->cols, p->b.data,
                         c->cols, problem_scalar(p, 0), c->data, c->cols);
    case MATVEC:
        return run_matvecs(p);
    case TRANSPOSE:
        return yoke_transpose(p->runtime, a->type, YOKE_ROW_MAJOR, YOKE_TRANS, a->rows, a->cols,
                              p->in_place ? c->data : a->data, a->cols, c->data, c->cols);
    case CHOLESKY:
        return yoke_cholesky(p->runtime, c->type, c->layout, YOKE_LOWER, c->rows, c->data, c->rows,
                             NULL);
    case SVD:
        return svd_compute(p->runtime, a, &p->svd, &p->sweeps);
    default: {
        yoke_graph graph = graph_view(&p->graph);
        return yoke_triangles(p->runtime, &graph, NULL, &p->counted);
    }
    }
}

yoke_status problem_check(struct problem *p, yoke_runtime *runtime) {
    if (p->operation == SVD)
        fill(runtime, &p->svd.s, NULL);
    else if (p->operation != TRIANGLES)
        fill(runtime, &p->c, p->in_place || p->operation == CHOLESKY ? p->a.data : NULL);
    YOKE_TRY(problem_attach(p, runtime));
    YOKE_TRY(problem_run(p));
    YOKE_TRY(problem_detach(p));
    yoke_graph graph = graph_view(&p->graph);
    return p->operation == TRIANGLES   ? check_triangles(runtime, &graph, &p->counted, NULL)
           : p->operation == SVD       ? check_svd(runtime, &p->a, &p->svd)
           : p->operation == TRANSPOSE ? check_transpose(runtime, &p->a, false, &p->c)
           : p->operation == CHOLESKY  ? check_cholesky(runtime, &p->a, &p->c)
                                       : check_product(runtime, &p->a, &p->b, &p->c);
}

double problem_work(const struct problem *p, const char **unit) {
    double products =
        (double)matrix_count(&p->c) * (double)p->a.cols / (p->operation == CHOLESKY ? 6 : 1);
    if (p->operation == GEMM || p->operation == CHOLESKY) {
        *unit = "GFLOP/s";
        return (yoke_type_is_complex(p->a.type) ? 8e-9 : 2e-9) * products;
    }
    *unit = p->operation == TRIANGLES ? "Gedge/s" : "GB/s";
    if (p->operation == TRIANGLES)
        return 1e-9 * (double)p->graph.edges;
    return 1e-9 * p->calls * (double)(bytes_of(&p->a) + bytes_of(&p->b) + bytes_of(&p->c));
}
