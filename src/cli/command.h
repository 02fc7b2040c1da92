/* A command and its flags, declared once: parsing and help both come from here. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

#include <jansson.h>

#define COMMAND_FLAGS_MAX 48
#define COMMAND_REPEATS_MAX 128

enum exit_status {
    EXIT_DONE,
    EXIT_FAILED,
    EXIT_USAGE,
};

/* A list of flags ends with a zeroed one. */
struct flag {
    const char *name;
    const char *value_name; /* NULL for a switch; it ends in "..." if the flag may be repeated */
    const char *fallback;
    const char *help;
    char letter;
};

struct arguments {
    const struct flag *flags[COMMAND_FLAGS_MAX];
    const char *values[COMMAND_FLAGS_MAX]; /* NULL where the flag is not given */
    const char *files[COMMAND_FLAGS_MAX];  /* where a value is from, if not the command line */
    size_t flag_count;
    struct repeat {
        const char *name, *value;
    } repeats[COMMAND_REPEATS_MAX]; /* each use of a flag that may be repeated */
    size_t repeat_count;
    char **words; /* all that is not a flag */
    int word_count;
    bool is_misused; /* the command's error is one of usage */
};

struct remote;

struct command {
    const char *name;  /* one word, or that of a family and one more */
    const char *usage; /* its words */
    const char *summary;
    const char *example;
    int words_min, words_max;
    const struct flag *flags[3]; /* its own, and those that it shares with others */
    /* One of these. */
    int (*run)(struct arguments *arguments, struct error *err);
    int (*run_on_hub)(struct remote *remote, struct arguments *arguments, struct error *err);
};

extern const struct command serve_command, demo_command, apply_command, get_command, delete_command,
    token_command, mosquitto_command, sql_command, tail_command, flush_command, bench_command,
    import_command, schema_command, why_command, reprocess_command, try_command, unit_command,
    network_command;
extern const struct command offers_command, rate_command, preview_command, accept_command,
    reject_command, suspend_command, resume_command, terminate_command, revisions_command,
    quality_command, statements_command, odcs_command, export_command;
extern const struct command subject_load_command, subject_consents_command, subject_consent_command,
    subject_withdraw_command, subject_link_command, subject_readers_command,
    subject_download_command, erase_command, audit_verify_command;
extern const struct command object_put_command, object_get_command, object_list_command,
    object_delete_command, search_command;

/* `words` are those after the command's name, and end with NULL. Returns the exit status. */
int command_run(const struct command *command, char **words);

/* The flag's value, or else its fallback. */
const char *arguments_text(const struct arguments *arguments, const char *name);
/* The same, with an environment variable between the two. */
const char *arguments_or_environment(const struct arguments *arguments, const char *name,
                                     const char *variable);
bool arguments_has(const struct arguments *arguments, const char *name);

/* One of those in base/quantity.h. */
typedef int quantity_parser(const char *text, int64_t *value, struct error *err);

/* The errors of these three are ones of usage. */
int arguments_quantity(struct arguments *arguments, const char *name, quantity_parser *parse,
                       int64_t minimum, int64_t maximum, int64_t *value, struct error *err);
/* Returns the index of the flag's value among `choices`, which end with NULL, or -1. The flag's
 * help must list them. */
int arguments_choice(struct arguments *arguments, const char *name, const char *const *choices,
                     struct error *err);
/* Returns -1. */
int arguments_blame(struct arguments *arguments);
/* The same, and puts the flag, or the file and key that stood for it, before the error. */
int arguments_blame_flag(struct arguments *arguments, const char *name, struct error *err);

/* Whether it is that noun, or its plural in s. */
bool command_word_is(const char *word, const char *noun);
/* A list of the UTF-8 items that commas part. NULL has none. */
json_t *command_split_list(const char *text);

/* Reads a whole file, or standard input for "-". */
int command_read_input(const char *path, size_t limit, struct buffer *out, struct error *err);
int command_write_output(struct slice bytes, struct error *err);
