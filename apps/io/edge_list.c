/* A table as a graph, one edge to a row: SNAP, KONECT, Graph Challenge and CSV. */
#include <stdio.h>

#include "apps/io/edge_layout.h"
#include "apps/io/number.h"
#include "apps/io/numbering.h"
#include "apps/io/parallel.h"

/* What the comments above the data declare. */
struct preface {
    int64_t edges, line; /* a count of the rows and its place, or 0 */
    bool bipartite;      /* the two columns number different sets of vertices */
};

struct edge_list {
    struct edge_layout layout;
    struct preface preface;
    struct row model; /* the first row of data; its text is gone once the window moves */
    bool plain;       /* a row of integers needs no more than scan_plain_integers */
    struct numbering numbering;
};

/* Takes SNAP's "# Nodes: 4 Edges: 5", and KONECT's "% bip unweighted" and "% 5 4 4". */
static struct preface read_preface(struct scanner scanner) {
    struct preface preface = {0};
    bool konect = false;
    while (scan_line(&scanner) && (scan_at_blank(&scanner) || scan_at_comment(&scanner))) {
        struct field word[4];
        scanner.at += strspn(scanner.at, USUAL_COMMENTS " \t");
        int64_t words = scan_fields(&scanner, word, 4), edges;
        if (scanner.line == 1 && words <= 3 && field_among(word[0], "sym asym bip")) {
            konect = true;
            preface.bipartite = field_among(word[0], "bip");
        }
        bool snap = field_among(word[0], "Nodes:") && field_among(word[2], "Edges:");
        if ((snap || (konect && scanner.line == 2)) && field_integer(word[snap ? 3 : 0], &edges)) {
            preface.edges = edges;
            preface.line = scanner.line;
        }
    }
    return preface;
}

/* Undoes doubled quotes. A no-break space looks like a space, and so is taken as one. */
static yoke_status add_name(struct piece *piece, const char *prefix, struct field field) {
    char name[LONGEST_NAME + 8], *end = stpcpy(name, prefix);
    if (field.length > LONGEST_NAME)
        return scan_fail(&piece->scanner, "a name is longer than %d bytes", LONGEST_NAME);
    for (int index = 0; index < field.length; index++) {
        const char *at = field.text + index;
        bool no_break = at[0] == '\xc2' && at[1] == '\xa0';
        if ((unsigned char)*at < ' ' && *at != '\t')
            return scan_fail(&piece->scanner, "'%.*s' holds a control character", SHOWN(field));
        *end++ = (char)(no_break ? ' ' : *at);
        index += no_break || (field.quoted && *at == '"');
    }
    return numbering_add_name(piece, name, (int)(end - name));
}

static yoke_status add_end(const struct edge_list *list, struct piece *piece, int end,
                           struct field field) {
    if (field.length == 0)
        return scan_fail(&piece->scanner, "column %d is empty", list->layout.column[end] + 1);
    const char *prefix = list->preface.bipartite && end == 1 ? "right " : "";
    int64_t number;
    bool integer = !list->layout.named && field_integer(field, &number);
    if (integer && !*prefix)
        return numbering_add_signed(&list->numbering, piece, number);
    if (integer || list->layout.named)
        return add_name(piece, prefix, field);
    if (strspn(field.text, "0123456789") == (size_t)field.length && field.text[0] != '0')
        return add_name(piece, prefix, field); /* too long for 63 bits */
    bool first = !list->layout.headed && piece->scanner.line == list->model.start.line;
    return scan_fail(&piece->scanner, "'%.*s' is not a whole number, as other ids are (%s)",
                     SHOWN(field),
                     first ? "--skip passes over a header, and --names takes ids as text"
                           : "--names takes ids as text");
}

/* A name may start with # or %, so among names a comment needs a blank after its sign. A row that
 * lacks it could be either an edge or one that was commented out. */
static yoke_status judge_comment(const struct edge_list *list, struct scanner *scanner,
                                 bool *comment) {
    struct scanner usual = *scanner;
    usual.comments = USUAL_COMMENTS;
    *comment = scan_at_comment(&usual);
    if (!*comment)
        return YOKE_OK;
    usual.at += strspn(usual.at, " \t");
    usual.at += strspn(usual.at, USUAL_COMMENTS);
    if (*usual.at != ' ' && *usual.at != '\t' && scan_fields(&usual, NULL, 0) == list->model.fields)
        return scan_fail(scanner, "is this a comment or an edge? Put a space after a comment's "
                                  "sign, or quotes around a name");
    return YOKE_OK;
}

static yoke_status parse_fields(const struct edge_list *list, struct piece *piece) {
    struct scanner *scanner = &piece->scanner;
    bool comment = false;
    if (list->layout.named)
        YOKE_TRY(judge_comment(list, scanner, &comment));
    if (comment)
        return YOKE_OK;

    struct field ends[2] = {{""}, {""}};
    int64_t fields = 0, filled = 0;
    for (struct field field; scan_field(scanner, &field); fields++) {
        for (int end = 0; end < 2; end++)
            if (fields == list->layout.column[end])
                ends[end] = field;
        if (field.length > 0)
            filled = fields + 1;
    }
    if (scanner->open_quote)
        return scan_fail(scanner, "a quote is not closed within its field and line");
    /* Other columns may be empty, but a row of another length is not of this table. */
    if (fields < list->model.filled || filled > list->model.fields)
        return ragged_row(scanner, filled, list->model.filled, list->model.start.line);
    YOKE_TRY(add_end(list, piece, 0, ends[0]));
    return add_end(list, piece, 1, ends[1]);
}

