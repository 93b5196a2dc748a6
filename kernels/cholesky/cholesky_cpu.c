/* The tile operations on one core, by CBLAS and LAPACK. */
#include <cblas.h>

#include "kernels/cholesky/cholesky.h"
#include "kernels/dense/private_blas.h"

#define BODY "kernels/cholesky/cholesky_cpu.inc"
#include "kernels/dense/each_type.inc"

yoke_status cholesky_cpu(const yoke_task *task) {
    static void (*const operate[])(const yoke_task *) = BY_TYPE(operate);
    YOKE_TRY(blas_prepare_thread());
    operate[((const struct tile_job *)task->arg)->type](task);
    return YOKE_OK;
}
