/* How a table holds a graph: which columns are an edge's ends, and whether they are numbers. */
#ifndef APPS_IO_EDGE_LAYOUT_H
#define APPS_IO_EDGE_LAYOUT_H

#include "apps/io/table.h"

struct edge_layout {
    int column[2];
    bool named;        /* ids are text, taken as they are spelt */
    int first;         /* the sample's first row of data */
    bool headed;       /* the columns' names gave a header away */
    bool maybe_header; /* nothing shows that the first row of names is not one */
    int width;         /* to which numbers are padded with zeros, or 0 */
    bool unevenly_padded;
};

void find_edge_layout(const struct read_options *options, const struct sample *sample,
                      struct edge_layout *layout);

#endif
