/* Writing a matrix as .npy, Matrix Market or a table. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "apps/io/extension.h"
#include "apps/io/failure.h"
#include "apps/io/npy.h"
#include "apps/io/output.h"
#include "apps/io/write.h"

yoke_status can_write(const char *path) {
    if (table_separator(path) || has_extension(path, ".npy .mtx"))
        return YOKE_OK;
    return refuse("%s: the name must end in .npy, .mtx, .csv, .tsv or .txt", path);
}

enum { REAL_ROOM = 32 };

/* Seven or fifteen digits spare the reader 0.10000000000000001. Nine or seventeen always serve. */
static char *put_real(char *at, double value, bool single) {
    int length = snprintf(at, REAL_ROOM, "%.*g", single ? 7 : 15, isnan(value) ? NAN : value);
    double back = strtod(at, NULL);
    if (!isnan(value) && (single ? (float)back : back) != value)
        length = snprintf(at, REAL_ROOM, "%.*g", single ? 9 : 17, value);
    return at + length;
}

struct listing {
    const struct matrix *matrix;
    char separator; /* 0 for Matrix Market */
};

static yoke_status format_element(const void *arg, int64_t item, struct buffer *text) {
    const struct listing *listing = arg;
    const struct matrix *matrix = listing->matrix;
    bool market = !listing->separator, single = yoke_type_is_single(matrix->type);
    int64_t row = market ? item % matrix->rows : item / matrix->cols;
    int64_t col = market ? item / matrix->rows : item % matrix->cols;
    struct element value = matrix_at(matrix, row, col);

    char line[2 * REAL_ROOM + 4], *end = put_real(line, value.re, single);
    if (yoke_type_is_complex(matrix->type)) {
        if (market || !signbit(value.im) || isnan(value.im))
            *end++ = market ? ' ' : '+';
        end = put_real(end, value.im, single);
        if (!market)
            *end++ = 'j';
    }
    *end++ = (char)(market || col == matrix->cols - 1 ? '\n' : listing->separator);
    return buffer_append(text, line, (size_t)(end - line));
}

static yoke_status fill_text(struct output *output, const void *arg) {
    const struct matrix *matrix = arg;
    struct listing listing = {matrix, table_separator(output->name)};
    if (!listing.separator)
        YOKE_TRY(output_print(output, "%%%%MatrixMarket matrix array %s general\n%lld %lld\n",
                              yoke_type_is_complex(matrix->type) ? "complex" : "real",
                              (long long)matrix->rows, (long long)matrix->cols));
    return output_items(output, matrix_count(matrix), format_element, &listing);
}

static yoke_status fill_npy(struct output *output, const void *arg) {
    const struct matrix *matrix = arg;
    struct npy npy = {.kind = yoke_type_is_complex(matrix->type) ? 'c' : 'f',
                      .size = (int)yoke_type_size(matrix->type),
                      .by_columns = matrix->layout == YOKE_COL_MAJOR && !matrix->vector,
                      .dimensions = matrix->vector ? 1 : 2,
                      .rows = matrix->rows,
                      .cols = matrix->cols};
    YOKE_TRY(npy_write_header(output, &npy));
    return output_bytes(output, matrix->data, (size_t)(matrix_count(matrix) * npy.size));
}

yoke_status write_matrix(yoke_runtime *runtime, const char *path, const struct matrix *matrix) {
    YOKE_TRY(can_write(path));
    return output_file(runtime, path, has_extension(path, ".npy") ? fill_npy : fill_text, matrix);
}
