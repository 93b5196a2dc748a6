/* The tile operations on a GPU, by cuBLAS and cuSOLVER. */
#include "kernels/cholesky/cholesky.h"
#include "kernels/solver.cuh"

template <typename T, typename Real, auto workspace, auto potrf, auto trsm, auto herk, auto gemm>
static yoke_status operate(const yoke_task *task) {
    const tile_job &job = *static_cast<const tile_job *>(task->arg);
    auto at = [task](int index) { return static_cast<T *>(task->part[index].data); };
    auto ld = [task](int index) { return static_cast<int>(task->part[index].stride); };
    const T one = {1}, minus_one = {-1};
    const Real real_one = 1, real_minus_one = -1;
    int rows = static_cast<int>(task->end[0] - task->begin[0]), first = !job.upper,
        second = job.upper;
    int m = job.upper ? job.width : rows, n = job.upper ? rows : job.width;
    cublasFillMode_t half = job.upper ? CUBLAS_FILL_MODE_UPPER : CUBLAS_FILL_MODE_LOWER;
    cublasOperation_t turned = yoke_type_is_complex(job.type) ? CUBLAS_OP_C : CUBLAS_OP_T;
    cublasOperation_t left = job.upper ? turned : CUBLAS_OP_N,
                      right = job.upper ? CUBLAS_OP_N : turned;
    if (job.operation == SOLVE)
        return yoke_cublas_status(
            trsm(yoke_cublas(task), job.upper ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT, half, turned,
                 CUBLAS_DIAG_NON_UNIT, m, n, &one, at(0), ld(0), at(1), ld(1)));
    if (job.operation == UPDATE_DIAGONAL)
        return yoke_cublas_status(herk(yoke_cublas(task), half, left, job.width, job.depth,
                                       &real_minus_one, at(0), ld(0), &real_one, at(1), ld(1)));
    if (job.operation == UPDATE_PANEL)
        return yoke_cublas_status(gemm(yoke_cublas(task), left, right, m, n, job.depth, &minus_one,
                                       at(first), ld(first), at(second), ld(second), &one, at(2),
                                       ld(2)));
    cusolverDnHandle_t solver = nullptr;
    int elements;
    YOKE_TRY(solver_for(task, &solver));
    TRY_SOLVER(workspace(solver, half, job.width, at(0), ld(0), &elements));
    if (elements * sizeof(T) > factor_scratch(&job))
        return yoke_fail(YOKE_DEVICE_FAILED, "cuSOLVER asks for a workspace of %d elements",
                         elements);
    return solver_status(potrf(solver, half, job.width, at(0), ld(0),
                               static_cast<T *>(task->scratch), elements,
                               static_cast<int *>(task->part[1].data)));
}

GPU_FUNCTION(yoke_cholesky_cuda) {
    static constexpr yoke_kernel by_type[] = {
        operate<float, float, cusolverDnSpotrf_bufferSize, cusolverDnSpotrf, cublasStrsm,
                cublasSsyrk, cublasSgemm>,
        operate<double, double, cusolverDnDpotrf_bufferSize, cusolverDnDpotrf, cublasDtrsm,
                cublasDsyrk, cublasDgemm>,
        operate<cuComplex, float, cusolverDnCpotrf_bufferSize, cusolverDnCpotrf, cublasCtrsm,
                cublasCherk, cublasCgemm>,
        operate<cuDoubleComplex, double, cusolverDnZpotrf_bufferSize, cusolverDnZpotrf, cublasZtrsm,
                cublasZherk, cublasZgemm>,
    };
    return by_type[static_cast<const tile_job *>(task->arg)->type](task);
}
