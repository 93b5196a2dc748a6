/* Every file in ../shared/data gives the values that its answers.tsv lists. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/files.h"

/* Returns the number of vertices. */
static int64_t count_file(const char *path, yoke_triangle_result *result) {
    struct graph graph;
    struct remarks remarks;
    assert_ok(read_graph(file_runtime(), path, NULL, &graph, &remarks));
    assert_string_equal(remarks.warning, "");
    yoke_graph view = graph_view(&graph);
    assert_ok(yoke_triangles(file_runtime(), &view, NULL, result));
    graph_free(&graph);
    return view.vertices;
}

static void test_graph(const char *path, char **column) {
    yoke_triangle_result result;
    int64_t vertices = count_file(path, &result);
    assert_int_equal(result.triangles, strtoll(column[2], NULL, 10));
    assert_int_equal(result.edges, strtoll(column[3], NULL, 10));
    const char *declared = strstr(column[5], "declares ");
    if (declared)
        assert_int_equal(vertices, strtoll(declared + strlen("declares "), NULL, 10));
}

TEST(io_public_graphs) {
    for_each_answer("graphs", test_graph);
}

static void assert_close(const char *path, double found, double expected, double scale) {
    if (!(fabs(found - expected) <= 1e-12 * scale))
        FAIL("%s gives %.17g, not %.17g", path, found, expected);
}

static void test_matrix(const char *path, char **column) {
    enum { ROWS = 2, COLS, NORM, NORM_OF_SUMS = 8, FIRST_SUM, SUM_OF_MAGNITUDES };
    struct matrix matrix;
    assert_ok(read_matrix(file_runtime(), path, NULL, &matrix, NULL));
    assert_int_equal(matrix.rows, strtoll(column[ROWS], NULL, 10));
    assert_int_equal(matrix.cols, strtoll(column[COLS], NULL, 10));
    double norm = strtod(column[NORM], NULL), scale = strtod(column[SUM_OF_MAGNITUDES], NULL);
    assert_close(path, matrix_norm(file_runtime(), &matrix), norm, norm);

    double magnitudes = 0, squares = 0;
    struct element sum = {0};
    for (int64_t row = matrix.rows - 1; row >= 0; row--) {
        sum = (struct element){0};
        for (int64_t col = 0; col < matrix.cols; col++) {
            struct element value = matrix_at(&matrix, row, col);
            sum = (struct element){sum.re + value.re, sum.im + value.im};
            magnitudes += hypot(value.re, value.im);
        }
        squares += sum.re * sum.re + sum.im * sum.im;
    }
    char *imaginary;
    assert_close(path, sum.re, strtod(column[FIRST_SUM], &imaginary), scale);
    assert_close(path, sum.im, strtod(imaginary, NULL), scale);
    assert_close(path, sqrt(squares), strtod(column[NORM_OF_SUMS], NULL), scale);
    assert_close(path, magnitudes, scale, scale);
    matrix_free(&matrix);
}

TEST(io_public_matrices) {
    for_each_answer("matrices", test_matrix);
}

/* Makes "1 2; 3 4" of "A=[[1, 2], [3, 4]] ...". */
static void respell_rows(const char *answer, char *plain) {
    for (const char *at = answer + strlen("A=[["); strncmp(at, "]]", 2) != 0; at++)
        if (*at != ',' && *at != '[')
            *plain++ = (char)(*at == ']' ? ';' : *at);
    *plain = '\0';
}

static void test_small(const char *path, char **column) {
    const char *answer = column[2];
    char text[128];
    struct matrix matrix;
    if (strncmp(answer, "refuse", strlen("refuse")) == 0) {
        assert_refused(read_matrix(file_runtime(), path, NULL, &matrix, NULL), YOKE_INVALID,
                       strstr(answer, "line 3") ? "line 3: index 0" : "line 2");
    } else if (answer[0] == 'A') {
        assert_ok(read_matrix(file_runtime(), path, NULL, &matrix, NULL));
        respell_rows(answer, text);
        assert_string_equal(elements_of(&matrix), text);
        matrix_free(&matrix);
    } else {
        yoke_triangle_result result;
        long long vertices = count_file(path, &result);
        snprintf(text, sizeof text, "triangles=%lld vertices=%lld edges=%lld",
                 (long long)result.triangles, vertices, (long long)result.edges);
        assert_string_equal(text, answer);
    }
}

TEST(io_small_awkward_files) {
    for_each_answer("small", test_small);
}
