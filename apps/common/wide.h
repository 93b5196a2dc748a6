/* Matrix-vector products in extended precision, which the checks measure results against. */
#ifndef APPS_COMMON_WIDE_H
#define APPS_COMMON_WIDE_H

#include <math.h>

#include "apps/io/matrix.h"

struct wide {
    long double re, im;
    long double size; /* the sum of the magnitudes of the terms that made it */
};

static inline struct wide widen(struct element value) {
    return (struct wide){value.re, value.im, (long double)fabs(value.re) + fabs(value.im)};
}

/* y = M x */
void wide_apply(yoke_runtime *runtime, struct matrix matrix, const struct wide *x, struct wide *y);

#endif
