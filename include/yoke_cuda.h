/* For GPU functions: passes CUDA's and cuBLAS's errors up as YOKE_DEVICE_FAILED, on which Yoke
 * stops using the GPU and runs its unfinished work elsewhere. Needs the CUDA toolkit's headers. */
#ifndef YOKE_CUDA_H
#define YOKE_CUDA_H

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

#include "yoke.h"

static inline yoke_status yoke_cuda_status(cudaError_t error) {
    return error == cudaSuccess ? YOKE_OK
                                : yoke_fail(YOKE_DEVICE_FAILED, "%s", cudaGetErrorString(error));
}

static inline yoke_status yoke_cublas_status(cublasStatus_t error) {
    return error == CUBLAS_STATUS_SUCCESS
               ? YOKE_OK
               : yoke_fail(YOKE_DEVICE_FAILED, "cuBLAS: %s", cublasGetStatusString(error));
}

#define YOKE_TRY_CUDA(call) YOKE_TRY(yoke_cuda_status(call))
#define YOKE_TRY_CUBLAS(call) YOKE_TRY(yoke_cublas_status(call))

#endif
