/* Copy loops, selectable while their speeds are being measured. */
#include "runtime/copy.h"

#include <immintrin.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/support.h"

YOKE_API int yoke_tune[16] = {1, 1, 32, 64, 2048, 64, 16, 0};

__attribute__((target("avx2,cldemote,clflushopt"))) static void
line(int kind, char *to, const char *from, size_t n, const char *next) {
    size_t head = -(uintptr_t)to & 63, i = 0;
    if (n < 256) {
        memcpy(to, from, n);
        return;
    }
    memcpy(to, from, head);
    to += head, from += head, n -= head;
    if (kind == 0) {
        memcpy(to, from, n);
        return;
    }
    for (; i + 64 <= n; i += 64) {
        const char *ahead = i + 2048 < n ? from + i + 2048 : next + (n < 2048 ? i : i + 2048 - n);
        if (kind == 5)
            _mm_prefetch(ahead, _MM_HINT_NTA);
        else
            _mm_prefetch(ahead, _MM_HINT_T1);
        __m256i a = _mm256_loadu_si256((const void *)(from + i));
        __m256i b = _mm256_loadu_si256((const void *)(from + i + 32));
        if (kind == 2) {
            _mm256_store_si256((void *)(to + i), a);
            _mm256_store_si256((void *)(to + i + 32), b);
            if (i >= 512)
                _cldemote(to + i - 512);
        } else {
            _mm256_stream_si256((void *)(to + i), a);
            _mm256_stream_si256((void *)(to + i + 32), b);
            if (kind == 3)
                _cldemote((void *)(from + i));
            if (kind == 4)
                _mm_clflushopt((void *)(from + i));
        }
    }
    for (size_t j = i >= 512 ? i - 512 : 0; kind == 2 && j < i; j += 64)
        _cldemote(to + j);
    memcpy(to + i, from + i, n - i);
}

static void walk(int kind, const struct move *move, size_t begin, size_t end) {
    size_t row = begin / move->width, x = begin % move->width;
    for (size_t count; begin < end; begin += count, row++, x = 0) {
        count = move->width - x < end - begin ? move->width - x : end - begin;
        const char *from = move->from + row * move->from_pitch;
        line(kind, move->to + row * move->to_pitch + x, from + x, count,
             begin + count < end ? from + move->from_pitch
                                 : from + x + count - (count < 2048 ? count : 2048));
    }
    _mm_sfence();
}

void copy_into_ring(const struct move *move, size_t begin, size_t end) {
    walk(yoke_tune[0], move, begin, end);
}

void copy_out_of_ring(const struct move *move, size_t begin, size_t end) {
    walk(yoke_tune[1], move, begin, end);
}
