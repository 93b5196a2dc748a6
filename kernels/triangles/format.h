/* The prepared graph, and the three jobs that make and count it. The cores and the GPUs share this
 * format, so that either can count what the other prepared.
 *
 * orient  ranks the vertices, highest degree first, and gives each the sorted *list* of its
 *         neighbours that rank before it. No list is much longer than sqrt(2 * edges).
 * group   turns the entry v of u's list into a *prefix*, the part of that list before v, and groups
 *         the prefixes by v, their *pivot*.
 * count   makes a set of each pivot's list and looks up every entry of its prefixes. A hit w is the
 *         triangle w < v < u, which is found nowhere else.
 *
 * The last two work on a *block* of lists, which is the whole graph if that fits the GPUs. */
#ifndef TRIANGLES_FORMAT_H
#define TRIANGLES_FORMAT_H

#include "yoke_graph.h"

#ifdef __CUDACC__
#define TRI_SHARED static inline __host__ __device__
#else
#define TRI_SHARED static inline
#endif

enum {
    /* Every list is shorter: this many vertices of this degree need more than 2^32 edges. */
    TRI_LONGEST_LIST = 1 << 17,
    /* Lists are also stored in 16 bits, which is all that the prefixes of earlier pivots need. */
    TRI_NARROW_RANKS = 1 << 16,
    /* GPUs read lists in aligned vectors, so operands start and end on multiples of this. */
    TRI_VECTOR = 8,
    /* Enough items to balance a hundred cores, in a table that takes microseconds to fetch. */
    TRI_MOST_SLICES = 4096
};

/* A prefix is its length, above 32 bits that say where it is. Those hold its position among the
 * block's entries, or, when triangles are tallied by vertex, the rank that owns the list. */
typedef uint64_t tri_prefix;

TRI_SHARED tri_prefix tri_make_prefix(uint32_t where, uint32_t length) {
    return (tri_prefix)length << 32 | where;
}

TRI_SHARED uint32_t tri_where(tri_prefix prefix) {
    return (uint32_t)prefix;
}

TRI_SHARED uint32_t tri_length(tri_prefix prefix) {
    return (uint32_t)(prefix >> 32);
}

