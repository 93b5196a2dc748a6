/* Matrices in text, as people save them and as they get damaged. */
#include <string.h>

#include "tests/files.h"

#define MARKET "%%MatrixMarket matrix "
#define SQUARE "1.5 -2; 3000 4"

struct sample {
    const char *name, *text;
    const char *expected; /* the elements, or words of the refusal */
    struct read_options options;
};

static void assert_read(const struct sample *samples, size_t count) {
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        struct matrix matrix;
        assert_ok(read_matrix(file_runtime(), scratch_text(sample->name, sample->text),
                              &sample->options, &matrix, NULL));
        if (strcmp(elements_of(&matrix), sample->expected) != 0)
            FAIL("%s gives %s", sample->name, elements_of(&matrix));
        matrix_free(&matrix);
    }
}

static void assert_all_refused(const struct sample *samples, size_t count) {
    for (const struct sample *sample = samples; sample < samples + count; sample++) {
        struct matrix matrix;
        const char *path = scratch_text(sample->name, sample->text);
        if (read_matrix(file_runtime(), path, &sample->options, &matrix, NULL) == YOKE_OK)
            FAIL("%s gives %s", sample->name, elements_of(&matrix));
        assert_holds(yoke_error(), sample->name);
        assert_holds(yoke_error(), sample->expected);
    }
}

TEST(io_tables_as_saved) {
    static const struct sample samples[] = {
        {"plain.csv", "1.5,-2\n3000,4", SQUARE},
        {"blanks.txt", "# x\n  +1.5 \t -2.\r\n\r\n 3D3   .4e1 \r\n", SQUARE},
        {"quoted.csv", "\357\273\277\"a\",\"b, c\"\r\"1.5\", \"-2\"\r3e3,4,\r\"\",\"\"\r", SQUARE},
        {"titled.csv", "Report of 2024,\nRows:,2\n,\nx,y\nkg,m\n1.5,\342\210\2222\n3000,4\n",
         SQUARE},
        {"german.csv", "a;b\n1,5;-2\n3000,000;4\n", SQUARE},
        {"german.tsv", "1,5\t-2\n3000\t4,000\n", SQUARE},
        {"german.txt", "1,5 -2,0\n3000 4\n", SQUARE},
        {"german-quoted.csv", "\"1,5\",-2\n3000,4\n", SQUARE},
        {"pandas.csv", ",0,1\n0,1.5,-2\n1,3000,4\n", SQUARE},
        {"r.csv", "\"\",\"V1\",\"V2\"\n\"a\",1.5,-2\n\"b\",3000,4\n", SQUARE},
        {"r.txt", "\"V1\" \"V2\"\n\"1\" 1.5 -2\n\"2\" 3000 4\n", SQUARE},
        {"years.csv", "2019,2020\n1.5,-2\n3000,4\n", SQUARE, {.first_line = 2}},
        {"told.csv", "1,500;-2\n3000;4\n", SQUARE, {.decimal = ','}},
        {"column.csv", "1,5\n2,25\n", "1.5; 2.25", {.decimal = ','}},
        {"vector.txt", "my values\n1\n2.500\n", "1; 2.5"},
        {"special.csv", "nan,-Inf\n1e-400,Infinity\n", "nan -inf; 0 inf"},
        {"complex.csv", "1,2\n(1e1+-2j),3-4i\n2j,1e+1+1e+1j\n", "1 2; 10-2j 3-4j; 0+2j 10+10j"},
    };
    assert_read(samples, COUNT_OF(samples));
}

TEST(io_damaged_and_ambiguous_tables_are_refused) {
    static const struct sample samples[] = {
        {"short.csv", "1,2\n3\n", "line 2: ragged row: it has 1 column, and line 1 has 2"},
        {"long.txt", "1 2\n3 4\n5 6 7\n", "line 3: ragged"},
        {"hole.csv", "1,2,3\n4,,6\n", "line 2: column 2 is empty"},
        {"first-hole.csv", ",2,3\n4,5,6\n", "line 1: column 1 is empty"},
        {"last-hole.csv", "a,b,c\n1,2,\n4,5,\n", "line 2: column 3 is empty"},
        {"first.csv", "n/a,2\n3,4\n", "line 1: 'n/a' in column 1 is not a number"},
        {"dirty.txt", "about 1 2\n3 4\n", "line 1: 'about'"},
        {"error.csv", "1,2\n#DIV/0!,4\n", "line 2: '#DIV/0!'"},
        {"unit.csv", "1,2\n3,4kg\n", "line 2: '4kg' in column 2"},
        {"hex.csv", "1,2\n3,0x10\n", "line 2: '0x10'"},
        {"accounts.csv", "1,2\n3,(4)\n", "line 2: '(4)'"},
        {"grouped.csv", "1.234,5;2.345,6\n1;2\n", "line 1: '1.234,5'"},
        {"doubt.tsv", "1\t2\n3\t4,000\n", "line 2: '4,000' in column 2 may hold a thousands"},
        {"doubt.csv", "1;2\n3;4.000\n", "pass --decimal point"},
        {"mixed.csv", "1,5;2\n3;4.25\n", "line 2: '4.25' in column 2 has a point"},
        {"overflow.csv", "1,2\n3,1e999\n", "too large for double precision"},
        {"words.csv", "a,b\n", "line 1: the file has no numbers"},
        {"commas.csv", ",,\n,,\n", "line 1: ',,'"},
        {"graph.gr", "p sp 2 0\n", "a DIMACS file holds a graph"},
    };
    assert_all_refused(samples, COUNT_OF(samples));
}

