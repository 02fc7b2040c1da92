/* An entry as it is stored: bounded, sealed, and tied to the one before. docs/audit.md gives the
 * recipe of the hashes. */
#pragma once

#include "access/audit/audit.h"
#include "base/buffer.h"

#define AUDIT_NAME_MAX 512     /* each of who, address, action and resource */
#define AUDIT_TEXT_MAX 8192    /* each text in a detail */
#define AUDIT_DETAIL_MAX 16384 /* a detail, as JSON */

/* The actions of the trail's own entries. */
#define AUDIT_OWN "audit."
#define AUDIT_ERASE AUDIT_OWN "erase"
#define AUDIT_TRIM AUDIT_OWN "trim"
#define AUDIT_LOSS AUDIT_OWN "loss"
#define AUDIT_BREAK AUDIT_OWN "break"

struct audit_hash {
    unsigned char bytes[32];
};

struct audit_hex {
    char text[65];
};

/* A place in the chain. Zeroed, it is the one before the first entry. */
struct audit_mark {
    uint64_t number;
    struct audit_hash hash;
};

/* It owns its texts, of which an absent one is "". */
struct audit_row {
    uint64_t number;
    int64_t time;
    uint64_t party, owner;
    char *who, *address, *action, *resource, *outcome;
    struct audit_hash previous, seal, hash;

    /* What an erasure changes. The seal stays that of the first detail. */
    char *detail;
    unsigned char salt[16];
    uint64_t erased_by; /* the entry that vouches for the new detail, or zero */
};

struct audit_rows {
    struct audit_row *rows;
    size_t count, capacity;
};

struct audit_hex audit_hex(const struct audit_hash *hash);
bool audit_hash_parse(struct slice text, struct audit_hash *hash);
bool audit_hash_equal(const struct audit_hash *a, const struct audit_hash *b);

/* With no number, salt or hashes yet. */
struct audit_row audit_row_make(const struct audit_entry *entry);
/* The same, for an entry of the trail's own. Takes the detail. */
struct audit_row audit_row_own(const char *action, enum audit_outcome outcome, json_t *detail);
struct audit_row audit_row_copy(const struct audit_row *row);
void audit_row_free(struct audit_row *row);
/* Leaves them empty and usable. */
void audit_rows_free(struct audit_rows *rows);

/* It points into the row, but for its detail, which the caller releases. */
struct audit_entry audit_row_entry(const struct audit_row *row);
/* About what it takes, in memory or on disk. */
size_t audit_row_weight(const struct audit_row *row);
bool audit_row_is_own(const struct audit_row *row);

/* With a new salt. */
void audit_row_replace_detail(struct audit_row *row, json_t *detail);
/* Salts and seals the row, and makes it follow *head, which then marks it. */
void audit_row_chain(struct audit_row *row, struct audit_mark *head);
/* What the seal and the hash should be, by the row's other members. */
struct audit_hash audit_row_seal(const struct audit_row *row);
struct audit_hash audit_row_hash(const struct audit_row *row);
/* The entry that vouches for the detail which `erased` has now. */
struct audit_row audit_row_voucher(const struct audit_row *erased);

/* Valid UTF-8 with no control characters, ending in an ellipsis if it was longer than `limit`. */
void audit_append_name(struct buffer *out, const char *name, size_t limit);
