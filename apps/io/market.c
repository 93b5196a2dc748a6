/* Matrix Market: a banner, a line of sizes, and then entries ("coordinate") or values ("array"). */
#include "apps/io/failure.h"
#include "apps/io/number.h"
#include "apps/io/reader.h"

enum symmetry { GENERAL, SYMMETRIC, SKEW, HERMITIAN, SYMMETRIES };

struct market {
    bool coordinate;
    int parts; /* numbers in a value: 0 for a pattern, 2 if complex */
    enum symmetry symmetry;
    int64_t size[2], entries;
};

struct entry {
    uint32_t index[2];
    struct element value;
};

/* Leaves the scanner after the banner's first word. Some archives write it with one %. */
static bool find_banner(struct scanner *scanner) {
    while (scan_line(scanner) && (scan_at_blank(scanner) || scan_at_comment(scanner))) {
        scanner->at += strspn(scanner->at, "% \t");
        struct field word;
        if (scan_field(scanner, &word) && field_among(word, "MatrixMarket"))
            return true;
    }
    return false;
}

static yoke_status read_banner(struct scanner *scanner, struct market *market) {
    static const char *const symmetries[] = {"general", "symmetric", "skew-symmetric", "hermitian"};
    struct field word[4];
    if (!find_banner(scanner))
        return scan_fail(scanner, "the %%%%MatrixMarket banner is missing (for a plain table or "
                                  "edge list, pass --format table)");
    if (scan_fields(scanner, word, 4) != 4 || !field_among(word[0], "matrix"))
        return scan_fail(scanner, "the banner must go on: matrix FORMAT FIELD SYMMETRY");
    if (!field_among(word[1], "coordinate array"))
        return scan_fail(scanner, "the format '%.*s' is not coordinate or array", SHOWN(word[1]));
    if (!field_among(word[2], "real double integer unsigned-integer complex pattern"))
        return scan_fail(scanner, "the field '%.*s' is not real, integer, complex or pattern",
                         SHOWN(word[2]));
    market->coordinate = field_among(word[1], "coordinate");
    market->parts = field_among(word[2], "pattern") ? 0 : field_among(word[2], "complex") ? 2 : 1;
    if (!market->coordinate && market->parts == 0)
        return scan_fail(scanner, "an array cannot be a pattern");
    for (market->symmetry = GENERAL; market->symmetry < SYMMETRIES; market->symmetry++)
        if (field_among(word[3], symmetries[market->symmetry]))
            return YOKE_OK;
    return scan_fail(scanner,
                     "the symmetry '%.*s' is not general, symmetric, skew-symmetric or "
                     "hermitian",
                     SHOWN(word[3]));
}

static yoke_status read_header(struct text *text, struct market *market) {
    struct scanner *scanner = &text->scanner;
    YOKE_TRY(read_banner(scanner, market));
    YOKE_TRY(text_row(text, "its sizes"));
    struct field size[3];
    int64_t found = scan_fields(scanner, size, 3);
    if (found != 2 + market->coordinate)
        return scan_fail(scanner, "expected %s, and found %lld sizes",
                         market->coordinate ? "rows, columns and entries"
                                            : "an array's rows and columns",
                         (long long)found);
    YOKE_TRY(field_count(scanner, size[0], "rows", &market->size[0]));
    YOKE_TRY(field_count(scanner, size[1], "columns", &market->size[1]));
    if (market->symmetry != GENERAL && market->size[0] != market->size[1])
        return scan_fail(scanner, "a matrix with a symmetry must be square");
    return market->coordinate ? field_count(scanner, size[2], "entries", &market->entries)
                              : YOKE_OK;
}

/* `fields` are those of the whole row, and the value starts at `first`. */
static yoke_status parse_value(const struct market *market, const struct scanner *scanner,
                               const struct field *fields, int first, struct element *value) {
    *value = (struct element){1, 0};
    for (int part = 0; part < market->parts; part++) {
        struct number number;
        YOKE_TRY(field_number(scanner, fields[first + part], first + part, &number));
        if (number.is_complex)
            return scan_fail(scanner, "'%.*s' is not a real number", SHOWN(fields[first + part]));
        *(part ? &value->im : &value->re) = number.re;
    }
    return YOKE_OK;
}

