/* saxpy.c's GPU function. The task brings a cuBLAS handle that is bound to its stream. */
#include <yoke_cuda.h>

extern "C" yoke_status saxpy_gpu(const yoke_task *task) {
    return yoke_cublas_status(cublasSaxpy(
        yoke_cublas(task), static_cast<int>(task->end[0] - task->begin[0]),
        static_cast<const float *>(task->arg), static_cast<const float *>(task->part[0].data), 1,
        static_cast<float *>(task->part[1].data), 1));
}
