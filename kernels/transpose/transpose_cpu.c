/* Memory likes long runs, and a transposition cannot give it them on both sides at once. So a large
 * one goes through a buffer in the core's cache: read in runs, turned, and written in runs. The
 * buffer's columns are padded, which also makes a power-of-two size no slower than any other. */
#include <math.h>
#include <stdatomic.h>
#include <string.h>

#include "kernels/transpose/tile.h"

enum { LINE = 64, SMALL_TILE = 64, BAND = 8 };
/* Few rows mean few target columns at a time, which a power of two maps to few cache sets. */
enum { SMALL_ROWS = 16 };
/* A large tile of floats, which fills a quarter of a 2 MiB cache. Wider types get as many bytes. */
enum { READ_RUN = 512, WRITE_RUN = 256 };

struct shape {
    int64_t rows, cols;
};

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static struct shape tile_shape(const struct transposition *transposition) {
    int64_t size = (int64_t)yoke_type_size(transposition->type);
    if (!transposition->large)
        return transposition->in_place ? (struct shape){SMALL_TILE, SMALL_TILE}
                                       : (struct shape){SMALL_ROWS, SMALL_TILE};
    struct shape tile = {READ_RUN / (size > 4 ? 2 : 1), WRITE_RUN / (size > 8 ? 2 : 1)};
    return transposition->in_place ? (struct shape){tile.cols, tile.cols} : tile;
}

static int64_t buffer_pitch(const struct transposition *transposition, int64_t cols) {
    int64_t lines = (cols * (int64_t)yoke_type_size(transposition->type) + LINE - 1) / LINE;
    return (lines | 1) * LINE;
}

size_t transpose_buffer_bytes(const struct transposition *transposition, int64_t m, int64_t n) {
    struct shape tile = tile_shape(transposition);
    int64_t bytes = least(m, tile.rows) * buffer_pitch(transposition, least(n, tile.cols));
    return (size_t)((transposition->in_place ? 2 : 1) * bytes + LINE);
}

static char *aligned(char *memory) {
    return memory + -(uintptr_t)memory % LINE;
}

static struct columns corner(const struct transposition *transposition, yoke_part part, int64_t row,
                             int64_t col) {
    int64_t size = (int64_t)yoke_type_size(transposition->type);
    return (struct columns){(char *)part.data + (row + col * part.stride) * size,
                            part.stride * size};
}

/* By how much to shorten the first tile, so that the others' written runs are whole cache lines. */
static int64_t skew_of(const struct transposition *transposition, yoke_part target) {
    return (int64_t)((uintptr_t)target.data % LINE / yoke_type_size(transposition->type));
}

static void write_back(const struct transposition *transposition, struct columns to,
                       struct columns from, int64_t rows, int64_t cols) {
    size_t bytes = (size_t)rows * yoke_type_size(transposition->type);
    if (transposition->large)
        yoke_copy(to.data, (size_t)to.pitch, from.data, (size_t)from.pitch, bytes, (size_t)cols);
    for (int64_t col = 0; !transposition->large && col < cols; col++)
        memcpy(to.data + col * to.pitch, from.data + col * from.pitch, bytes);
}

yoke_status transpose_cpu(const yoke_task *task) {
    const struct transposition *transposition = task->arg;
    int64_t m = task->end[0] - task->begin[0], n = task->end[1] - task->begin[1];
    struct shape tile = tile_shape(transposition);
    int64_t skew = skew_of(transposition, task->part[1]);
    for (int64_t col = 0, cols; col < n; col += cols) {
        cols = least(n - col, tile.cols - (col ? 0 : skew));
        for (int64_t row = 0; row < m; row += tile.rows) {
            int64_t rows = least(m - row, tile.rows);
            struct columns from = corner(transposition, task->part[0], row, col);
            struct columns to = corner(transposition, task->part[1], col, row);
            if (!transposition->large) {
                tile_transpose(transposition, to, from, rows, cols);
                continue;
            }
            struct columns buffer = {aligned(task->scratch), buffer_pitch(transposition, cols)};
            tile_transpose(transposition, buffer, from, rows, cols);
            write_back(transposition, to, buffer, cols, rows);
        }
    }
    return YOKE_OK;
}

/* ---- In place ---- */

/* Neighbouring pairs share pages, so a thread that takes two is about 10% faster. */
enum { PAIRS_AT_ONCE = 2 };

struct square {
    const yoke_task *task;
    _Atomic int64_t next; /* pair of tiles, counted row by row through the lower triangle */
};

struct span {
    int64_t start, length;
};

static struct span nth_tile(const yoke_task *task, int64_t index) {
    const struct transposition *transposition = task->arg;
    int64_t side = tile_shape(transposition).rows;
    int64_t end = (index + 1) * side - skew_of(transposition, task->part[0]),
            start = index ? end - side : 0;
    return (struct span){start, least(end, transposition->in_place) - start};
}

static void swap_tiles(const yoke_task *task, char *buffers, struct span down, struct span across) {
    const struct transposition *transposition = task->arg;
    int64_t side = least(transposition->in_place, tile_shape(transposition).rows);
    int64_t row = down.start, rows = down.length, col = across.start, cols = across.length;
    int64_t pitch = buffer_pitch(transposition, side);
    struct columns lower = corner(transposition, task->part[0], row, col),
                   turned_lower = {buffers, pitch};
    struct columns upper = corner(transposition, task->part[0], col, row);
    struct columns turned_upper = {buffers + side * pitch, pitch};
    tile_transpose(transposition, turned_lower, lower, rows, cols);
    /* Each band of the upper tile is replaced just after it is read, while it is in the cache. */
    for (int64_t band = 0; row != col && band < rows; band += BAND) {
        int64_t count = least(rows - band, BAND),
                size = (int64_t)yoke_type_size(transposition->type);
        struct columns from = {upper.data + band * upper.pitch, upper.pitch};
        tile_transpose(transposition, (struct columns){turned_upper.data + band * size, pitch},
                       from, cols, count);
        for (int64_t i = 0; i < count; i++)
            memcpy(from.data + i * from.pitch, turned_lower.data + (band + i) * pitch,
                   (size_t)(cols * size));
    }
    write_back(transposition, lower, row != col ? turned_upper : turned_lower, rows, cols);
}

static void swap_pairs(void *arg, int64_t thread) {
    struct square *square = arg;
    const struct transposition *transposition = square->task->arg;
    int64_t n = transposition->in_place;
    char *buffers = aligned((char *)square->task->scratch +
                            (size_t)thread * transpose_buffer_bytes(transposition, n, n));
    for (int64_t pair = 0;; pair++) {
        if (pair % PAIRS_AT_ONCE == 0)
            pair = atomic_fetch_add(&square->next, PAIRS_AT_ONCE);
        int64_t row = (int64_t)((sqrt(8 * (double)pair + 1) - 1) / 2);
        struct span down = nth_tile(square->task, row);
        if (down.length <= 0)
            return;
        swap_tiles(square->task, buffers, down, nth_tile(square->task, pair - row * (row + 1) / 2));
    }
}

yoke_status transpose_in_place_cpu(const yoke_task *task) {
    const struct transposition *transposition = task->arg;
    yoke_for(task->runtime, transposition->threads, swap_pairs, &(struct square){task});
    return YOKE_OK;
}
