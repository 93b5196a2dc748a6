#include "kernels/transpose/tile.h"

#include <string.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

#define INLINE static inline __attribute__((always_inline))

enum { LINE = 64 };

/* `size` is a constant wherever this is inlined. The imaginary part's sign is the element's last
 * bit on a little-endian machine, which is all that Yoke runs on. */
INLINE void by_element(struct columns to, struct columns from, int64_t rows, int64_t cols,
                       int64_t size, bool conjugate) {
    for (int64_t row = 0; row < rows; row++)
        for (int64_t col = 0; col < cols; col++) {
            char *target = to.data + row * to.pitch + col * size;
            memcpy(target, from.data + col * from.pitch + row * size, (size_t)size);
            if (conjugate)
                target[size - 1] = (char)(target[size - 1] ^ 0x80);
        }
}

#ifdef __x86_64__
#define AVX __attribute__((target("avx")))

/* Takes 16 bytes from each of 32 / size columns, and stores them as rows of 32 bytes. Loading two
 * columns into the halves of a register leaves only shuffles that stay within a half. */
AVX INLINE void by_register(char *to, int64_t to_pitch, const char *from, int64_t from_pitch,
                            int64_t size, __m256 signs) {
    int64_t count = 16 / size;
    __m256 v[4];
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        v[i] = _mm256_loadu2_m128((const float *)(from + (i + count) * from_pitch),
                                  (const float *)(from + i * from_pitch));
    if (size == 4) {
        __m256 low01 = _mm256_unpacklo_ps(v[0], v[1]), high01 = _mm256_unpackhi_ps(v[0], v[1]);
        v[1] = _mm256_unpacklo_ps(v[2], v[3]);
        v[3] = _mm256_unpackhi_ps(v[2], v[3]);
        v[0] = low01;
        v[2] = high01;
    }
#pragma GCC unroll 2
    for (int64_t i = 0; i + 1 < count; i += 2) {
        __m256 low = _mm256_shuffle_ps(v[i], v[i + 1], 0x44);
        v[i + 1] = _mm256_shuffle_ps(v[i], v[i + 1], 0xee);
        v[i] = low;
    }
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        _mm256_storeu_ps((float *)(to + i * to_pitch),
                         size == 4 ? v[i] : _mm256_xor_ps(v[i], signs));
}

/* Reads a few columns at a time from top to bottom, and can fetch the next few as it goes: the
 * hardware's prefetcher would start afresh on each. `rows` and `cols` are whole registers. */
AVX INLINE void by_bands(struct columns to, struct columns from, int64_t rows, int64_t cols,
                         int64_t size, bool conjugate, bool fetch) {
    long long top = conjugate ? INT64_MIN : 0, other = size == 8 ? top : 0;
    __m256 signs = _mm256_castsi256_ps(_mm256_set_epi64x(top, other, top, other));
    int64_t band = 32 / size;
    for (int64_t col = 0; col < cols; col += band) {
        const char *source = from.data + col * from.pitch;
        uintptr_t ahead = (uintptr_t)source + 8 * (uintptr_t)from.pitch; /* perhaps past the end */
        for (int64_t offset = 0; offset < rows * size; offset += 16) {
            for (int64_t i = 0; fetch && offset % LINE == 0 && i < band; i++)
                // NOLINTNEXTLINE(performance-no-int-to-ptr)
                __builtin_prefetch((void *)(ahead + (uintptr_t)(i * from.pitch + offset)), 0, 2);
            by_register(to.data + offset / size * to.pitch + col * size, to.pitch, source + offset,
                        from.pitch, size, signs);
        }
    }
}

AVX static void by_vectors(struct columns to, struct columns from, int64_t rows, int64_t cols,
                           int64_t size, bool conjugate, bool fetch) {
    if (size == 4)
        by_bands(to, from, rows, cols, 4, false, fetch);
    else if (size == 8)
        by_bands(to, from, rows, cols, 8, conjugate, fetch);
    else
        by_bands(to, from, rows, cols, 16, conjugate, fetch);
}
#endif

static void by_elements(struct columns to, struct columns from, int64_t rows, int64_t cols,
                        int64_t size, bool conjugate) {
    if (size == 4)
        by_element(to, from, rows, cols, 4, false);
    else if (size == 8)
        by_element(to, from, rows, cols, 8, conjugate);
    else
        by_element(to, from, rows, cols, 16, conjugate);
}

void tile_transpose(const struct transposition *transposition, struct columns to,
                    struct columns from, int64_t rows, int64_t cols) {
    int64_t size = (int64_t)yoke_type_size(transposition->type), done_rows = 0, done_cols = 0;
    bool conjugate = transposition->conjugate;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx")) {
        done_rows = rows - rows % (16 / size);
        done_cols = cols - cols % (32 / size);
        by_vectors(to, from, done_rows, done_cols, size, conjugate, transposition->large);
    }
#endif
    if (done_rows < rows)
        by_elements((struct columns){to.data + done_rows * to.pitch, to.pitch},
                    (struct columns){from.data + done_rows * size, from.pitch}, rows - done_rows,
                    done_cols, size, conjugate);
    if (done_cols < cols)
        by_elements((struct columns){to.data + done_cols * size, to.pitch},
                    (struct columns){from.data + done_cols * from.pitch, from.pitch}, rows,
                    cols - done_cols, size, conjugate);
}
