/* Mosquitto's password file and ACL file, carried over as credentials of one party. */
#pragma once

#include "access/keyring.h"

#define MOSQUITTO_FILE_MAX (32 * MIB)
#define MOSQUITTO_NOTES_MAX 100000

struct mosquitto_file {
    const char *name;  /* for messages */
    struct slice text; /* its data is NULL if there is no such file */
};

struct mosquitto_import {
    struct grantor grantor;
    const struct document *party;
    struct mosquitto_file passwords, acl;
    bool admits_certificates; /* for the ACL's users that the password file lacks */
    bool prunes;              /* revokes the users of earlier imports that these files lack */
    bool is_dry_run;
    int64_t now;
};

/* Something that was not carried over as it stood. */
struct mosquitto_note {
    const struct mosquitto_file *file;
    size_t line; /* zero if it is about the whole file */
    char *reason;
};

struct mosquitto_report {
    size_t created, updated, unchanged, revoked;
    struct mosquitto_note *notes; /* by file and line */
    size_t note_count, note_capacity;
    size_t notes_omitted;
};

/* Stores all that the files allow, or on an error nothing. `report` starts zeroed, and must be
 * freed either way. Blocks on the disk. */
int mosquitto_import(struct catalog *catalog, const struct mosquitto_import *import,
                     struct mosquitto_report *report, struct error *err);
void mosquitto_report_free(struct mosquitto_report *report);
