/* How a table holds a graph: which columns are an edge's ends, and whether they are numbers. */
#ifndef APPS_IO_EDGE_LAYOUT_H
#define APPS_IO_EDGE_LAYOUT_H

#include "apps/io/table.h"

struct edge_layout {
    int column[2];
    bool named;  /* ids are text, taken as they are spelt */
    int first;   /* the sample's first row of data */
    bool headed; /* the columns' names gave a header away */
    int width;   /* to which numbers are padded with zeros, or 0 */
    bool unevenly_padded;
};

void find_edge_layout(const struct read_options *options, const struct sample *sample,
                      struct edge_layout *layout);

/* Whether one of a row's ends is also an end of another row of the sample. */
bool ends_recur(const struct sample *sample, int row, const int column[2]);

#endif
