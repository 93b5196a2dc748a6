/* The runtime that NULL stands for. It is opened at its first use, and lasts until the exit. */
#include <stdio.h>

#include "runtime/runtime.h"

static yoke_runtime *shared;
static yoke_status status;
static char message[MESSAGE_SIZE];

static void open_shared(void) {
    status = yoke_open(&shared, NULL);
    snprintf(message, sizeof message, "%s", yoke_error());
}

yoke_status runtime_or_default(yoke_runtime **runtime) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (*runtime)
        return YOKE_OK;
    pthread_once(&once, open_shared);
    *runtime = shared;
    return shared ? YOKE_OK : yoke_fail(status, "%s", message);
}
