/* Fields as numbers. The syntax is judged here and the digits are left to strtod, which alone would
 * take too much (hexadecimal, or the 1 of "1,5") and too little (Fortran's 1D3). */
#ifndef APPS_IO_NUMBER_H
#define APPS_IO_NUMBER_H

#include "apps/io/scan.h"

struct number {
    double re, im;
    bool is_complex; /* written with an imaginary part, even a zero one */
};

/* Whether the field is a real or complex number, with either decimal mark. */
bool field_is_number(struct field field);

/* Whether it is meant as one, though perhaps damaged or missing: "1.234,5", "(3)", "n/a". */
bool field_resembles_number(struct field field);

/* The decimal mark that the field shows beyond doubt, or 0. "1,234" shows none. */
char field_decimal_mark(struct field field);

/* Reads a number that agrees with the scanner's decimal mark. `column` is for the message. */
yoke_status field_number(const struct scanner *scanner, struct field field, int64_t column,
                         struct number *number);

/* Reads a whole number, also as numerical programs write one: "12.0", "1.2e+01". */
bool field_integer(struct field field, int64_t *value);

/* Reads a count or a size. `what` is for the message. */
yoke_status field_count(const struct scanner *scanner, struct field field, const char *what,
                        int64_t *count);

/* Reads an index from 1 to `limit`, and gives it counted from 0. */
yoke_status field_index(const struct scanner *scanner, struct field field, int64_t limit,
                        uint32_t *index);

/* Reads the rest of a row of `count` fields, of which the first two are such indices. */
yoke_status scan_indices(struct scanner *scanner, int count, const int64_t limit[2],
                         uint32_t index[2]);

#endif
