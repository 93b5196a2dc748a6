/* The SVD's cases, whose peers are not those of the other operations. */
#ifndef APPS_BENCH_SVD_H
#define APPS_BENCH_SVD_H

#include "apps/bench/peers.h"

/* ---- svd.c ---- */

/* Gives the random A the conditioning or the grading that the case asks for. */
yoke_status svd_shape(yoke_runtime *runtime, struct problem *problem);

/* One row, checked, below a heading of its own. */
yoke_status svd_print_row(yoke_runtime *runtime, struct problem *problem, bool has_gpu);

/* ---- svd_cuda.c: upload, decompose and download. Allocation is outside their time. ---- */
IF_BUILT yoke_status cusolver_prepare(const struct problem *problem);
IF_BUILT void cusolver_finish(void);
IF_BUILT yoke_status gesvdj_run(struct problem *problem);
IF_BUILT yoke_status gesvdp_run(struct problem *problem);

#endif