static yoke_status parse_array_value(const void *format, struct piece *piece) {
    const struct market *market = format;
    struct field fields[2];
    struct element value;
    YOKE_TRY(scan_exactly(&piece->scanner, market->parts, fields, 2));
    YOKE_TRY(parse_value(market, &piece->scanner, fields, 0, &value));
    return buffer_append(&piece->records, &value, (size_t)market->parts * sizeof(double));
}

static yoke_status parse_entry(const void *format, struct piece *piece) {
    const struct market *market = format;
    struct scanner *scanner = &piece->scanner;
    struct field fields[4];
    struct entry entry;
    YOKE_TRY(scan_exactly(scanner, 2 + market->parts, fields, 4));
    for (int axis = 0; axis < 2; axis++)
        YOKE_TRY(field_index(scanner, fields[axis], market->size[axis], &entry.index[axis]));
    YOKE_TRY(parse_value(market, scanner, fields, 2, &entry.value));
    if (entry.index[0] == entry.index[1]) {
        if (market->symmetry == SKEW && !is_zero(entry.value))
            return scan_fail(scanner, "the diagonal of a skew-symmetric matrix must be zero");
        if (market->symmetry == HERMITIAN && entry.value.im != 0)
            return scan_fail(scanner, "the diagonal of a hermitian matrix must be real");
    }
    return buffer_append(&piece->records, &entry, sizeof entry);
}

static yoke_status parse_edge(const void *format, struct piece *piece) {
    const struct market *market = format;
    uint32_t *pair = buffer_grow(&piece->records, 2 * sizeof *pair);
    if (!pair)
        return YOKE_NO_MEMORY;
    return scan_indices(&piece->scanner, 2 + market->parts, market->size, pair);
}

static yoke_status parse_body(struct reader *reader, struct market *market,
                              yoke_status (*parse_row)(const void *, struct piece *),
                              struct buffer *all) {
    struct body body = {parse_row, market, all, .counted = "entries", .promised = market->entries};
    return text_parse(&reader->text, &body);
}

/* Copies an element off the diagonal to its place on the other side. */
static void mirror(const struct market *market, struct matrix *matrix, int64_t row, int64_t col) {
    struct element value = matrix_at(matrix, row, col);
    if (market->symmetry == SKEW)
        value.re = 0 - value.re;
    if (market->symmetry != SYMMETRIC)
        value.im = 0 - value.im;
    if (row != col)
        matrix_set(matrix, matrix_index(matrix, col, row), value);
}

/* Repeated entries add up. With a symmetry, an entry may lie on either side but not on both: some
 * programs would add the two, and others would not. */
static yoke_status place_entries(const struct reader *reader, const struct market *market,
                                 const struct entry *entries, struct matrix *matrix) {
    for (int64_t next = 0; next < market->entries; next++) {
        int64_t row = entries[next].index[0], col = entries[next].index[1];
        if (market->symmetry != GENERAL && row != col && !is_zero(matrix_at(matrix, col, row)))
            return refuse("%s: entry %lld, at (%lld, %lld), is also given across the diagonal, "
                          "though the banner declares a symmetry",
                          reader->source.name, (long long)next + 1, (long long)row + 1,
                          (long long)col + 1);
        struct element sum = matrix_at(matrix, row, col);
        sum.re += entries[next].value.re;
        sum.im += entries[next].value.im;
        matrix_set(matrix, matrix_index(matrix, row, col), sum);
    }
    for (int64_t next = 0; market->symmetry != GENERAL && next < market->entries; next++)
        if (!is_zero(matrix_at(matrix, entries[next].index[0], entries[next].index[1])))
            mirror(market, matrix, entries[next].index[0], entries[next].index[1]);
    return YOKE_OK;
}

/* `packed` holds the lower triangle by columns, without the diagonal if that must be zero. */
static void unpack_triangle(const struct market *market, const struct matrix *packed,
                            struct matrix *matrix) {
    int64_t next = 0;
    for (int64_t col = 0; col < matrix->cols; col++) {
        for (int64_t row = col + (market->symmetry == SKEW); row < matrix->rows; row++) {
            matrix_set(matrix, matrix_index(matrix, row, col), matrix_get(packed, next++));
            mirror(market, matrix, row, col);
        }
    }
}