TEST(io_matrix_market_in_every_form) {
    static const struct sample samples[] = {
        {"array.mtx", MARKET "array real general\n2 2\n1.5\n3000\n-2\n4\n", SQUARE},
        {"symmetric.mtx", MARKET "array integer symmetric\n2 2\n1\n2\n3\n", "1 2; 2 3"},
        {"skew.mtx", MARKET "array real skew-symmetric\n3 3\n1\n2\n3\n", "0 -1 -2; 1 0 -3; 2 3 0"},
        {"hermitian.mtx", MARKET "array complex hermitian\n2 2\n1 0\n2 3\n4 0\n", "1 2-3j; 2+3j 4"},
        {"sum.mtx", MARKET "coordinate real general\n2 3 3\n1 3 1\n2 1 5\n1 3 2\n", "0 0 3; 5 0 0"},
        {"pattern.mtx", MARKET "coordinate pattern symmetric\n2 2 2\n2 1\n2 2\n", "0 1; 1 1"},
        {"upper.mtx", MARKET "coordinate complex symmetric\n2 2 2\n1 2 1 1\n1 2 1 1\n",
         "0 2+2j; 2+2j 0"},
        {"skew2.mtx", MARKET "coordinate complex skew-symmetric\n2 2 1\n2 1 1 2\n",
         "0 -1-2j; 1+2j 0"},
        {"hermitian2.mtx", MARKET "coordinate complex hermitian\n2 2 1\n2 1 1 2\n",
         "0 1-2j; 1+2j 0"},
        {"none.mtx", MARKET "coordinate real general\n1 2 0\n", "0 0"},
        {"empty.mtx", MARKET "array real general\n0 5\n", ""},
    };
    assert_read(samples, COUNT_OF(samples));
}

TEST(io_damaged_matrix_market_is_refused) {
    static const struct sample samples[] = {
        {"field.mtx", MARKET "array quaternion general\n1 1\n1\n", "line 1: the field"},
        {"sizeless.mtx", MARKET "array real general\n% x\n", "line 2: the file ends before"},
        {"negative.mtx", MARKET "array real general\n-1 2\n", "line 2: '-1' is not a possible"},
        {"few.mtx", MARKET "array real general\n2 2\n1\n2\n3\n", "after 3 of the 4 entries"},
        {"many.mtx", MARKET "array real symmetric\n2 2\n1\n2\n2\n3\n", "line 6: more than the 3"},
        {"part.mtx", MARKET "array complex general\n1 1\n1\n", "line 3: expected 2 fields"},
        {"column.mtx", MARKET "coordinate real general\n3 2 1\n1 3 1\n", "line 3: index 3"},
        {"oblong.mtx", MARKET "coordinate real symmetric\n3 2 0\n", "line 2: a matrix with a"},
        {"both.mtx", MARKET "coordinate real symmetric\n2 2 2\n2 1 5\n1 2 5\n", "at (1, 2)"},
        {"skew.mtx", MARKET "coordinate real skew-symmetric\n2 2 1\n1 1 5\n", "line 3: the diag"},
        {"unreal.mtx", MARKET "coordinate complex hermitian\n1 1 1\n1 1 5 1\n", "must be real"},
        {"unreal2.mtx", MARKET "array complex hermitian\n1 1\n5 1\n", "must be real"},
        {"vast.mtx", MARKET "coordinate real general\n2000000000 2000000000 0\n",
         "line 2: a dense 2000000000 x 2000000000 matrix needs"},
        {"long.mtx", MARKET "coordinate real general\n2 2 900000000000000\n", "GB of memory"},
    };
    assert_all_refused(samples, COUNT_OF(samples));
}

TEST(io_conversion_refuses_to_lose_a_value) {
    double values[] = {1, 0, 2, 0, 3, 4, 1e300, 0};
    struct matrix matrix = {YOKE_Z, YOKE_COL_MAJOR, 2, 2, values}, copy;
    assert_refused(matrix_copy(file_runtime(), &matrix, YOKE_D, &copy), YOKE_INVALID,
                   "row 1, column 2 is complex");
    assert_refused(matrix_copy(file_runtime(), &matrix, YOKE_C, &copy), YOKE_INVALID,
                   "row 2, column 2 is too large");
    assert_true(matrix_norm(file_runtime(), &matrix) == 1e300);
}
