/* Judging a table by its first rows: its separator, and where its data starts. */
#include "apps/io/table.h"

#include "apps/io/failure.h"
#include "apps/io/number.h"

/* A row speaks for a separator that splits it, and twice if that leaves two numbers in front. */
static int support(struct scanner scanner, char separator) {
    int votes = 0;
    scanner.separator = separator;
    for (int rows = 0; rows < SAMPLE_ROWS && scan_row(&scanner); rows++) {
        struct field first, second;
        scan_field(&scanner, &first);
        if (!scan_field(&scanner, &second) || scanner.open_quote ||
            memmem(first.text, (size_t)first.length, " {'", 3))
            continue;
        votes += 1 + (field_is_number(first) && field_is_number(second));
    }
    return votes;
}

/* In a tie the rarer character wins, since commas and blanks also occur within fields. */
static char choose_separator(const struct reader *reader, struct scanner scanner) {
    char best = BLANKS;
    int most = 0;
    for (const char *separator = "\t;|, "; *separator; separator++) {
        bool taken = *separator == reader->options.decimal;
        int votes = taken ? 0 : support(scanner, *separator);
        if (votes > most) {
            most = votes;
            best = *separator;
        }
    }
    return best;
}

static struct row measure_row(struct scanner scanner) {
    struct row row = {scanner};
    int64_t clean = 0;
    for (struct field field; scan_field(&scanner, &field);) {
        row.fields++;
        if (field.length > 0)
            row.filled = row.fields;
        bool number = field_is_number(field);
        clean += number;
        row.numbers += number || field_resembles_number(field);
    }
    row.open_quote = scanner.open_quote;
    row.clean = clean == row.filled;
    return row;
}

void sample_table(const struct reader *reader, struct scanner scanner, struct sample *sample) {
    scanner.separator = choose_separator(reader, scanner);
    sample->fixed = reader->options.first_line > 0;
    for (sample->count = 0; sample->count < SAMPLE_ROWS && scan_row(&scanner);)
        sample->row[sample->count++] = measure_row(scanner);
}

yoke_status open_table(struct reader *reader, struct sample *sample) {
    struct text *text = &reader->text;
    for (bool found = true; found && text->scanner.line + 1 < reader->options.first_line;)
        YOKE_TRY(text_line(text, &found));
    YOKE_TRY(text_row(text, "any data"));
    scan_back(&text->scanner);
    sample_table(reader, text->scanner, sample);
    if (sample->count == 0)
        return refuse("%s: every cell is empty", reader->source.name);
    return YOKE_OK;
}

struct field row_field(const struct row *row, int64_t column) {
    struct scanner scanner = row->start;
    struct field field;
    while (scan_field(&scanner, &field) && column-- > 0)
        continue;
    return field;
}

bool counts_columns(const struct row *row, int64_t from) {
    struct scanner scanner = row->start;
    struct field field;
    for (int64_t column = 0, value; column < row->filled && scan_field(&scanner, &field); column++)
        if (column >= from && !(field_integer(field, &value) && value == column - from))
            return false;
    return true;
}

bool is_caption(const struct row *row) {
    struct field first = row_field(row, 0);
    return first.length > 0 && first.text[first.length - 1] == ':';
}

bool heads_row_labels(const struct row *header, const struct row *data) {
    if (header->start.separator == BLANKS) /* R quotes the labels, and names one column fewer. */
        return header->numbers == 0 && header->fields == data->fields - 1 &&
               row_field(header, 0).quoted && row_field(data, 0).quoted;
    return row_field(header, 0).length == 0 && row_field(header, 1).length > 0 &&
           header->filled == data->filled && (header->numbers == 0 || counts_columns(header, 1));
}

/* A title may hold a year, so one number is not enough. */
static bool may_be_data(const struct row *row, const struct row *sound) {
    if (row->numbers == 0 || is_caption(row) || heads_row_labels(row, sound))
        return false;
    return row->numbers >= sound->numbers ||
           (2 * row->numbers >= sound->numbers && row->filled <= sound->filled);
}

int first_data_row(const struct sample *sample, int top, int sound) {
    int first = top;
    while (!sample->fixed && first < sound &&
           !may_be_data(&sample->row[first], &sample->row[sound]))
        first++;
    return first;
}

void start_data(struct reader *reader, const struct row *row) {
    reader->text.scanner = row->start;
    scan_back(&reader->text.scanner);
    if (row->start.line > 1)
        reader_account(reader, " from line %lld", (long long)row->start.line);
}

yoke_status ragged_row(const struct scanner *scanner, int64_t found, int64_t expected,
                       int64_t model_line) {
    return scan_fail(scanner, "ragged row: it has %lld column%s, and line %lld has %lld",
                     (long long)found, found == 1 ? "" : "s", (long long)model_line,
                     (long long)expected);
}

/* It has no mark of its own, and takes whatever no other format claims. */
const struct format_reader table_reader = {
    .name = "table",
    .holds_graph = looks_like_edge_list,
    .read_matrix = read_table_matrix,
    .read_graph = read_edge_list,
};
