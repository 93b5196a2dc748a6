/* cholesky_cpu.c's functions for one precision; see each_type.inc. */

#if IS_COMPLEX
#define HERK BLAS(herk)
#else
#define HERK BLAS(syrk)
#endif
#define POTRF JOIN(LETTER, potrf, _)

/* Fortran passes the length of a string after the other arguments. */
void POTRF(const char *half, const int *n, T *a, const int *lda, int *info, size_t half_length);

static void TYPED(operate)(const yoke_task *task) {
    const struct tile_job *job = task->arg;
    const yoke_part *part = task->part;
    const T one = 1, minus_one = -1;
    int rows = (int)(task->end[0] - task->begin[0]), ld = (int)part[0].stride;
    int m = job->upper ? job->width : rows, n = job->upper ? rows : job->width;
    enum CBLAS_UPLO half = job->upper ? CblasUpper : CblasLower;
    enum CBLAS_TRANSPOSE turned = IS_COMPLEX ? CblasConjTrans : CblasTrans;
    enum CBLAS_TRANSPOSE left = job->upper ? turned : CblasNoTrans,
                         right = job->upper ? CblasNoTrans : turned;
    yoke_part first = part[!job->upper], second = part[job->upper];
    switch (job->operation) {
    case FACTOR:
        POTRF(job->upper ? "U" : "L", &job->width, part[0].data, &ld, part[1].data, 1);
        break;
    case SOLVE:
        BLAS(trsm)
        (CblasColMajor, job->upper ? CblasLeft : CblasRight, half, turned, CblasNonUnit, m, n,
         SCALAR(&one), part[0].data, ld, part[1].data, (int)part[1].stride);
        break;
    case UPDATE_DIAGONAL:
        HERK(CblasColMajor, half, left, job->width, job->depth, -1, part[0].data, ld, 1,
             part[1].data, (int)part[1].stride);
        break;
    case UPDATE_PANEL:
        BLAS(gemm)
        (CblasColMajor, left, right, m, n, job->depth, SCALAR(&minus_one), first.data,
         (int)first.stride, second.data, (int)second.stride, SCALAR(&one), part[2].data,
         (int)part[2].stride);
        break;
    }
}

#undef HERK
#undef POTRF
