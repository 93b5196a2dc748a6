/* For GPU functions: passes CUDA's and cuBLAS's errors up as YOKE_DEVICE_FAILED, on which Yoke
 * stops using the GPU and runs its unfinished work elsewhere. Needs the CUDA toolkit's headers. */
#ifndef YOKE_CUDA_H
#define YOKE_CUDA_H

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <string.h>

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
