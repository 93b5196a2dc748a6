/* The four tile operations of a Cholesky factorisation, on column-major tiles. They are described
 * for the lower triangle, A = L L^H. For the upper one, A = U^H U, every tile is transposed. */
#ifndef KERNELS_CHOLESKY_H
#define KERNELS_CHOLESKY_H

#include "yoke_dense.h"

/* With the operands of each, in order. A panel is a run of rows below a diagonal tile. */
enum tile_operation {
    FACTOR,          /* D = its factor; the first bad pivot, counted from 1, or 0 */
    SOLVE,           /* D; panel X = X D^-H */
    UPDATE_DIAGONAL, /* tile Q; D = D - Q Q^H */
    UPDATE_PANEL     /* tile Q; panel P; panel X = X - P Q^H */
};

struct tile_job {
    enum tile_operation operation;
    yoke_type type;
    bool upper;
    int width; /* of the tile or panel that is written */
    int depth; /* the width of P and Q */
};

/* cuSOLVER asks for less than this. */
static inline size_t factor_scratch(const struct tile_job *job) {
    return ((size_t)job->width * (size_t)job->width + 65536) * yoke_type_size(job->type);
}

yoke_status cholesky_cpu(const yoke_task *task);

#endif
