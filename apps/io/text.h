/* A text file as windows of whole lines. A format reads its header line by line, and then hands
 * the body to text_parse, which spreads it over the cores. */
#ifndef APPS_IO_TEXT_H
#define APPS_IO_TEXT_H

#include "apps/io/piece.h"
#include "apps/io/source.h"

struct text {
    struct source *source;
    struct scanner scanner; /* over what is left of the window */
};

/* The first window holds the file's first rows, for copies of the scanner to look ahead in. */
yoke_status text_open(struct text *text, struct source *source);

/* Moves to the next line, and to the next window if need be. */
yoke_status text_line(struct text *text, bool *found);

/* Moves to the next row, or fails because the file ends before `what`. */
yoke_status text_row(struct text *text, const char *what);

struct body {
    /* Parses the row at piece->scanner into piece->records. It runs on any thread, and perhaps
     * twice, so it changes nothing but the piece. */
    yoke_status (*parse_row)(const void *format, struct piece *piece);

    void *format;

    /* Where the records go: appended to `all`, or else handed to `collect`, a window at a time, on
     * the calling thread. Either way they keep the file's order. */
    struct buffer *all;
    yoke_status (*collect)(void *format, struct pieces *pieces);

    const char *counted; /* if a header gave the number of rows: what they are, as "entries" */
    int64_t promised;
};

/* Parses all the rows after the current line. A failure is that of the first bad line. */
yoke_status text_parse(struct text *text, const struct body *body);

#endif
