/* POST /v1/streams/<name>/readings. */
#include "api/destination.h"
#include "api/routes.h"
#include "base/memory.h"
#include "base/text.h"
#include "refine/scan.h"
#include "refine/stream.h"

#define READINGS_MAX 1000000

/* The body, cut into one slice for each reading. */
struct readings {
    struct slice *slices;
    size_t count, capacity;
};

static int add_reading(struct readings *readings, struct slice json, struct error *err)
{
    if (json.length > BROKER_PACKET_MAX)
        return error_set(err, ERROR_TOO_LARGE, "reading %zu is larger than %zu MB",
                         readings->count + 1, BROKER_PACKET_MAX / MIB);
    if (readings->count == READINGS_MAX)
        return error_set(err, ERROR_TOO_LARGE, "a body holds at most %d readings", READINGS_MAX);
    ARRAY_PUSH(readings->slices, readings->count, readings->capacity, json);
    return 0;
}

static int split_array(struct slice body, struct readings *readings, struct error *err)
{
    struct scan scan = scan_begin(body);
    struct token token;
    scan_value(&scan, &token);
    while (scan_whole_item(&scan, &token))
        if (add_reading(readings, token.raw, err) < 0)
            return -1;
    return 0;
}

static char line_end(struct slice body)
{
    return slice_contains(body, '\n') ? '\n' : '\r';
}

static int split_lines(struct slice body, struct readings *readings, struct error *err)
{
    char end = line_end(body);
    for (struct slice line; slice_split(&body, end, &line);)
        if (slice_trim(line).length > 0 && add_reading(readings, slice_trim(line), err) < 0)
            return -1;
    return 0;
}

/* Lines of JSON, unlike one broken value, have a whole object on one of the first two. */
static bool looks_like_lines(struct slice body)
{
    char end = line_end(body);
    struct slice line;
    for (int i = 0; i < 2 && slice_split(&body, end, &line); i++) {
        struct scan scan = scan_begin(line);
        struct token token;
        if (i == 0 && slice_starts_with(line, SLICE("[")))
            return false;
        if (scan_whole(&scan, &token) && token.kind == TOKEN_OBJECT)
            return true;
    }
    return false;
}

static int split_body(const struct request *request, struct readings *readings, struct error *err)
{
    const char *media_type = request_header(request, "Content-Type");
    struct slice body = slice_trim(text_without_byte_order_mark(buffer_slice(&request->body)));
    if (strcasestr(media_type, MEDIA_CSV))
        return error_set(err, ERROR_UNSUPPORTED, "CSV is not taken: send JSON or NDJSON");
    if (strcasestr(request_header(request, "Content-Encoding"), "zip"))
        return error_set(err, ERROR_UNSUPPORTED, "a compressed body is not taken");
    struct scan scan = scan_begin(body);
    struct token token;
    if (scan_whole(&scan, &token))
        return token.kind == TOKEN_ARRAY ? split_array(body, readings, err)
                                         : add_reading(readings, body, err);
    if (strcasestr(media_type, "ndjson") || looks_like_lines(body))
        return split_lines(body, readings, err);
    if (slice_starts_with(body, SLICE("\xff\xfe")) || slice_starts_with(body, SLICE("\xfe\xff")))
        return error_set(err, ERROR_INVALID, "the body is UTF-16: send it as UTF-8");
    return error_set(err, ERROR_INVALID, "the body is not JSON: %s at byte %td", scan.problem,
                     scan.at - scan.start);
}

static json_t *describe(const struct receipt *receipt)
{
    json_t *errors = json_array();
    for (size_t i = 0; i < MIN(receipt->rejected, RECEIPT_FAULTS_MAX); i++)
        json_array_append_new(errors,
                              json_pack("{sIss}", "index", (json_int_t)receipt->faults[i].index,
                                        "reason", receipt->faults[i].reason));
    size_t stored = receipt->logged - receipt->duplicates - receipt->rejected;
    return json_pack("{sIsIsIso}", "stored", (json_int_t)stored, "duplicates",
                     (json_int_t)receipt->duplicates, "rejected", (json_int_t)receipt->rejected,
                     "errors", errors);
}

static int store(struct request *request, struct slice device, const struct readings *readings,
                 struct error *err)
{
    struct document *stream = destination_open(request, request->name, err);
    if (!stream)
        return -1;
    struct receipt receipt = {0};
    int result = refinery_post(request->hub->refinery, stream, device, readings->slices,
                               readings->count, &receipt, err);
    if (result == 0)
        request_reply_json(request, describe(&receipt));
    receipt_free(&receipt);
    document_release(stream);
    return result;
}

int readings_post(struct request *request, struct error *err)
{
    const char *device = NULL;
    if (request_parameter(request, "device", &device, err) < 0)
        return -1;
    /* A misspelt one would put readings under the wrong device. */
    if (request_parameter_count(request) > (device != NULL))
        return error_set(err, ERROR_INVALID, "the only parameter is \"device\", once");
    if (device && strlen(device) > STREAM_DEVICE_MAX)
        return error_set(err, ERROR_INVALID, "the device is longer than %d bytes",
                         STREAM_DEVICE_MAX);
    struct readings readings = {0};
    int result = split_body(request, &readings, err);
    if (result == 0)
        result = store(request, slice_of(device ? device : ""), &readings, err);
    free(readings.slices);
    return result;
}
