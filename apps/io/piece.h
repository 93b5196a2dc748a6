/* A window of input is cut into pieces, which the cores parse side by side. */
#ifndef APPS_IO_PIECE_H
#define APPS_IO_PIECE_H

#include "apps/io/memory.h"
#include "apps/io/names.h"
#include "apps/io/scan.h"

/* With what is parsed from it, a piece fits a core's own cache. */
enum { PIECE_BYTES = 256 << 10 };

struct piece {
    _Alignas(64) struct scanner scanner; /* neighbours are written by different cores */
    yoke_status status;
    int64_t rows;
    struct buffer records; /* of the format's own kind */

    /* For graphs, whose records are ids. */
    uint32_t highest;
    struct mentions mentions;
};

struct pieces {
    struct piece *piece;
    int count, most;
};

yoke_status pieces_create(yoke_runtime *runtime, struct pieces *pieces);
void pieces_free(struct pieces *pieces);

/* Empties a piece, and keeps its memory for the next window. */
void piece_reset(struct piece *piece);

/* Appends all the records to `all`, in order. */
yoke_status pieces_gather(yoke_runtime *runtime, const struct pieces *pieces, struct buffer *all);

#endif
