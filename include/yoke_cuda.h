/* For GPU functions: the task's stream and cuBLAS handle, and CUDA's errors as statuses. A mistake
 * in a call is YOKE_KERNEL_FAILED, and fails the job. Anything else is YOKE_DEVICE_FAILED, on which
 * Yoke stops using the GPU and runs its unfinished work elsewhere. Needs the CUDA toolkit's
 * headers. */
#ifndef YOKE_CUDA_H
#define YOKE_CUDA_H

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <string.h>

#include "yoke.h"

static inline cudaStream_t yoke_stream(const yoke_task *task) {
    return (cudaStream_t)task->stream;
}

static inline cublasHandle_t yoke_cublas(const yoke_task *task) {
    return (cublasHandle_t)task->blas;
}

static inline yoke_status yoke_cuda_status(cudaError_t error) {
    if (error == cudaSuccess)
        return YOKE_OK;
    bool mistake = error == cudaErrorInvalidConfiguration || error == cudaErrorInvalidValue ||
                   error == cudaErrorLaunchOutOfResources;
    return yoke_fail(mistake ? YOKE_KERNEL_FAILED : YOKE_DEVICE_FAILED, "CUDA: %s",
                     cudaGetErrorString(error));
}

static inline yoke_status yoke_cublas_status(cublasStatus_t error) {
    if (error == CUBLAS_STATUS_SUCCESS)
        return YOKE_OK;
    return yoke_fail(error == CUBLAS_STATUS_INVALID_VALUE ? YOKE_KERNEL_FAILED : YOKE_DEVICE_FAILED,
                     "cuBLAS: %s", cublasGetStatusString(error));
}

/* The stream's slot of that name, which starts empty. NULL if other names have taken them all. */
static inline yoke_slot *yoke_find_slot(const yoke_task *task, const char *name) {
    for (yoke_slot *slot = task->slots; slot < task->slots + YOKE_SLOTS; slot++) {
        if (!slot->name)
            slot->name = name;
        if (strcmp(slot->name, name) == 0)
            return slot;
    }
    return NULL;
}

#define YOKE_TRY_CUDA(call) YOKE_TRY(yoke_cuda_status(call))
#define YOKE_TRY_CUBLAS(call) YOKE_TRY(yoke_cublas_status(call))

#endif
