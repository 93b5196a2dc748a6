/* cuBLAS loads each family of kernels when it is first used, which takes 5 to 170 ms: far longer
 * than many a job that the policy expects the GPU to win. One small call of each loads them all. */
#ifndef RUNTIME_CUBLAS_WARM_UP_CUH
#define RUNTIME_CUBLAS_WARM_UP_CUH

#include <cublas_v2.h>
#include <iterator>

constexpr int WARM_UP_SIDE = 2048;

/* `memory` holds three zeroed float matrices of that side. */
template <typename T, auto gemm, int m, int n> void load_gemm(cublasHandle_t blas, float *memory) {
    T zero = {}, one = {1}, *a = reinterpret_cast<T *>(memory), *c = a + 2 * n * n;
    gemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, m, n, n, &one, a, m, a, n, &zero, c, m);
}

template <typename T, auto gemv> void load_gemv(cublasHandle_t blas, float *memory) {
    const int n = WARM_UP_SIDE / 2;
    T zero = {}, one = {1}, *a = reinterpret_cast<T *>(memory), *y = a + n * n;
    for (cublasOperation_t op : {CUBLAS_OP_N, CUBLAS_OP_T})
        gemv(blas, op, n, n, &one, a, n, a, 1, &zero, y, 1);
}

/* Returns whether there are more stages. A call that fails has merely loaded nothing. */
inline bool load_cublas_kernels(cublasHandle_t blas, float *memory, int stage) {
    static constexpr void (*stages[])(cublasHandle_t, float *) = {
        load_gemm<double, cublasDgemm, 256, 256>,
        load_gemm<float, cublasSgemm, 256, 256>,
        load_gemm<float, cublasSgemm, 256, WARM_UP_SIDE>,
        load_gemm<cuComplex, cublasCgemm, 256, 256>,
        load_gemm<cuDoubleComplex, cublasZgemm, 256, 256>,
        load_gemv<float, cublasSgemv>,
        load_gemv<double, cublasDgemv>,
        load_gemv<cuComplex, cublasCgemv>,
        load_gemv<cuDoubleComplex, cublasZgemv>,
    };
    stages[stage](blas, memory);
    return stage + 1 < static_cast<int>(std::size(stages));
}

#endif