static yoke_status parse_row(const void *format, struct piece *piece) {
    const struct edge_list *list = format;
    uint64_t ends[2] = {0};
    if (!list->plain || !scan_plain_integers(&piece->scanner, list->model.fields, ends))
        return parse_fields(list, piece);
    YOKE_TRY(numbering_add(&list->numbering, piece, ends[0]));
    return numbering_add(&list->numbering, piece, ends[1]);
}

static yoke_status collect_edges(void *format, struct pieces *pieces) {
    struct edge_list *list = format;
    return numbering_collect(&list->numbering, pieces);
}

static void give_account(struct reader *reader, const struct sample *sample,
                         const struct edge_list *list) {
    const struct edge_layout *layout = &list->layout;
    long long line = list->model.start.line;
    if (list->model.filled > 2)
        reader_account(reader, ", columns %d and %d", layout->column[0] + 1, layout->column[1] + 1);
    if (list->preface.bipartite)
        reader_account(reader, ", bipartite");
    if (layout->maybe_header)
        reader_warn(reader, line, "read as an edge; if it is a header, pass --skip %lld", line);
    if (layout->named && layout->first > 0 && !layout->headed &&
        sample->row[layout->first - 1].filled != list->model.filled)
        reader_warn(reader, sample->row[layout->first - 1].start.line, "skipped as a title");
    if (layout->unevenly_padded)
        reader_warn(reader, line, "ids are read as numbers, so 07 is 7; if not, pass --names");
}

static yoke_status plan_list(struct reader *reader, struct edge_list *list) {
    struct sample sample;
    struct edge_layout *layout = &list->layout;
    list->preface = read_preface(reader->text.scanner);
    YOKE_TRY(open_table(reader, &sample));
    find_edge_layout(&reader->options, &sample, layout);
    if (layout->first == sample.count)
        return scan_fail(&sample.row[sample.count - 1].start, "no edges follow the header");
    list->model = sample.row[layout->first];
    int64_t needed = greater(layout->column[0], layout->column[1]) + 1;
    if (list->model.fields < needed && !list->model.open_quote)
        return scan_fail(&list->model.start, "an edge needs %lld columns, and the row has %lld",
                         (long long)needed, (long long)list->model.fields);
    list->plain = !layout->named && list->model.fields >= 2 && !list->preface.bipartite &&
                  layout->column[0] == 0 && layout->column[1] == 1;

    snprintf(reader->remarks.account, sizeof reader->remarks.account, "edge list");
    start_data(reader, &list->model);
    give_account(reader, &sample, list);
    if (layout->named)
        reader->text.scanner.comments = "";
    return YOKE_OK;
}

/* Whether the first edge could be a line of sizes instead, as programming contests write. */
static bool starts_with_sizes(const struct graph *graph) {
    uint64_t vertices, edges;
    return graph->edges > 3 && graph_vertex_number(graph, graph->pairs[0], &vertices) &&
           graph_vertex_number(graph, graph->pairs[1], &edges) &&
           edges == (uint64_t)graph->edges - 1 && vertices + 2 >= (uint64_t)graph->vertices;
}

/* Some doubts can be raised only once the edges are counted. */
static yoke_status review(struct reader *reader, const struct edge_list *list,
                          const struct graph *graph) {
    long long line = list->model.start.line;
    if (graph->edges > 2 && graph->edges == list->model.filled && graph->vertices <= 2 &&
        !reader->options.columns[0])
        return scan_fail(&list->model.start,
                         "this looks like an adjacency matrix; `yoke generate` converts it to "
                         ".npy, which is read as one (for an edge list, pass --columns 1,2)");
    /* Only a comment, and some archives count an edge once where they list it twice. */
    if (list->preface.line && graph->edges != list->preface.edges &&
        graph->edges != 2 * lesser(list->preface.edges, INT64_MAX / 2))
        reader_warn(reader, list->preface.line, "%lld edges are declared, but the file has %lld%s",
                    (long long)list->preface.edges, (long long)graph->edges,
                    graph->edges < list->preface.edges ? ", and may be truncated" : "");
    if (!reader->options.first_line && starts_with_sizes(graph))
        reader_warn(reader, line, "read as an edge; if it gives the sizes, pass --skip %lld", line);
    return YOKE_OK;
}

yoke_status read_edge_list(struct reader *reader, struct graph *graph) {
    struct edge_list list;
    YOKE_TRY(plan_list(reader, &list));
    list.numbering = numbering_start(&reader->source, !list.layout.named);
    struct body body = {parse_row, &list, .collect = collect_edges};
    yoke_status status = text_parse(&reader->text, &body);
    if (status == YOKE_OK)
        status = numbering_finish(&list.numbering, graph);
    numbering_free(&list.numbering);
    graph->width = list.layout.width;
    return status == YOKE_OK ? review(reader, &list, graph) : status;
}

bool looks_like_edge_list(const struct reader *reader) {
    struct sample sample;
    struct edge_layout layout;
    sample_table(reader, reader->text.scanner, &sample);
    if (sample.count == 0)
        return false;
    find_edge_layout(&reader->options, &sample, &layout);
    if (layout.headed || read_preface(reader->text.scanner).line)
        return true;
    for (int index = layout.first; index < sample.count; index++) {
        const struct row *row = &sample.row[index];
        int64_t id;
        bool integers = field_integer(row_field(row, 0), &id) && id >= 0 &&
                        field_integer(row_field(row, 1), &id) && id >= 0;
        if (layout.named ? row->filled < 2 || row->numbers + 2 > row->filled
                         : row->filled != 2 || !integers)
            return false;
    }
    return sample.count > 2;
}
