/* The singular value decomposition, by blocked one-sided Jacobi. docs/svd.md has the method, its
 * accuracy and its limits. */
#ifndef YOKE_SVD_H
#define YOKE_SVD_H

#include "yoke_dense.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A = U diag(s) Vt, where A is m x n, and with k = min(m, n), U is m x k and Vt is k x n.
 *
 * `s` receives k real numbers of the type's precision, largest first. U's columns and Vt's rows are
 * orthonormal, whatever A's rank. Any of `u`, `vt` and `sweeps` may be NULL. A is only read, and
 * must not overlap an output.
 *
 * NaN or infinity in A is YOKE_INVALID, and so is a singular value that the type cannot hold.
 * Sweeps that do not converge are YOKE_KERNEL_FAILED. */
YOKE_API yoke_status yoke_svd(yoke_runtime *runtime, yoke_type type, yoke_layout layout, int64_t m,
                              int64_t n, const void *a, int64_t lda, void *s, void *u, int64_t ldu,
                              void *vt, int64_t ldvt, int *sweeps);

#ifdef __cplusplus
}
#endif
#endif
