#include "access/audit/row.h"

#include "access/credential.h"
#include "access/pass.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"

#include <inttypes.h>
#include <openssl/crypto.h>
#include <openssl/sha.h>

/* Hashes, numbers and the index. */
#define ROW_OVERHEAD 224
#define CUT_NAMES_MAX 16
#define SECRET_DIGITS 64
#define REPLACEMENT_CHARACTER 0xfffd

static const char *const outcome_names[] = {"ok", "refused", "failed"};

struct audit_hex audit_hex(const struct audit_hash *hash)
{
    struct audit_hex hex;
    text_write_hex(hex.text, hash->bytes, sizeof hash->bytes);
    return hex;
}

bool audit_hash_parse(struct slice text, struct audit_hash *hash)
{
    if (text.length != 2 * sizeof hash->bytes)
        return false;
    for (size_t i = 0; i < sizeof hash->bytes; i++) {
        int high = OPENSSL_hexchar2int((unsigned char)text.data[2 * i]);
        int low = OPENSSL_hexchar2int((unsigned char)text.data[2 * i + 1]);
        if (high < 0 || low < 0)
            return false;
        hash->bytes[i] = (unsigned char)(high << 4 | low);
    }
    return true;
}

bool audit_hash_equal(const struct audit_hash *a, const struct audit_hash *b)
{
    return memcmp(a->bytes, b->bytes, sizeof a->bytes) == 0;
}

void audit_append_name(struct buffer *out, const char *name, size_t limit)
{
    size_t end = out->length + limit;
    struct slice rest = slice_of(name ? name : "");
    while (rest.length > 0 && out->length < end) {
        int32_t code = 0;
        size_t length = text_decode_character(rest, &code);
        text_encode_character(out, code < ' ' || code == 0x7f ? REPLACEMENT_CHARACTER : code);
        rest = slice_after(rest, MAX(length, 1));
    }
    if (rest.length > 0)
        buffer_append_text(out, "…");
}

/* People paste tokens into topics and queries. Returns the text, with stars for their secrets. */
static char *blot_tokens(char *text)
{
    for (char *at = text; (at = strstr(at, CREDENTIAL_TOKEN_PREFIX));) {
        bool is_link = strncmp(at, PASS_PREFIX, strlen(PASS_PREFIX)) == 0;
        at += strlen(is_link ? PASS_PREFIX : CREDENTIAL_TOKEN_PREFIX);
        char *dot = is_link ? memchr(at, '.', strnlen(at, DOCUMENT_NAME_MAX + 1)) : NULL;
        char *secret = dot ? dot + 1 : at;
        if (strspn(secret, "0123456789abcdef") >= SECRET_DIGITS)
            memset(secret, '*', SECRET_DIGITS);
    }
    return text;
}

static char *copy_name(const char *name)
{
    struct buffer clean = {0};
    audit_append_name(&clean, name, AUDIT_NAME_MAX);
    char *copy = slice_copy(buffer_slice(&clean));
    buffer_free(&clean);
    return blot_tokens(copy);
}

/* Appends the member and a comma, unless the detail would be too long. A text is cut to fit.
 * Returns whether all of it is there. */
static bool write_member(struct buffer *out, const char *key, const json_t *value)
{
    size_t start = out->length;
    struct slice text = {json_string_value(value), json_string_length(value)};
    for (size_t limit = AUDIT_TEXT_MAX; limit > 0; limit = text.data ? limit / 2 : 0) {
        text_append_json_string(out, slice_of(key));
        buffer_append_byte(out, ':');
        char *json = text.data ? NULL : json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY);
        if (text.data)
            text_append_json_string(out, text_shorten(text, limit));
        else
            buffer_append_text(out, json ? json : "null");
        free(json);
        buffer_append_byte(out, ',');
        if (out->length <= AUDIT_DETAIL_MAX)
            return text.length <= limit;
        out->length = start;
    }
    return false;
}

/* The member "cut" names those that are not whole. */
static char *write_detail(json_t *detail)
{
    struct buffer out = {0};
    struct buffer cut = {0};
    size_t cut_count = 0;
    const char *key = NULL;
    json_t *value = NULL;
    buffer_append_byte(&out, '{');
    json_object_foreach(detail, key, value) {
        if (write_member(&out, key, value) || ++cut_count > CUT_NAMES_MAX)
            continue;
        buffer_append_text(&cut, cut.length > 0 ? "," : "");
        text_append_json_string(&cut, text_shorten(slice_of(key), 32));
    }
    if (cut_count > 0)
        buffer_printf(&out, "\"cut\":[%s],", buffer_text(&cut));
    out.length -= out.length > 1;
    buffer_append_byte(&out, '}');
    char *text = slice_copy(buffer_slice(&out));
    buffer_free(&out);
    buffer_free(&cut);
    return blot_tokens(text);
}

