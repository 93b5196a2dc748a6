/* The policies by name. */
#include "runtime/policy/policy.h"

#include <stdio.h>
#include <string.h>

static const struct policy policies[] = {
    {"adaptive", adaptive_choose, .uses_cores = true, .uses_gpus = true},
    {"cpu-only", adaptive_choose, .uses_cores = true},
    {"gpu-only", adaptive_choose, .uses_gpus = true, .exact = true},
    {"static", static_choose, .uses_cores = true, .uses_gpus = true, .exact = true,
     .takes_parameter = true},
};
enum { POLICIES = sizeof policies / sizeof *policies };

static yoke_status read_parameter(const char *text, struct policy *policy) {
    char *end = NULL;
    if (*text == ':')
        policy->parameter = read_decimal(text + 1, &end);
    if (!end || end == text + 1 || *end || !(policy->parameter >= 0 && policy->parameter <= 1))
        return yoke_fail(YOKE_INVALID, "%s needs a share from 0 to 1, as in %s:0.8", policy->name,
                         policy->name);
    return YOKE_OK;
}

yoke_status policy_find(const char *name, struct policy *policy) {
    char names[256] = "";
    size_t length = strcspn(name, ":");
    for (int i = 0; i < POLICIES; i++) {
        *policy = policies[i];
        bool named = strlen(policy->name) == length && strncmp(name, policy->name, length) == 0;
        if (named && policy->takes_parameter)
            return read_parameter(name + length, policy);
        if (named && !name[length])
            return YOKE_OK;
        snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s%s", i ? ", " : "",
                 policy->name, policy->takes_parameter ? ":F" : "");
    }
    return yoke_fail(YOKE_INVALID, "'%s' is none of %s", name, names);
}
