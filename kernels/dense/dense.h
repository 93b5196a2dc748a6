/* What the dense operations share: checking BLAS arguments, and scalars of a run-time type. */
#ifndef KERNELS_DENSE_H
#define KERNELS_DENSE_H

#include "yoke_dense.h"

/* Each fails with a message that names the argument. */
yoke_status check_modes(yoke_type type, yoke_layout layout, yoke_op op);
yoke_status check_size(const char *name, int64_t size);
/* `rows` and `cols` are of the matrix as stored. It may be NULL if it is empty or not `used`. */
yoke_status check_matrix(const char *name, yoke_layout layout, const void *data, int64_t rows,
                         int64_t cols, int64_t ld, bool used);

/* Puts the operation's name before the message of a failed check. */
yoke_status refuse(const char *operation, yoke_status status);

/* The cost of that many multiply-adds, over that many elements. */
yoke_cost product_cost(yoke_type type, double products, double elements);

bool scalar_equals(yoke_type type, const void *scalar, double real);
const void *scalar_one(yoke_type type);

#endif
