/* Every decision on who may have what of a bucket's objects. */
#include "access/party.h"
#include "access/rights.h"
#include "catalog/keys.h"
#include "objects/bucket_spec.h"
#include "objects/storlet/storlet.h"

static const struct bucket_grant *grant_of(const struct snapshot *snapshot,
                                           const struct document *bucket, uint64_t party)
{
    static const struct bucket_grant all = {.level = BUCKET_RAW};
    static const struct bucket_grant nothing = {.level = BUCKET_NONE};
    if (rights_may_write(party, &bucket_kind, bucket->owner))
        return &all;
    const struct bucket_spec *spec = bucket->spec;
    const struct document *document = snapshot_find_id(snapshot, &party_kind, party);
    for (size_t i = 0; document && i < spec->grant_count; i++)
        if (strcmp(spec->grants[i].party, document->name) == 0)
            return &spec->grants[i];
    return &nothing;
}

enum bucket_level bucket_level_of(const struct snapshot *snapshot, const struct document *bucket,
                                  uint64_t party)
{
    return grant_of(snapshot, bucket, party)->level;
}

bool bucket_shows_meta(const struct snapshot *snapshot, const struct document *bucket,
                       uint64_t party, const char *name)
{
    const struct bucket_grant *grant = grant_of(snapshot, bucket, party);
    if (grant->level != BUCKET_THROUGH_STORLET)
        return grant->level == BUCKET_RAW;
    return !name || strcmp(name, "key") == 0 || strcmp(name, "bucket") == 0 ||
           strcmp(name, "_media_type") == 0 || keys_list_has(grant->shown, name);
}

static bool lets_write(const struct snapshot *snapshot, const struct document *bucket,
                       uint64_t party)
{
    const struct bucket_spec *spec = bucket->spec;
    const struct document *document = snapshot_find_id(snapshot, &party_kind, party);
    return rights_may_write(party, &bucket_kind, bucket->owner) ||
           (document && keys_list_has(spec->writers, document->name));
}

int bucket_check_writer(const struct snapshot *snapshot, const struct document *bucket,
                        uint64_t party, struct error *err)
{
    if (lets_write(snapshot, bucket, party))
        return 0;
    return error_set(err, ERROR_FORBIDDEN, "the bucket \"%s\" does not let you write",
                     bucket->name);
}

bool bucket_is_open_to(const struct snapshot *snapshot, const struct document *bucket,
                       uint64_t party)
{
    return bucket_level_of(snapshot, bucket, party) != BUCKET_NONE ||
           lets_write(snapshot, bucket, party);
}

/* A parameter could turn a storlet's work off, so the caller has only those that are listed. */
static int plan_imposed(const struct snapshot *snapshot, const struct document *bucket,
                        const struct bucket_use *use, const char *asked, json_t *parameters,
                        struct bucket_call *call, struct error *err)
{
    if (asked && strcmp(asked, use->storlet) != 0)
        return error_set(err, ERROR_FORBIDDEN, "the bucket allows only the storlet \"%s\" here",
                         use->storlet);
    call->parameters = json_deep_copy(use->fixed);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(parameters, name, value) {
        if (!keys_list_has(use->open, name))
            return error_set(err, ERROR_FORBIDDEN,
                             "the bucket does not let you choose the parameter \"%.100s\"", name);
        json_object_set(call->parameters, name, value);
    }
    if (!(call->storlet = bucket_find_storlet(snapshot, bucket, use->storlet)))
        return error_set(err, ERROR_IO, "the storlet \"%s\" is missing", use->storlet);
    return 0;
}

static int plan_chosen(const struct snapshot *snapshot, const struct document *bucket,
                       uint64_t party, const char *asked, json_t *parameters,
                       struct bucket_call *call, struct error *err)
{
    if (!asked && json_object_size(parameters) > 0)
        return error_set(
            err, ERROR_INVALID,
            "the parameter \"%.100s\" could only be a storlet's: name one with storlet=",
            json_object_iter_key(json_object_iter(parameters)));
    if (!asked)
        return 0;
    const struct bucket_spec *spec = bucket->spec;
    const struct document *storlet = snapshot_find(snapshot, &storlet_kind, asked);
    if (!storlet || (!rights_may_write(party, &storlet_kind, storlet->owner) &&
                     !keys_list_has(spec->storlets, asked)))
        return error_set(err, ERROR_NOT_FOUND,
                         "there is no storlet \"%.100s\" that you own or that the bucket names",
                         asked);
    *call = (struct bucket_call){storlet, json_incref(parameters)};
    return 0;
}

int bucket_plan_read(const struct snapshot *snapshot, const struct document *bucket, uint64_t party,
                     const char *asked, json_t *parameters, struct bucket_call *call,
                     struct error *err)
{
    const struct bucket_grant *grant = grant_of(snapshot, bucket, party);
    *call = (struct bucket_call){0};
    if (grant->level == BUCKET_RAW)
        return plan_chosen(snapshot, bucket, party, asked, parameters, call, err);
    if (grant->level == BUCKET_THROUGH_STORLET)
        return plan_imposed(snapshot, bucket, &grant->use, asked, parameters, call, err);
    return error_set(err, ERROR_FORBIDDEN, "the bucket \"%s\" does not let you read", bucket->name);
}

int bucket_plan_write(const struct snapshot *snapshot, const struct document *bucket,
                      uint64_t party, const char *asked, json_t *parameters,
                      struct bucket_call *call, struct error *err)
{
    const struct bucket_spec *spec = bucket->spec;
    *call = (struct bucket_call){0};
    if (bucket_check_writer(snapshot, bucket, party, err) < 0)
        return -1;
    if (spec->on_write.storlet)
        return plan_imposed(snapshot, bucket, &spec->on_write, asked, parameters, call, err);
    return plan_chosen(snapshot, bucket, party, asked, parameters, call, err);
}