/* The first index in [low, high) at which `sorted` exceeds `value`, or else `high`. */
TRI_SHARED uint32_t tri_first_above(const uint32_t *sorted, uint32_t low, uint32_t high,
                                    uint32_t value) {
    while (low < high) {
        uint32_t middle = low + (high - low) / 2;
        if (sorted[middle] > value)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* The same, for an index that is probably near `low`. */
TRI_SHARED uint32_t tri_next_above(const uint32_t *sorted, uint32_t low, uint32_t high,
                                   uint32_t value) {
    for (uint32_t step = 1; step <= high - low; low += step, step *= 2)
        if (sorted[low + step - 1] > value)
            return tri_first_above(sorted, low, low + step - 1, value);
    return tri_first_above(sorted, low, high, value);
}

/* How many bits the numbers below `count` need; at least 1. */
TRI_SHARED int tri_bits_below(uint64_t count) {
    int bits = 1;
    while ((uint64_t)1 << bits < count)
        bits++;
    return bits;
}

/* ---- orient ---------------------------------------------------------------------------------- */

enum {
    TRI_ORIENT_INPUT,   /* the graph's pairs or targets */
    TRI_ORIENT_INBOX,   /* 8 bytes an edge, where the input collects if it comes in steps */
    TRI_ORIENT_RANKS,   /* of each id */
    TRI_ORIENT_OFFSETS, /* where each rank's list starts among the entries, and the last ends */
    TRI_ORIENT_ENTRIES,
    TRI_ORIENT_CENSUS,
    TRI_ORIENT_ROWS /* the graph's offsets, if it has them */
};

typedef struct tri_census {
    uint32_t edges, loops;
    uint32_t strays; /* input edges with an id out of range */
} tri_census;

typedef struct tri_input {
    uint32_t vertices, edges;
    bool has_rows;
} tri_input;

/* CUB's sorts take under a byte an item for themselves, and a few tables. */
TRI_SHARED size_t tri_sort_scratch(size_t items) {
    return items + (64 << 10);
}

/* A second key for each edge; for each vertex, an id and a degree, twice. */
TRI_SHARED size_t tri_orient_scratch(const tri_input *input) {
    size_t edges = input->edges, vertices = input->vertices;
    return 8 * edges + 16 * vertices + tri_sort_scratch(edges + vertices);
}

/* The row that holds target number `edge`. */
TRI_SHARED uint32_t tri_row_of(const int64_t *rows, uint32_t vertices, int64_t edge) {
    uint32_t low = 0;
    for (uint32_t high = vertices; high - low > 1;) {
        uint32_t middle = low + (high - low) / 2;
        if (rows[middle] > edge)
            high = middle;
        else
            low = middle;
    }
    return low;
}

/* ---- group ----------------------------------------------------------------------------------- */

enum {
    TRI_GROUP_OFFSETS, /* up to the block's end */
    TRI_GROUP_ENTRIES, /* the block's, from its origin */
    TRI_GROUP_NARROW,  /* the same in 16 bits */
    TRI_GROUP_PREFIXES,
    TRI_GROUP_FIRSTS,  /* where each pivot's prefixes start, and the last's end */
    TRI_GROUP_DEGREES, /* of each rank, in this block and those before it */
    TRI_GROUP_SUMMARY
};

typedef struct tri_block {
    uint32_t begin, end; /* its ranks; any rank below `end` may be a pivot */
    uint32_t origin;     /* the aligned entry from which positions count */
    uint32_t lead;       /* entries between the origin and the first list */
    uint32_t edges;      /* entries in its lists, and so prefixes */
    uint32_t slice_size, slices;
    bool tallied;
} tri_block;

/* A run of slice_size prefixes: the counting job's item, as the host knows it. */
typedef struct tri_slice {
    uint32_t first_pivot, last_pivot;
    uint32_t first_entry, end_entry; /* those pivots' lists */
    float mean_length;               /* of its prefixes, from a sample */
} tri_slice;

typedef struct tri_summary {
    uint64_t wedges; /* that this block's edges add */
    tri_slice slices[TRI_MOST_SLICES];
} tri_summary;

/* The unsorted prefixes, the sorted pivots, and the sort's own copy of each. */
TRI_SHARED size_t tri_group_scratch(const tri_block *block) {
    return 24 * (size_t)block->edges + tri_sort_scratch(block->edges);
}

/* The prefix at which a slice starts, or for `slices`, the last one ends. */
TRI_SHARED uint32_t tri_slice_start(const tri_block *block, uint32_t slice) {
    return slice < block->slices ? slice * block->slice_size : block->edges;
}

TRI_SHARED tri_slice tri_describe_slice(const tri_block *block, uint32_t index,
                                        const uint32_t *offsets, const uint32_t *firsts,
                                        const tri_prefix *prefixes) {
    enum { SAMPLES = 32 };
    uint32_t begin = tri_slice_start(block, index), end = tri_slice_start(block, index + 1);
    uint32_t first = tri_first_above(firsts, 0, block->end, begin) - 1;
    uint32_t last = tri_first_above(firsts, first, block->end, end - 1) - 1;
    uint32_t lengths = 0;
    for (uint64_t sample = 0; sample < SAMPLES; sample++)
        lengths += tri_length(prefixes[begin + (end - begin) * sample / SAMPLES]);
    tri_slice slice = {first, last, offsets[first], offsets[last + 1], (float)lengths / SAMPLES};
    return slice;
}

/* Adds the block's edges to a rank's degree, and returns the wedges that they close there. */
TRI_SHARED uint64_t tri_add_degree(const tri_block *block, uint32_t rank, const uint32_t *offsets,
                                   const uint32_t *firsts, uint32_t *degrees) {
    bool is_new = rank >= block->begin;
    uint64_t before = is_new ? 0 : degrees[rank];
    uint64_t after = before + firsts[rank + 1] - firsts[rank];
    if (is_new)
        after += offsets[rank + 1] - offsets[rank];
    degrees[rank] = (uint32_t)after;
    return after * (after - 1) / 2 - before * (before - 1) / 2;
}

/* ---- count ----------------------------------------------------------------------------------- */

enum {
    TRI_COUNT_PREFIXES, /* a column for each slice */
    TRI_COUNT_FIRSTS,   /* these three cover the window's pivots */
    TRI_COUNT_OFFSETS,
    TRI_COUNT_LISTS,
    TRI_COUNT_ENTRIES, /* these two cover the block */
    TRI_COUNT_NARROW,
    TRI_COUNT_TOTALS, /* all triangles, and then, if tallied, those at each rank */
    TRI_COUNT_OWNERS  /* the block's offsets, if tallied */
};

/* A GPU task launches up to four kernels, each with a counter of the prefixes claimed. */
enum { TRI_COUNT_GPU_SCRATCH = 4 * sizeof(uint32_t) };

/* What one job counts: the slices of a block whose pivots' lists fit the GPUs beside it. */
typedef struct tri_window {
    const tri_block *block;
    const tri_slice *slices; /* all of the block's */
    uint32_t begin, end;
    yoke_method method;
} tri_window;

/* Some slices of a task, in its device's memory. Pivots count from the window's first. */
typedef struct tri_view {
    const tri_prefix *prefixes; /* from prefix number `begin` */
    const uint32_t *firsts, *offsets, *lists, *entries, *owners;
    const uint16_t *narrow;
    uint64_t *total, *tallies;
    uint32_t begin, end;             /* prefixes */
    uint32_t first_pivot, end_pivot; /* theirs */
    uint32_t pivot_rank, list_entry; /* what firsts[0] and lists[0] stand for */
    uint32_t owner_rank, origin;     /* what owners[0] and entries[0] stand for */
} tri_view;

/* Views the block's slices from `begin` to `end`, which must be among the task's. */
static inline tri_view tri_view_slices(const yoke_task *task, uint32_t begin, uint32_t end) {
    const tri_window *window = (const tri_window *)task->arg;
    const tri_block *block = window->block;
    const tri_slice *base = &window->slices[window->begin];
    const yoke_part *part = task->part;
    uint32_t skipped = (begin - window->begin - (uint32_t)task->begin[0]) * block->slice_size;
    tri_view view;
    view.prefixes = (const tri_prefix *)part[TRI_COUNT_PREFIXES].data + skipped;
    view.firsts = (const uint32_t *)part[TRI_COUNT_FIRSTS].data;
    view.offsets = (const uint32_t *)part[TRI_COUNT_OFFSETS].data;
    view.lists = (const uint32_t *)part[TRI_COUNT_LISTS].data;
    view.entries = (const uint32_t *)part[TRI_COUNT_ENTRIES].data;
    view.owners = (const uint32_t *)part[TRI_COUNT_OWNERS].data;
    view.narrow = (const uint16_t *)part[TRI_COUNT_NARROW].data;
    view.total = (uint64_t *)part[TRI_COUNT_TOTALS].data;
    view.tallies = block->tallied ? view.total + 1 : NULL;
    view.begin = tri_slice_start(block, begin);
    view.end = tri_slice_start(block, end);
    view.first_pivot = window->slices[begin].first_pivot - base->first_pivot;
    view.end_pivot = window->slices[end - 1].last_pivot + 1 - base->first_pivot;
    view.pivot_rank = base->first_pivot;
    view.list_entry = base->first_entry;
    view.owner_rank = block->begin;
    view.origin = block->origin;
    return view;
}

typedef struct tri_list {
    const uint32_t *ranks;
    uint32_t length;
} tri_list;

TRI_SHARED tri_list tri_pivot_list(const tri_view *view, uint32_t pivot) {
    uint32_t begin = view->offsets[pivot];
    tri_list list = {view->lists + (begin - view->list_entry), view->offsets[pivot + 1] - begin};
    return list;
}

TRI_SHARED bool tri_list_has(tri_list list, uint32_t rank) {
    uint32_t above = tri_first_above(list.ranks, 0, list.length, rank);
    return above > 0 && list.ranks[above - 1] == rank;
}

/* The pivot of prefix number `at`. */
TRI_SHARED uint32_t tri_pivot_of(const tri_view *view, uint32_t at) {
    return tri_first_above(view->firsts, view->first_pivot, view->end_pivot, at) - 1;
}

/* Where a prefix starts among the view's entries. */
TRI_SHARED uint32_t tri_start(const tri_view *view, tri_prefix prefix, bool tallied) {
    uint32_t where = tri_where(prefix);
    return tallied ? view->owners[where - view->owner_rank] - view->origin : where;
}

/* Knuth's multiplicative hash, for a table of 2^(32 - shift) slots. */
TRI_SHARED uint32_t tri_hash(uint32_t rank, int shift) {
    return rank * 2654435769U >> shift;
}

#endif