struct audit_row audit_row_make(const struct audit_entry *entry)
{
    return (struct audit_row){
        .time = entry->time ? entry->time : clock_now(),
        .party = entry->party,
        .owner = entry->owner,
        .who = copy_name(entry->who),
        .address = copy_name(entry->address),
        .action = copy_name(entry->action),
        .resource = copy_name(entry->resource),
        .outcome = memory_copy_text(outcome_names[entry->outcome]),
        .detail = write_detail(entry->detail),
    };
}

struct audit_row audit_row_own(const char *action, enum audit_outcome outcome, json_t *detail)
{
    struct audit_entry entry = {.action = action, .outcome = outcome, .detail = detail};
    struct audit_row row = audit_row_make(&entry);
    json_decref(detail);
    return row;
}

struct audit_row audit_row_copy(const struct audit_row *row)
{
    struct audit_row copy = *row;
    copy.who = memory_copy_text(row->who);
    copy.address = memory_copy_text(row->address);
    copy.action = memory_copy_text(row->action);
    copy.resource = memory_copy_text(row->resource);
    copy.outcome = memory_copy_text(row->outcome);
    copy.detail = memory_copy_text(row->detail);
    return copy;
}

void audit_row_free(struct audit_row *row)
{
    free(row->who);
    free(row->address);
    free(row->action);
    free(row->resource);
    free(row->outcome);
    free(row->detail);
}

void audit_rows_free(struct audit_rows *rows)
{
    for (size_t i = 0; i < rows->count; i++)
        audit_row_free(&rows->rows[i]);
    free(rows->rows);
    *rows = (struct audit_rows){0};
}

static const char *unless_empty(const char *text)
{
    return *text ? text : NULL;
}

struct audit_entry audit_row_entry(const struct audit_row *row)
{
    enum audit_outcome outcome = AUDIT_OK;
    while (outcome < AUDIT_FAILED && strcmp(row->outcome, outcome_names[outcome]) != 0)
        outcome++;
    return (struct audit_entry){
        .time = row->time,
        .party = row->party,
        .who = unless_empty(row->who),
        .address = unless_empty(row->address),
        .action = row->action,
        .resource = unless_empty(row->resource),
        .owner = row->owner,
        .outcome = outcome,
        .detail = json_loads(row->detail, JSON_ALLOW_NUL, NULL),
    };
}

size_t audit_row_weight(const struct audit_row *row)
{
    return ROW_OVERHEAD + strlen(row->who) + strlen(row->address) + strlen(row->action) +
           strlen(row->resource) + strlen(row->detail);
}

bool audit_row_is_own(const struct audit_row *row)
{
    static const char *const own[] = {AUDIT_ERASE, AUDIT_TRIM, AUDIT_LOSS, AUDIT_BREAK};
    for (size_t i = 0; i < COUNT_OF(own); i++)
        if (strcmp(row->action, own[i]) == 0)
            return true;
    return false;
}

void audit_row_replace_detail(struct audit_row *row, json_t *detail)
{
    free(row->detail);
    row->detail = write_detail(detail);
    random_fill(row->salt, sizeof row->salt);
}

void audit_row_chain(struct audit_row *row, struct audit_mark *head)
{
    random_fill(row->salt, sizeof row->salt);
    row->number = head->number + 1;
    row->previous = head->hash;
    row->seal = audit_row_seal(row);
    row->hash = audit_row_hash(row);
    *head = (struct audit_mark){row->number, row->hash};
}

/* Frees the bytes. */
static struct audit_hash hash_of(struct buffer *bytes)
{
    struct audit_hash hash;
    SHA256((const unsigned char *)bytes->data, bytes->length, hash.bytes);
    buffer_free(bytes);
    return hash;
}

struct audit_hash audit_row_seal(const struct audit_row *row)
{
    struct buffer bytes = {0};
    buffer_append(&bytes, row->salt, sizeof row->salt);
    buffer_append_text(&bytes, row->detail);
    return hash_of(&bytes);
}

/* No name holds a line break, so no two rows make the same lines. */
struct audit_hash audit_row_hash(const struct audit_row *row)
{
    struct buffer lines = {0};
    buffer_printf(
        &lines, "%s\n%" PRIu64 "\n%" PRId64 "\n%" PRIu64 "\n%s\n%s\n%s\n%s\n%" PRIu64 "\n%s\n%s\n",
        audit_hex(&row->previous).text, row->number, row->time, row->party, row->who, row->address,
        row->action, row->resource, row->owner, row->outcome, audit_hex(&row->seal).text);
    return hash_of(&lines);
}

struct audit_row audit_row_voucher(const struct audit_row *erased)
{
    struct audit_hash seal = audit_row_seal(erased);
    char *resource = memory_printf("entry/%" PRIu64, erased->number);
    json_t *detail = json_pack("{ss}", "seal", audit_hex(&seal).text);
    struct audit_row voucher = audit_row_make(&(struct audit_entry){
        .action = AUDIT_ERASE, .resource = resource, .owner = erased->owner, .detail = detail});
    json_decref(detail);
    free(resource);
    return voucher;
}
