/* DIMACS: "p KIND VERTICES EDGES", then "a U V WEIGHT" (.gr) or "e U V" (.clq, .col) for each edge.
 * The PACE challenges leave the letter out. */
#include "apps/io/number.h"
#include "apps/io/reader.h"

/* Lines that start with n give vertex weights, sources and sinks. */
#define DIMACS_COMMENTS USUAL_COMMENTS "cn"

static bool is_problem_line(struct scanner *scanner, struct field word[4]) {
    return scan_fields(scanner, word, 4) == 4 && field_among(word[0], "p") &&
           !field_is_number(word[1]);
}

static bool has_problem_line(const struct reader *reader) {
    struct scanner ahead = reader->text.scanner;
    struct field word[4];
    ahead.comments = DIMACS_COMMENTS;
    return scan_row(&ahead) && is_problem_line(&ahead, word) &&
           field_among(word[1], "sp edge edges col clq max min tw td ds");
}

static yoke_status parse_edge(const void *format, struct piece *piece) {
    const struct graph *graph = format;
    struct scanner *scanner = &piece->scanner;
    struct field field;
    scan_field(scanner, &field);
    bool weighted = field_among(field, "a");
    if (weighted || field_among(field, "e"))
        scan_field(scanner, &field);
    else if (!is_digit(field.text[0]))
        return scan_fail(scanner, "expected an edge ('a' or 'e'), not '%.*s'", SHOWN(field));

    uint32_t pair[2];
    for (int end = 0; end < 2; end++) {
        if (field.length == 0)
            return scan_fail(scanner, "the edge lacks an end");
        YOKE_TRY(field_index(scanner, field, graph->vertices, &pair[end]));
        scan_field(scanner, &field);
    }
    if (weighted && field.length == 0)
        return scan_fail(scanner, "the arc lacks its weight");
    return buffer_append(&piece->records, pair, sizeof pair);
}

static yoke_status read_dimacs(struct reader *reader, struct graph *graph) {
    struct scanner *scanner = &reader->text.scanner;
    struct buffer pairs = {0};
    struct body body = {parse_edge, graph, &pairs, .counted = "edges"};
    struct field word[4];
    scanner->comments = DIMACS_COMMENTS;
    YOKE_TRY(text_row(&reader->text, "its problem line"));
    if (!is_problem_line(scanner, word))
        return scan_fail(scanner, "expected DIMACS's 'p KIND VERTICES EDGES' (for a plain edge "
                                  "list, pass --format table)");
    YOKE_TRY(field_count(scanner, word[2], "vertices", &graph->vertices));
    YOKE_TRY(field_count(scanner, word[3], "edges", &body.promised));
    if (graph_fits(graph->vertices, (double)body.promised) != YOKE_OK)
        return scan_fail(scanner, "%s", yoke_error());

    yoke_status status = text_parse(&reader->text, &body);
    graph_adopt_pairs(graph, &pairs);
    graph->first = 1;
    return status;
}

const struct format_reader dimacs_reader = {
    .name = "DIMACS",
    .extensions = ".gr .clq .col",
    .recognises = has_problem_line,
    .read_graph = read_dimacs,
};
