/* What a file's name says of its contents. Letter case does not count. */
#ifndef APPS_IO_EXTENSION_H
#define APPS_IO_EXTENSION_H

#include <strings.h>

#include "apps/io/scan.h"

static inline bool is_gzip_name(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && strcasecmp(dot, ".gz") == 0;
}

/* Whether the name, less any .gz, ends in one of the space-separated `extensions`. */
static inline bool has_extension(const char *path, const char *extensions) {
    size_t length = strlen(path) - (is_gzip_name(path) ? 3 : 0);
    const char *dot = memrchr(path, '.', length);
    return dot && field_among((struct field){dot, (int)(path + length - dot)}, extensions);
}

/* The separator of a plain table with this name, or 0 if the name is of another format. */
static inline char table_separator(const char *path) {
    if (has_extension(path, ".csv"))
        return ',';
    return has_extension(path, ".txt .tsv .edges .el") ? '\t' : '\0';
}

#endif