/* The matrix is made only after the body is read, so that a false header costs nothing. */
static yoke_status read_body(struct reader *reader, struct market *market, struct buffer *records,
                             struct matrix *matrix) {
    if (market->coordinate) {
        if (memory_holds((double)market->entries * sizeof(struct entry)) != YOKE_OK)
            return scan_fail(&reader->text.scanner, "a list of %lld entries %s",
                             (long long)market->entries, yoke_error());
        YOKE_TRY(parse_body(reader, market, parse_entry, records));
        YOKE_TRY(matrix_zeroed(reader->runtime, matrix));
        return place_entries(reader, market, (const struct entry *)records->data, matrix);
    }
    int64_t side = matrix->rows - (market->symmetry == SKEW);
    market->entries = market->symmetry == GENERAL ? matrix_count(matrix) : side * (side + 1) / 2;
    YOKE_TRY(parse_body(reader, market, parse_array_value, records));
    if (market->symmetry == GENERAL && market->entries > 0) {
        matrix->data = buffer_release(records);
        return YOKE_OK;
    }
    YOKE_TRY(matrix_zeroed(reader->runtime, matrix));
    if (market->entries == 0)
        return YOKE_OK;
    unpack_triangle(market, &(struct matrix){matrix->type, .data = records->data}, matrix);
    for (long long row = 0; market->symmetry == HERMITIAN && row < matrix->rows; row++)
        if (matrix_at(matrix, row, row).im != 0)
            return refuse("%s: entry (%lld, %lld) of a hermitian matrix must be real",
                          reader->source.name, row + 1, row + 1);
    return YOKE_OK;
}

static yoke_status read_dense(struct reader *reader, struct market *market, struct matrix *matrix) {
    *matrix = (struct matrix){type_with(false, market->parts == 2), YOKE_COL_MAJOR, market->size[0],
                              market->size[1]};
    if (matrix_fits(matrix) != YOKE_OK)
        return scan_fail(&reader->text.scanner, "%s", yoke_error());
    struct buffer records = {0};
    yoke_status status = read_body(reader, market, &records, matrix);
    buffer_free(&records);
    return status;
}

static yoke_status read_market_matrix(struct reader *reader, struct matrix *matrix) {
    struct market market = {0};
    YOKE_TRY(read_header(&reader->text, &market));
    return read_dense(reader, &market, matrix);
}

static yoke_status read_market_graph(struct reader *reader, struct graph *graph) {
    struct market market = {0};
    YOKE_TRY(read_header(&reader->text, &market));
    if (market.size[0] != market.size[1])
        return scan_fail(&reader->text.scanner, "a graph's matrix must be square, not %lld x %lld",
                         (long long)market.size[0], (long long)market.size[1]);
    *graph = (struct graph){.vertices = market.size[0], .first = 1};
    if (!market.coordinate) {
        struct matrix matrix;
        yoke_status status = read_dense(reader, &market, &matrix);
        if (status == YOKE_OK)
            status = graph_of_matrix(&matrix, graph);
        matrix_free(&matrix);
        return status;
    }
    if (graph_fits(graph->vertices, (double)market.entries) != YOKE_OK)
        return scan_fail(&reader->text.scanner, "%s", yoke_error());
    struct buffer pairs = {0};
    yoke_status status = parse_body(reader, &market, parse_edge, &pairs);
    graph_adopt_pairs(graph, &pairs);
    return status;
}

static bool has_banner(const struct reader *reader) {
    struct scanner ahead = reader->text.scanner;
    return find_banner(&ahead);
}

static bool is_square_pattern(const struct reader *reader) {
    struct scanner ahead = reader->text.scanner;
    struct market market;
    struct field size[2];
    return read_banner(&ahead, &market) == YOKE_OK && market.parts == 0 && scan_row(&ahead) &&
           scan_fields(&ahead, size, 2) == 3 && fields_equal(size[0], size[1]);
}

const struct format_reader market_reader = {
    .name = "Matrix Market",
    .extensions = ".mtx .mmio .mm",
    .recognises = has_banner,
    .holds_graph = is_square_pattern,
    .read_matrix = read_market_matrix,
    .read_graph = read_market_graph,
};
