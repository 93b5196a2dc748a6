/* The loops with which cores fill and drain pinned buffers. */
#ifndef RUNTIME_COPY_H
#define RUNTIME_COPY_H

#include "runtime/backend/backend.h"

/* Each copies bytes [begin, end) of a move, counted line after line. When it returns, other cores
 * and the GPU can see them. */
void copy_into_ring(const struct move *move, size_t begin, size_t end);
void copy_out_of_ring(const struct move *move, size_t begin, size_t end);

#endif
