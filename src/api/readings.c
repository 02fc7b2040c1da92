/* POST /v1/streams/<name>/readings. */
#include "api/destination.h"
#include "api/readings_csv.h"
#include "api/readings_translate.h"
#include "api/routes.h"
#include "base/encoding.h"
#include "base/gzip.h"
#include "base/memory.h"
#include "base/text.h"
#include "refine/scan.h"
#include "refine/stream.h"

#define READINGS_MAX 1000000
#define INFLATED_BYTES_MAX (64 * MIB)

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
    struct slice body = slice_trim(text_without_byte_order_mark(buffer_slice(&request->body)));
    struct scan scan = scan_begin(body);
    struct token token;
    if (scan_whole(&scan, &token))
        return token.kind == TOKEN_ARRAY ? split_array(body, readings, err)
                                         : add_reading(readings, body, err);
    if (strcasestr(request_header(request, "Content-Type"), "ndjson") || looks_like_lines(body))
        return split_lines(body, readings, err);
    return error_set(err, ERROR_INVALID, "the body is not JSON: %s at byte %td", scan.problem,
                     scan.at - scan.start);
}

static int store(struct request *request, struct slice device, const struct readings *readings,
                 struct outcome *outcome, struct error *err)
{
    struct document *stream = destination_open(request, request->name, err);
    if (!stream)
        return -1;
    struct receipt receipt = {.is_full = outcome->is_full};
    int result = refinery_post(request->hub->refinery, stream, device, readings->slices,
                               readings->count, &receipt, err);
    for (size_t i = 0; result == 0 && i < readings->count; i++)
        outcome_add_posted(outcome, &receipt, i, 0);
    receipt_free(&receipt);
    document_release(stream);
    return result;
}

static int replace_body(struct request *request, struct buffer *body, int result)
{
    buffer_free(result == 0 ? &request->body : body);
    if (result == 0)
        request->body = *body;
    return result;
}

static int inflate_body(struct request *request, struct error *err)
{
    struct slice coding = slice_of(request_header(request, "Content-Encoding"));
    struct slice body = buffer_slice(&request->body);
    struct buffer plain = {0};
    if (gzip_is_compressed(body))
        return replace_body(request, &plain,
                            gzip_inflate_all(body, INFLATED_BYTES_MAX, &plain, err));
    if (strcasestr(coding.data, "gzip"))
        return error_set(err, ERROR_INVALID, "the body is not gzip, as Content-Encoding says");
    if (coding.length > 0 && !slice_is_any_case(coding, "identity") &&
        !strcasestr(coding.data, "utf"))
        return error_set(err, ERROR_UNSUPPORTED, "the only Content-Encoding that is taken is gzip");
    return 0;
}

/* Bytes that are not UTF-8 in other ways spoil only their own reading. */
static int narrow_body(struct request *request, struct error *err)
{
    struct slice body = buffer_slice(&request->body);
    struct slice start = text_shorten(body, KIB);
    enum encoding encoding = encoding_detect(&start);
    struct buffer narrow = {0};
    if (encoding == ENCODING_UTF8 || encoding == ENCODING_WINDOWS_1252)
        return 0;
    return replace_body(request, &narrow, encoding_to_utf8(body, &narrow, err));
}

static int translate_body(struct request *request, struct error *err)
{
    struct buffer json = {0};
    int result = readings_translate(buffer_slice(&request->body), &json, err);
    return result > 0 ? replace_body(request, &json, 0) : result;
}

static int post_json(struct request *request, struct outcome *outcome, struct error *err)
{
    const char *device = NULL;
    if (outcome->is_dry)
        return error_set(err, ERROR_INVALID,
                         "\"dry-run\" is only for a table, sent as text/csv: nothing was stored");
    if (request_parameter(request, "device", &device, err) < 0)
        return -1;
    /* A misspelt one would put readings under the wrong device. */
    if (request_parameter_count(request) > (device != NULL) + outcome->is_full)
        return error_set(err, ERROR_INVALID,
                         "for JSON, the only parameters are \"device\" and \"report\", once each");
    if (device && strlen(device) > STREAM_DEVICE_MAX)
        return error_set(err, ERROR_INVALID, "the device is longer than %d bytes",
                         STREAM_DEVICE_MAX);
    struct readings readings = {0};
    int result = split_body(request, &readings, err);
    if (result == 0)
        result = store(request, slice_of(device ? device : ""), &readings, outcome, err);
    free(readings.slices);
    return result;
}

/* curl calls every body a form unless it is told otherwise. */
static bool may_be_table(const struct request *request)
{
    struct slice body = slice_trim(text_without_byte_order_mark(buffer_slice(&request->body)));
    struct scan scan = scan_begin(body);
    struct token token;
    return !strcasestr(request_header(request, "Content-Type"), "json") &&
           slice_contains(body, line_end(body)) && !strchr("{[", body.data[0]) &&
           !scan_whole(&scan, &token) && !looks_like_lines(body);
}

static int post(struct request *request, struct outcome *outcome, struct error *err)
{
    const char *media_type = request_header(request, "Content-Type");
    if (inflate_body(request, err) < 0)
        return -1;
    /* The reader of files would unpack it again, without bound. */
    if (gzip_is_compressed(buffer_slice(&request->body)))
        return error_set(err, ERROR_INVALID, "the body is gzipped twice");
    if (strcasestr(media_type, "csv") || strcasestr(media_type, "tab-separated"))
        return readings_post_csv(request, true, outcome, err);
    if (narrow_body(request, err) < 0 || translate_body(request, err) < 0)
        return -1;
    return may_be_table(request) ? readings_post_csv(request, false, outcome, err)
                                 : post_json(request, outcome, err);
}

int readings_post(struct request *request, struct error *err)
{
    const char *report = NULL;
    const char *dry_run = NULL;
    if (request_parameter(request, "report", &report, err) < 0 ||
        request_parameter(request, "dry-run", &dry_run, err) < 0)
        return -1;
    if (report && strcmp(report, "all") != 0)
        return error_set(err, ERROR_INVALID, "\"report\" can only be \"all\"");
    if (dry_run && strcmp(dry_run, "true") != 0)
        return error_set(err, ERROR_INVALID, "\"dry-run\" can only be \"true\"");
    struct outcome outcome = outcome_begin(report != NULL, dry_run != NULL);
    int result = post(request, &outcome, err);
    if (result == 0)
        request_reply_json(request, outcome_describe(&outcome));
    outcome_free(&outcome);
    return result;
}
