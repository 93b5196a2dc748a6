/* Judging an edge list by its first rows. Among numbers a header stands out. Among names it does
 * not, so it must show itself by its words, or by text above a column of numbers. */
#include "apps/io/edge_layout.h"

#include <ctype.h>

#include "apps/io/number.h"
#include "apps/io/parallel.h"

enum { HEADER_ROWS = 16, HEADER_COLUMNS = 64 };

#define SOURCE_WORDS                                                                               \
    "source src from sender origin tail sourceid srcid fromid sourcenode fromnode nodefrom "       \
    "fromnodeid startnode startid"
#define TARGET_WORDS                                                                               \
    "target dst to receiver recipient destination dest head targetid dstid toid targetnode "       \
    "tonode nodeto tonodeid endnode endid"
#define VERTEX_WORDS                                                                               \
    "id node vertex nodeid user userid person name author actor protein gene character numericid"

/* A column's name without its digits and punctuation, so that "node_1" and "Node 2" agree. */
struct stem {
    char letters[24];
    int length;
    int digits;
    char last_digit;
};

static struct stem stem_of(struct field field) {
    struct stem stem = {0};
    for (int index = 0; index < field.length && stem.length < (int)sizeof stem.letters; index++) {
        char c = field.text[index];
        if (isalpha((unsigned char)c))
            stem.letters[stem.length++] = c;
        if (is_digit(c)) {
            stem.digits++;
            stem.last_digit = c;
        }
    }
    return stem;
}

static bool stem_among(const struct stem *stem, const char *words) {
    return field_among((struct field){stem->letters, stem->length}, words);
}

/* Takes "node1", "user_a" and "u". A column is numbered 1 or 2 at most, so "user17" is data. */
static bool names_a_vertex(struct stem stem) {
    if (stem.digits > 1 || stem.last_digit > '2')
        return false;
    if (stem_among(&stem, VERTEX_WORDS))
        return true;
    return stem.length > 0 && strchr("abuvABUV", stem.letters[--stem.length]) &&
           (stem_among(&stem, VERTEX_WORDS) || (stem.length == 0 && strchr("uvUV", *stem.letters)));
}

/* Whether the row names a source and a target, or exactly two vertices. */
static bool names_ends(const struct row *row, int column[2]) {
    int source = -1, target = -1, vertex[HEADER_COLUMNS], vertices = 0;
    struct scanner scanner = row->start;
    struct field field;
    for (int index = 0; index < HEADER_COLUMNS && scan_field(&scanner, &field); index++) {
        struct stem stem = stem_of(field);
        if (source < 0 && stem_among(&stem, SOURCE_WORDS))
            source = index;
        else if (target < 0 && stem_among(&stem, TARGET_WORDS))
            target = index;
        else if (names_a_vertex(stem) &&
                 !(index == 0 && row->filled > 2 && field_among(field, "id")))
            vertex[vertices++] = index;
    }
    bool directed = source >= 0 && target >= 0;
    if (row->numbers > 0 || !(directed || vertices == 2))
        return false;
    column[0] = directed ? source : vertex[0];
    column[1] = directed ? target : vertex[1];
    return true;
}

/* Whether one of a row's ends is also an end of a later row. */
static bool ends_recur(const struct sample *sample, int row, const int column[2]) {
    struct field ends[2] = {row_field(&sample->row[row], column[0]),
                            row_field(&sample->row[row], column[1])};
    for (int other = row + 1; other < sample->count; other++) {
        for (int end = 0; end < 2; end++) {
            struct field field = row_field(&sample->row[other], column[end]);
            if (field.length > 0 && (fields_equal(field, ends[0]) || fields_equal(field, ends[1])))
                return true;
        }
    }
    return false;
}

static bool share_stem(const struct row *a, const struct row *b, int column) {
    struct stem first = stem_of(row_field(a, column)), second = stem_of(row_field(b, column));
    return first.length == second.length &&
           memcmp(first.letters, second.letters, (size_t)first.length) == 0;
}

/* Whether the rows above this one could be mere titles: at most one is as long as it. */
static bool follows_titles(const struct sample *sample, int row) {
    int alike = 0;
    for (int above = 0; above < row; above++)
        alike += sample->row[above].filled >= sample->row[row].filled &&
                 !is_caption(&sample->row[above]);
    return alike <= 1;
}

/* Vertices may be called "node1" and "node2" too. But then they recur, or the next is "node3". */
static int find_header(const struct sample *sample, int column[2]) {
    for (int index = 0; index < lesser(sample->count, HEADER_ROWS); index++) {
        const struct row *row = &sample->row[index];
        int named[2];
        if (!names_ends(row, named))
            continue;
        bool followed = index + 1 < sample->count;
        bool above_numbers = followed && row[1].numbers >= 2;
        if ((followed && share_stem(row, row + 1, named[0])) || ends_recur(sample, index, named) ||
            !(above_numbers || follows_titles(sample, index)))
            return -1;
        /* Between blanks, "From Node" is two fields, and the header says nothing of the order. */
        if (followed && (row->start.separator != BLANKS || row->fields == row[1].fields))
            memcpy(column, named, sizeof named);
        return index;
    }
    return -1;
}

