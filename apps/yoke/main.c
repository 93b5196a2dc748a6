/* The `yoke` command: picks the subcommand, opens the runtime, and turns the outcome into a report
 * or one line of error, and an exit status. */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "apps/io/output.h"
#include "apps/io/progress.h"
#include "apps/yoke/trial.h"

enum exit_status { DONE, FAILED, WRONG_USAGE };

static const struct command *const commands[] = {
    &gemm_command,      &matvec_command,   &transpose_command,
    &triangles_command, &cholesky_command, &svd_command,
    &generate_command,  &devices_command,  NULL,
};

static void print_overview(FILE *to) {
    fputs("Usage: yoke COMMAND [INPUT...] [OPTION...]\n\n"
          "Runs a job on this machine's cores and GPUs together.\n\nCommands:\n",
          to);
    for (const struct command *const *command = commands; *command; command++)
        fprintf(to, "  %-9s %-14s %s\n", (*command)->name, (*command)->arguments,
                (*command)->summary);
    fputs("\nExamples:\n"
          "  yoke triangles graph.txt.gz\n"
          "  yoke gemm random:4096x4096 random:4096x4096 --check\n"
          "  yoke matvec A.mtx x.csv -o y.csv --devices cpu,emu\n\n"
          "`yoke COMMAND --help` lists a command's options, and `yoke --version` the version.\n",
          to);
}

void warn(const char *format, ...) {
    progress_stop();
    va_list arguments;
    va_start(arguments, format);
    fputs("yoke: warning: ", stderr);
    vfprintf(stderr, format, arguments);
    fputs("\n", stderr);
    va_end(arguments);
    progress_start();
}

static enum exit_status complain(enum exit_status status) {
    fprintf(stderr, "yoke: %s\n", yoke_error());
    return status;
}

static yoke_status open_runtime(struct invocation *invocation) {
    yoke_setting settings[MOST_OPTIONS + 1] = {0};
    for (int index = invocation->settings; index < invocation->options; index++)
        settings[index - invocation->settings] =
            (yoke_setting){invocation->option[index].name, invocation->value[index]};
    return yoke_open(&invocation->runtime, settings);
}

static yoke_status execute(struct invocation *invocation) {
    const struct command *command = invocation->command;
    if (option_text(invocation, "output"))
        YOKE_TRY(output_possible(option_text(invocation, "output")));
    return command->operation ? run_operation(invocation) : command->execute(invocation);
}

static bool check_failed(const struct invocation *invocation) {
    const char *verdict = json_string_value(json_object_get(invocation->json, "check"));
    return verdict && strcmp(verdict, "failed") == 0;
}

static yoke_status execute_and_report(struct invocation *invocation) {
    char *plain = NULL;
    size_t length = 0;
    invocation->plain = open_memstream(&plain, &length);
    if (!invocation->plain)
        return yoke_fail(YOKE_NO_MEMORY, "out of memory");
    invocation->json = json_pack("{ss}", "op", invocation->command->name);
    progress_start();
    yoke_status status = execute(invocation);
    progress_stop();
    fclose(invocation->plain);

    if (!option_text(invocation, "json")) {
        fputs(status == YOKE_OK ? plain : "", stdout);
    } else if (status == YOKE_OK || check_failed(invocation)) {
        json_dumpf(invocation->json, stdout, 0);
        puts("");
    }
    json_decref(invocation->json);
    free(plain);
    return status;
}

static enum exit_status run_command(const struct command *command, int count, char **arguments) {
    struct invocation invocation = {command};
    if (parse_arguments(&invocation, count, arguments) != YOKE_OK) {
        yoke_fail(YOKE_INVALID, "%s (see `yoke %s --help`)", yoke_error(), command->name);
        return complain(WRONG_USAGE);
    }
    if (option_text(&invocation, "help")) {
        print_help(&invocation);
        return DONE;
    }
    yoke_status status = open_runtime(&invocation);
    if (status != YOKE_OK)
        return complain(status == YOKE_INVALID ? WRONG_USAGE : FAILED);
    enum exit_status outcome = execute_and_report(&invocation) == YOKE_OK ? DONE : complain(FAILED);
    fflush(stdout); /* Closing may have to wait for CUDA, and the answer need not. */
    yoke_close(invocation.runtime);
    return outcome;
}

static enum exit_status dispatch(int count, char **arguments) {
    if (count == 0) {
        print_overview(stderr);
        return WRONG_USAGE;
    }
    const char *name = arguments[0];
    if (strcmp(name, "--version") == 0) {
        puts("yoke " YOKE_VERSION);
        return DONE;
    }
    if (strcmp(name, "--help") == 0 || strcmp(name, "-h") == 0 || strcmp(name, "help") == 0) {
        print_overview(stdout);
        return DONE;
    }
    for (const struct command *const *command = commands; *command; command++)
        if (strcmp(name, (*command)->name) == 0)
            return run_command(*command, count, arguments);
    yoke_fail(YOKE_INVALID, "'%s' is not a command (see `yoke --help`)", name);
    return complain(WRONG_USAGE);
}

int main(int argc, char **argv) {
    enum exit_status status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        yoke_fail(YOKE_SYSTEM, "cannot write standard output");
        status = complain(FAILED);
    }
    return (int)status;
}
