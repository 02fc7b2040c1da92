/* The lines of Mosquitto's password and ACL files. Every slice points into the file's text. */
#pragma once

#include "base/text.h"

/* The arguments for "%.*s", to show part of a line in a message. */
#define MOSQUITTO_EXCERPT(slice) SLICE_ARGS(text_shorten(slice, 200))

struct mosquitto_lines {
    struct slice rest;
    char end;
    size_t number; /* of the line last taken, from 1 */
};

struct mosquitto_lines mosquitto_lines_of(struct slice text);
/* Takes the next line that is neither blank nor a comment, without white space at its ends. */
bool mosquitto_lines_next(struct mosquitto_lines *lines, struct slice *line);

/* "USER:HASH". The hash is not checked, and an error never quotes the line. */
int mosquitto_read_password(struct slice line, struct slice *username, struct slice *hash,
                            struct error *err);

enum acl_keyword {
    ACL_USER,
    ACL_TOPIC,
    ACL_PATTERN,
};

struct acl_line {
    enum acl_keyword keyword;
    unsigned lists;    /* a bit for each enum scope_list that the filter joins */
    struct slice text; /* the user name, or a valid filter */
};

int mosquitto_read_acl(struct slice line, struct acl_line *out, struct error *err);

/* The line's filter as access/scope.h spells it. For free(). */
char *acl_line_filter(const struct acl_line *line);
