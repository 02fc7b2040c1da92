/* POST /v1/streams/<name>/reprocess. */
#include "refine/reprocess.h"

#include "access/rights.h"
#include "api/hangup.h"
#include "api/routes.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "base/timestamp.h"
#include "catalog/keys.h"

static int parse_since(const char *text, const struct stream_spec *spec, int64_t *since,
                       struct error *err)
{
    bool has_zone = false;
    int64_t ago = 0;
    if (strcmp(text, "all") == 0)
        *since = TIMESTAMP_MIN;
    else if (timestamp_parse(slice_of(text), since, &has_zone))
        *since = has_zone || !spec->zone ? *since : zone_to_utc(spec->zone, *since);
    else if (quantity_parse_duration(text, &ago, err) == 0)
        *since = MAX(clock_now() - ago, TIMESTAMP_MIN);
    else
        return error_set(err, ERROR_INVALID,
                         "since \"%.100s\": give a time such as 2026-01-31T09:30:00Z, a duration "
                         "such as 12h, or all",
                         text);
    return 0;
}

static json_t *describe(const struct reprocessing *done, int64_t since)
{
    json_t *reply =
        json_pack("{sIsIsIsIsIsI}", "messages", (json_int_t)done->messages, "replaced",
                  (json_int_t)done->replaced, "stored", (json_int_t)done->tally.stored,
                  "duplicates", (json_int_t)done->tally.duplicates, "rejected",
                  (json_int_t)done->tally.rejected, "expired", (json_int_t)done->expired);
    if (done->since > since)
        json_object_set_new(reply, "log_begins", keys_from_time(done->since));
    if (done->horizon != INT64_MIN)
        json_object_set_new(reply, "rollups_from", keys_from_time(done->horizon));
    return reply;
}

static int run(struct request *request, const struct document *stream, const char *text,
               struct error *err)
{
    int64_t since = 0;
    if (!rights_may_write(request->caller, &stream_kind, stream->owner))
        return error_set(err, ERROR_FORBIDDEN, "only its owner may reprocess a stream");
    if (parse_since(text, stream->spec, &since, err) < 0)
        return -1;
    struct reprocessing reprocessing = {
        .stream = stream, .since = since, .is_abandoned = hangup_has_happened, .context = request};
    if (reprocess(request->hub->refinery, &reprocessing, err) < 0)
        return -1;
    request_reply_json(request, describe(&reprocessing, since));
    return 0;
}

int reprocess_post(struct request *request, struct error *err)
{
    if (refinery_catch_up(request->hub->refinery, err) < 0)
        return -1;
    json_t *body =
        request_object(request, (const struct key[]){{"since", KEY_TEXT, true}, {0}}, err);
    struct document *stream = body ? request_document(request, &stream_kind, err) : NULL;
    int result = stream ? run(request, stream, keys_get_text(body, "since"), err) : -1;
    document_release(stream);
    json_decref(body);
    return result;
}
