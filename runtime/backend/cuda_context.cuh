/* A CUDA context for a whole GPU or for some of its SMs. The runtime API has no words for either
 * the second or for borrowing a thread, so this is the one place that uses the driver API. */
#ifndef RUNTIME_CUDA_CONTEXT_CUH
#define RUNTIME_CUDA_CONTEXT_CUH

#include <cuda.h>

#include "yoke_cuda.h"

struct Context {
    CUcontext handle;
    CUgreenCtx green; /* null for a whole GPU, which uses its primary context */
    int sms;
};

/* `sms` is rounded up to what the hardware can set apart; 0 means all. */
yoke_status context_open(int device, int sms, Context *context);
void context_close(Context *context);

/* Makes a context current for one scope. The program's own threads drive the GPU too, and must
 * find their CUDA state as they left it. */
struct Current {
    explicit Current(const Context &context);
    ~Current();
    Current(const Current &) = delete;
    Current &operator=(const Current &) = delete;

  private:
    bool pushed;
};

/* Whether one allocation or registration holds all of the bytes. */
bool in_one_range(const void *memory, size_t bytes);

#endif
