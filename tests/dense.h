/* Matrices for the tests of the dense operations, and references that share no code with them. */
#ifndef TESTS_DENSE_H
#define TESTS_DENSE_H

#include <complex.h>

#include "tests/harness.h"
#include "yoke_dense.h"

/* Entries are small integers, so every product and sum is exact in every precision and in any
 * order: results are compared for equality. The gaps between lines hold NaN. */
struct matrix {
    yoke_type type;
    yoke_layout layout;
    int64_t rows, cols, ld;
    void *data;
    size_t bytes;
};

struct matrix matrix_random(uint64_t *seed, yoke_type type, yoke_layout layout, int64_t rows,
                            int64_t cols, int64_t gap);
struct matrix matrix_clone(struct matrix matrix);
void matrix_poison(struct matrix matrix);

/* An entry of op(matrix). */
double complex matrix_get(struct matrix matrix, yoke_op op, int64_t row, int64_t col);
void matrix_set(struct matrix matrix, int64_t row, int64_t col, double complex value);

/* Also checks that the gaps are untouched. */
void assert_matrices_equal(struct matrix actual, struct matrix expected);

/* A scalar in any type's form. */
struct scalar {
    double storage[2];
    double complex value;
};
struct scalar scalar_of(yoke_type type, double real, double imaginary);

/* c = alpha op(a) op(b) + beta c, by three loops. */
void reference_gemm(yoke_op op_a, yoke_op op_b, double complex alpha, struct matrix a,
                    struct matrix b, double complex beta, struct matrix c);

/* c = a b + beta c, by Yoke. */
yoke_status multiply(yoke_runtime *runtime, struct matrix a, struct matrix b, double beta,
                     struct matrix c);

yoke_data *keep_matrix(yoke_runtime *runtime, struct matrix matrix);

/* Mostly up to `most`, with 0 and 1 over-represented. */
int64_t random_size(uint64_t *seed, int64_t most);

#endif
