/* heat.c's GPU function: a block for each column of the task's cells. */
#include <yoke_cuda.h>

#include "heat.h"

static __global__ void step_columns(yoke_part before, yoke_part after, int64_t rows) {
    for (int64_t i = threadIdx.x; i < rows; i += blockDim.x)
        diffuse(before, after, i, blockIdx.x);
}

yoke_status step_gpu(const yoke_task *task) {
    auto columns = static_cast<unsigned>(task->end[1] - task->begin[1]);
    step_columns<<<columns, 256, 0, yoke_stream(task)>>>(task->part[0], task->part[1],
                                                         task->end[0] - task->begin[0]);
    return yoke_cuda_status(cudaGetLastError());
}