static bool has_numeric_ends(const struct row *row, const int column[2]) {
    return field_is_number(row_field(row, column[0])) && field_is_number(row_field(row, column[1]));
}

/* The first row with numeric ends, if such rows are the rule, or else -1. */
static int first_numeric_row(const struct sample *sample, int top, const int column[2]) {
    int first = -1, numeric = 0, like_data = 0;
    for (int index = sample->count - 1; index >= top; index--) {
        if (has_numeric_ends(&sample->row[index], column)) {
            first = index;
            numeric++;
        }
    }
    for (int index = top; index < first; index++) {
        const struct row *row = &sample->row[index];
        if (row->filled != sample->row[first].filled || is_caption(row))
            continue;
        if (!field_resembles_number(row_field(row, column[0])) &&
            !field_resembles_number(row_field(row, column[1])) && ends_recur(sample, index, column))
            return -1; /* It is no header, but an edge between names. */
        like_data++;
    }
    return first >= 0 && 2 * numeric > sample->count - first && numeric >= like_data ? first : -1;
}

/* Whether a row among names is a title or a header, by the measure of a row of data. */
static bool precedes_names(const struct row *row, const struct row *model,
                           const struct edge_layout *layout) {
    const int *column = layout->column;
    if (row->open_quote)
        return false;
    if (row->fields != model->fields || row->filled < lesser(model->filled, 2) || is_caption(row))
        return !layout->headed; /* Below a header it is no title, but damaged data. */
    for (int index = 0; index < lesser(model->filled, HEADER_COLUMNS); index++) {
        struct field field = row_field(row, index);
        if (index != column[0] && index != column[1] && field.length > 0 && row->numbers == 0 &&
            field_is_number(row_field(model, index)))
            return true;
    }
    return false;
}

/* A row that has the sample's commonest length. */
static const struct row *typical_row(const struct sample *sample, int top) {
    const struct row *best = &sample->row[sample->count - 1];
    int most = 0;
    for (int index = sample->count - 1; index >= top; index--) {
        int alike = 0;
        for (int other = top; other < sample->count; other++)
            alike += sample->row[other].fields == sample->row[index].fields;
        if (alike > most) {
            most = alike;
            best = &sample->row[index];
        }
    }
    return best;
}

static void find_padding(const struct sample *sample, struct edge_layout *layout) {
    bool padded = false, even = true;
    int width = row_field(&sample->row[layout->first], layout->column[0]).length;
    for (int index = layout->first; index < sample->count; index++) {
        for (int end = 0; end < 2; end++) {
            struct field id = row_field(&sample->row[index], layout->column[end]);
            padded |= id.length > 1 && id.text[0] == '0' && is_digit(id.text[1]);
            even &= id.length == width;
        }
    }
    layout->width = padded && even && width < NUMBER_ROOM ? width : 0;
    layout->unevenly_padded = padded && !even;
}

void find_edge_layout(const struct read_options *options, const struct sample *sample,
                      struct edge_layout *layout) {
    *layout = (struct edge_layout){.column = {0, 1}};
    int *column = layout->column;
    int top = sample->fixed ? 0 : find_header(sample, column) + 1;
    layout->headed = top > 0;
    if (top == 0 && !sample->fixed && sample->count > 1 && sample->row[0].filled > 2 &&
        heads_row_labels(&sample->row[0], &sample->row[1])) {
        *layout = (struct edge_layout){.column = {1, 2}};
        top = 1;
    }
    for (int end = 0; end < 2 && options->columns[0]; end++)
        column[end] = options->columns[end] - 1;

    int numeric = first_numeric_row(sample, top, column);
    layout->named = numeric < 0 || options->names;
    if (numeric >= 0) {
        layout->first = first_data_row(sample, top, numeric);
        if (!layout->named)
            find_padding(sample, layout);
        return;
    }
    const struct row *model = typical_row(sample, top);
    for (layout->first = top; !sample->fixed && &sample->row[layout->first] < model;
         layout->first++)
        if (!precedes_names(&sample->row[layout->first], model, layout) ||
            ends_recur(sample, layout->first, column))
            break;
    layout->maybe_header = layout->first == 0 && !sample->fixed && sample->count > 1 &&
                           sample->row[0].start.separator != BLANKS &&
                           !ends_recur(sample, 0, column) &&
                           !share_stem(&sample->row[0], &sample->row[1], column[0]);
}
