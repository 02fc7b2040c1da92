/* The process document: a function that runs once for each reading. */
#pragma once

#include "compute/operator.h"

struct process {
    struct computation computation;
    /* It has one of these three. */
    char *lua;
    char *function; /* that compute units run */
    struct builtin *builtin;
    int64_t deadline; /* for one reading; zero if the document gives none */
};
