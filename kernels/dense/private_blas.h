/* Makes the serial OpenBLAS inside libyoke safe to call from many threads at once. */
#ifndef KERNELS_PRIVATE_BLAS_H
#define KERNELS_PRIVATE_BLAS_H

#include "yoke.h"

/* Call before any BLAS function. It reports the lack of memory that BLAS would crash on. */
yoke_status blas_prepare_thread(void);

#endif
