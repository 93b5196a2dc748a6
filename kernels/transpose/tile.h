/* One tile on one core, with the vector instructions that the processor has. */
#ifndef KERNELS_TRANSPOSE_TILE_H
#define KERNELS_TRANSPOSE_TILE_H

#include "kernels/transpose/transpose.h"

/* Columns of a matrix, `pitch` bytes apart. */
struct columns {
    char *data;
    int64_t pitch;
};

/* `from` has the given shape, and must not overlap `to`. */
void tile_transpose(const struct transposition *transposition, struct columns to,
                    struct columns from, int64_t rows, int64_t cols);

#endif
