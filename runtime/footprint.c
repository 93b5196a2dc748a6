#include "runtime/footprint.h"

static bool meets_run(struct footprint print, uintptr_t start, int64_t bytes) {
    if (start >= footprint_end(print) || start + (uintptr_t)bytes <= print.start)
        return false;
    if (start <= print.start)
        return true;
    int64_t x = (int64_t)(start - print.start) % print.pitch;
    return x < print.width || x + bytes > print.pitch;
}

bool footprints_meet(struct footprint a, struct footprint b) {
    if (a.start > b.start)
        return footprints_meet(b, a);
    if (b.start >= footprint_end(a) || a.width == 0 || b.width == 0)
        return false;
    /* With one pitch, every run of `b` lies against `a` as its first does. */
    int64_t lines = a.pitch == b.pitch ? 1 : b.lines;
    for (int64_t line = 0; line < lines; line++)
        if (meets_run(a, b.start + (uintptr_t)(line * b.pitch), b.width))
            return true;
    return false;
}
