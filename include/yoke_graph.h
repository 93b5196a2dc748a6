/* Triangle counting. A graph is read as simple and undirected: direction, self-loops and repeated
 * edges make no difference to the count. */
#ifndef YOKE_GRAPH_H
#define YOKE_GRAPH_H

#include "yoke.h"

#ifdef __cplusplus
extern "C" {
#endif

/* An edge list (`pairs`) or compressed sparse rows (`offsets` and `targets`), in any order. */
typedef struct yoke_graph {
    int64_t vertices;       /* every id is below this; at most 2^31 - 1 */
    int64_t edges;          /* pairs or targets, with loops and repeats; at most 2^32 - 1 */
    const uint32_t *pairs;  /* two ids an edge */
    const int64_t *offsets; /* vertices + 1 positions in `targets`, from 0 to `edges` */
    const uint32_t *targets;
} yoke_graph;

/* How two neighbour lists are intersected. All give the same count. */
typedef enum yoke_method {
    YOKE_BY_DEGREE, /* the best of the others for each list */
    YOKE_BITMAP,
    YOKE_WARP_HASH,
    YOKE_BLOCK_HASH,
    YOKE_SEARCH
} yoke_method;

/* What equal shares of the oriented edges have in common. */
typedef enum yoke_partition { YOKE_EQUAL_WORK, YOKE_EQUAL_EDGES } yoke_partition;

typedef struct yoke_triangle_options {
    yoke_method method;
    yoke_partition partition;
    uint64_t *per_vertex; /* if set, receives the triangles at each of graph->vertices ids */
    uint32_t *degrees;    /* if set, receives each id's number of distinct neighbours */
} yoke_triangle_options;

typedef struct yoke_triangle_result {
    uint64_t triangles;
    int64_t edges;          /* of the simple graph */
    int64_t loops, repeats; /* input edges that were dropped; (v, u) repeats (u, v) */
    uint64_t wedges;        /* paths of two edges; 3 * triangles / wedges is the clustering */
    double prepare_seconds; /* upload, cleaning, ranking, sorting and indexing */
    double count_seconds;   /* everything that tests for an edge */
} yoke_triangle_result;

/* `options` may be NULL. The graph is only read. An id or offset out of range is YOKE_INVALID. */
YOKE_API yoke_status yoke_triangles(yoke_runtime *runtime, const yoke_graph *graph,
                                    const yoke_triangle_options *options,
                                    yoke_triangle_result *result);

#ifdef __cplusplus
}
#endif
#endif
