/* cuSOLVER for GPU functions. */
#ifndef KERNELS_SOLVER_CUH
#define KERNELS_SOLVER_CUH

#include <cusolverDn.h>

#include "kernels/cuda.cuh"

inline yoke_status solver_status(cusolverStatus_t error) {
    return error == CUSOLVER_STATUS_SUCCESS
               ? YOKE_OK
               : yoke_fail(YOKE_DEVICE_FAILED, "cuSOLVER returned status %d", error);
}

#define TRY_SOLVER(call) YOKE_TRY(solver_status(call))

/* A handle bound to the task's stream, made at that stream's first request. */
inline yoke_status solver_for(const yoke_task *task, cusolverDnHandle_t *solver) {
    yoke_slot *slot = yoke_find_slot(task, "cusolver");
    if (!slot)
        return yoke_fail(YOKE_KERNEL_FAILED, "the stream has no slot left for cuSOLVER");
    if (!slot->handle) {
        TRY_SOLVER(cusolverDnCreate(solver));
        *slot = {slot->name, *solver,
                 [](void *handle) { cusolverDnDestroy(static_cast<cusolverDnHandle_t>(handle)); }};
        TRY_SOLVER(cusolverDnSetStream(*solver, yoke_stream(task)));
    }
    *solver = static_cast<cusolverDnHandle_t>(slot->handle);
    return YOKE_OK;
}

#endif
