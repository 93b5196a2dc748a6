/* Tables: CSV and its relatives, which hold matrices and edge lists. Nothing in such a file
 * declares its dialect or where its data starts, so both are judged from its first rows. The rest
 * is then held to that judgement, and a row that departs from it is an error. */
#ifndef APPS_IO_TABLE_H
#define APPS_IO_TABLE_H

#include "apps/io/reader.h"

enum { SAMPLE_ROWS = 200 };

struct row {
    struct scanner start; /* just inside its line */
    int64_t fields;
    int64_t filled;  /* up to the last field that is not empty */
    int64_t numbers; /* fields that are numbers, or resemble them */
    bool open_quote;
    bool clean; /* all its filled fields are numbers */
};

struct sample {
    struct row row[SAMPLE_ROWS];
    int count;
    bool fixed; /* the user said that the data starts with the first of these */
};

/* Chooses the separator, and takes the first rows. It looks ahead only. */
void sample_table(const struct reader *reader, struct scanner scanner, struct sample *sample);

/* The same, after moving the reader to the line that the user named. Fails if there is no row. */
yoke_status open_table(struct reader *reader, struct sample *sample);

struct field row_field(const struct row *row, int64_t column);

/* Whether its fields from there on are 0, 1, 2, ...: the names that pandas gives by default. */
bool counts_columns(const struct row *row, int64_t from);

/* Whether it starts like "Rows: 12", as the details above an export do. */
bool is_caption(const struct row *row);

/* Whether a header leaves its first column unnamed, as pandas and R do for their row labels. */
bool heads_row_labels(const struct row *header, const struct row *data);

/* Given a sound row of data, finds the first from `top` on. Titles and headers lie above that, but
 * a row that may be damaged data does not: it is better refused than skipped. */
int first_data_row(const struct sample *sample, int top, int sound);

/* Moves the reader to just before this row. */
void start_data(struct reader *reader, const struct row *row);

/* Fails for a row of the wrong length. */
yoke_status ragged_row(const struct scanner *scanner, int64_t found, int64_t expected,
                       int64_t model_line);

yoke_status read_table_matrix(struct reader *reader, struct matrix *matrix);
yoke_status read_edge_list(struct reader *reader, struct graph *graph);
bool looks_like_edge_list(const struct reader *reader);

#endif
