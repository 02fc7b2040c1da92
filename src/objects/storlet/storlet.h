/* The storlet document, and running one in its sandbox. */
#pragma once

#include "base/slice.h"
#include "catalog/document.h"

#define STORLET_PROGRAM_MAX ((size_t)700 * 1024)

extern const struct kind storlet_kind;

/* Names a file or directory of the hub's. No storlet runs while one lies among the system's
 * programs and libraries, which they all see. NULL is ignored. */
void storlet_keep_out(const char *path);

struct storlet_run {
    const struct document *storlet;
    int input;                /* a file, at its start. The storlet cannot change it */
    const json_t *parameters; /* an object of texts */
    const json_t *meta;       /* as from meta_to_json */
    int socket;               /* the run ends if this is closed; or -1 */
    /* Takes the next piece of the output, all of which is of no use after a failure. */
    int (*keep)(void *context, struct slice piece, struct error *err);
    void *context;

    /* Set by a run that succeeds, each perhaps to NULL, for the caller to free. */
    json_t *meta_changes; /* an object of texts for meta_set, or null to remove an item */
    char *media_type;
};

/* Take a turn first: see turns.h. ERROR_IO if there is no sandbox, ERROR_TOO_LARGE past a limit,
 * and ERROR_INVALID if it fails. The error holds nothing that the storlet wrote, which could be the
 * object's: that is put in *complaint, for free(), and is only for those who may read the object
 * raw. Blocks. */
int storlet_run(struct storlet_run *run, char **complaint, struct error *err);
