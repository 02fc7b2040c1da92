#include "access/pass.h"

#include "access/credential.h"
#include "base/random.h"
#include "base/text.h"
#include "catalog/keys.h"

#include <stdio.h>

#define SECRET_BYTES 32

/* Its spec is "links": each token's expiry under its hash, oldest first. */
static void *parse_pass(json_t *body, struct error *err)
{
    (void)err;
    return json_incref(keys_get(body, "links"));
}

static void free_pass(void *links)
{
    json_decref(links);
}

const struct kind pass_kind = {
    .name = "pass",
    .plural = "passes",
    .internal = true,
    .keys = (const struct key[]){{"links", KEY_OBJECT, true}, {0}},
    .parse = parse_pass,
    .free = free_pass,
};

struct issue {
    const struct document *subject;
    const char *token;
    int64_t expiry, now;
};

static json_t *keep_current(const struct document *pass, int64_t now)
{
    json_t *links = json_object();
    const char *hash = NULL;
    json_t *expiry = NULL;
    json_object_foreach(pass ? pass->spec : NULL, hash, expiry)
        if (json_integer_value(expiry) > now)
            json_object_set(links, hash, expiry);
    if (json_object_size(links) >= PASS_LINKS_MAX)
        json_object_del(links, json_object_iter_key(json_object_iter(links)));
    return links;
}

static int add_link(struct change *change, void *context, struct error *err)
{
    const struct issue *issue = context;
    const struct snapshot *snapshot = change_snapshot(change);
    const char *name = issue->subject->name;
    if (subject_check_stored(snapshot, issue->subject, err) < 0)
        return -1;
    char hash[CREDENTIAL_HASH_SIZE];
    json_t *links = keep_current(snapshot_find(snapshot, &pass_kind, name), issue->now);
    json_object_set_new(links, credential_hash(slice_of(issue->token), hash),
                        json_integer(issue->expiry));
    return change_write(change, &pass_kind, name, issue->subject->id,
                        json_pack("{so}", "links", links), err);
}

int pass_issue(struct catalog *catalog, const struct document *subject, int64_t expiry, int64_t now,
               char token[PASS_TOKEN_SIZE], struct error *err)
{
    unsigned char secret[SECRET_BYTES];
    random_fill(secret, sizeof secret);
    int length = snprintf(token, PASS_TOKEN_SIZE, PASS_PREFIX "%s.", subject->name);
    text_write_hex(token + length, secret, sizeof secret);
    return catalog_change(catalog, add_link, &(struct issue){subject, token, expiry, now}, err);
}

static int remove_links(struct change *change, void *context, struct error *err)
{
    const struct document *subject = context;
    const struct document *pass = snapshot_find(change_snapshot(change), &pass_kind, subject->name);
    return pass && pass->owner == subject->id ? change_delete(change, pass, err) : 0;
}

int pass_revoke_all(struct catalog *catalog, const struct document *subject, struct error *err)
{
    return catalog_change(catalog, remove_links, (struct document *)subject, err);
}

const struct document *pass_find(const struct snapshot *snapshot, struct slice token,
                                 int64_t *expiry)
{
    if (!slice_starts_with(token, SLICE(PASS_PREFIX)) || token.length >= PASS_TOKEN_SIZE)
        return NULL;
    struct slice rest = slice_after(token, strlen(PASS_PREFIX));
    struct slice part;
    slice_split(&rest, '.', &part);
    char name[PASS_TOKEN_SIZE];
    char hash[CREDENTIAL_HASH_SIZE];
    snprintf(name, sizeof name, "%.*s", SLICE_ARGS(part));
    const struct document *pass = snapshot_find(snapshot, &pass_kind, name);
    const json_t *found = pass ? keys_get(pass->spec, credential_hash(token, hash)) : NULL;
    *expiry = json_integer_value(found);
    return found ? snapshot_find(snapshot, &subject_kind, name) : NULL;
}
