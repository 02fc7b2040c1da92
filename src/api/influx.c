/* InfluxDB's routes for writing. A measurement is a stream, and a series is a device. */
#include "access/party.h"
#include "api/destination.h"
#include "api/routes.h"
#include "api/visit.h"
#include "base/gzip.h"
#include "base/map.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "refine/automatic.h"
#include "refine/payload/series.h"
#include "refine/row.h"

#define INFLATED_BYTES_MAX (16 * MIB)
#define POINTS_MAX 1000000
#define MEASUREMENTS_MAX 1000
#define BUCKET_BYTES_MAX 64
#define QUOTED_BYTES_MAX 100

/* The sound lines of one measurement. */
struct group {
    struct slice *lines;
    size_t count, capacity;
};

struct write {
    struct request *request;
    const char *bucket;  /* or NULL */
    int64_t nanoseconds; /* in a unit of the body's times; zero if their size must tell */
    struct buffer inflated;
    struct map groups; /* by measurement */
    size_t points, failures;
    struct error first_failure;
    struct series series;
    struct buffer json, scratch;
};

static int read_precision(struct write *write, struct error *err)
{
    static const struct {
        const char *name;
        int64_t nanoseconds;
    } units[] = {{"", 0},
                 {"auto", 0},
                 {"n", 1},
                 {"ns", 1},
                 {"u", 1000},
                 {"us", 1000},
                 {"ms", 1000 * MILLISECOND},
                 {"s", 1000 * SECOND},
                 {"m", 1000 * MINUTE},
                 {"h", 1000 * HOUR}};
    const char *name = NULL;
    if (request_parameter(write->request, "precision", &name, err) < 0)
        return -1;
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        write->nanoseconds = units[i].nanoseconds;
        if (strcmp(name ? name : "", units[i].name) == 0)
            return 0;
    }
    return error_set(err, ERROR_INVALID, "the precision must be ns, us, ms, s, m or h");
}

static int read_bucket(struct write *write, struct error *err)
{
    if (request_parameter(write->request, "bucket", &write->bucket, err) < 0 ||
        (!write->bucket && request_parameter(write->request, "db", &write->bucket, err) < 0))
        return -1;
    if (write->bucket && strlen(write->bucket) > BUCKET_BYTES_MAX)
        return error_set(err, ERROR_INVALID, "the bucket's name is longer than %d bytes",
                         BUCKET_BYTES_MAX);
    return 0;
}

static int read_body(struct write *write, struct slice *body, struct error *err)
{
    struct slice encoding = slice_of(request_header(write->request, "Content-Encoding"));
    *body = buffer_slice(&write->request->body);
    if (slice_is_any_case(encoding, "gzip") || gzip_is_compressed(*body)) {
        if (gzip_inflate_all(*body, INFLATED_BYTES_MAX, &write->inflated, err) < 0)
            return error_prefix(err, "the body");
        *body = buffer_slice(&write->inflated);
    } else if (encoding.length > 0 && !slice_is_any_case(encoding, "identity")) {
        return error_set(err, ERROR_UNSUPPORTED, "the only Content-Encoding that is taken is gzip");
    }
    *body = text_without_byte_order_mark(*body);
    return 0;
}

static void note_failure(struct write *write, struct slice line, const char *reason)
{
    if (write->failures++ == 0)
        error_format(&write->first_failure, ERROR_INVALID, "'%.*s': %s",
                     SLICE_ARGS(text_shorten(line, QUOTED_BYTES_MAX)), reason);
}

/* For a point that has a time, in a write that has a precision. */
static bool read_time(const struct write *write, const struct point *point, int64_t *time)
{
    struct token count;
    scan_scalar(point->time, &count);
    *time = count.integer / 1000;
    if (write->nanoseconds > 1 &&
        __builtin_mul_overflow(count.integer, write->nanoseconds / 1000, time))
        return false;
    return *time >= TIMESTAMP_MIN && *time <= TIMESTAMP_MAX;
}

static const char *problem_of(const struct write *write, const struct point *point)
{
    if (point->problem)
        return point->problem;
    /* Escapes can make it six times as long in JSON. */
    if (point->line.length > BROKER_PACKET_MAX / 8)
        return "the line is longer than 512 KB";
    if (write->nanoseconds && point->time.length > 0 && !read_time(write, point, &(int64_t){0}))
        return "its time is out of range: is the precision right?";
    return NULL;
}

static int sort_lines(struct write *write, struct slice body, struct error *err)
{
    for (struct point point; line_protocol_next(&body, &point);) {
        if (++write->points > POINTS_MAX)
            return error_set(err, ERROR_TOO_LARGE, "a body holds at most %d points", POINTS_MAX);
        const char *problem = problem_of(write, &point);
        if (problem) {
            note_failure(write, point.line, problem);
            continue;
        }
        struct slice measurement = line_protocol_name(point.measurement, &write->scratch);
        struct group *group = map_find(&write->groups, measurement);
        if (!group && map_count(&write->groups) == MEASUREMENTS_MAX)
            return error_set(err, ERROR_TOO_LARGE, "a body holds at most %d measurements",
                             MEASUREMENTS_MAX);
        group = group ? group : map_add(&write->groups, measurement, sizeof *group);
        ARRAY_PUSH(group->lines, group->count, group->capacity, point.line);
    }
    return 0;
}

static void append_label(struct buffer *json, const char *key, struct slice text)
{
    if (text.length == 0)
        return;
    translation_append_key(json, slice_of(key));
    translation_append_text(json, text);
}

static void append_reading(struct write *write, const struct document *stream,
                           struct slice measurement, struct slice line)
{
    const struct stream_spec *spec = stream->spec;
    struct buffer *json = &write->json;
    struct point point;
    int64_t time = 0;
    line_protocol_next(&line, &point);
    buffer_append_byte(json, '{');
    if (!spec->device_from) {
        series_name(&write->series, &point);
        append_label(json, ROW_DEVICE_KEY, buffer_slice(&write->series.name));
    }
    if (point.time.length > 0) {
        translation_append_key(json, line_protocol_time_key(&point, spec->time_from));
        if (write->nanoseconds && read_time(write, &point, &time))
            timestamp_append_json(json, time);
        else
            buffer_append_slice(json, point.time);
    }
    line_protocol_append_values(&point, json, &write->scratch);
    /* Several measurements and buckets can lead to one stream. */
    if (!slice_is(measurement, stream->name) && spec->infers_fields)
        append_label(json, "measurement", measurement);
    if (write->bucket && spec->infers_fields)
        append_label(json, "bucket", slice_of(write->bucket));
    buffer_append_byte(json, '}');
}

static int post_group(struct write *write, const struct document *stream, const struct group *group,
                      struct error *err)
{
    struct slice *readings = memory_new(group->count, sizeof *readings);
    write->json.length = 0;
    for (size_t i = 0; i < group->count; i++) {
        size_t start = write->json.length;
        append_reading(write, stream, map_key(group), group->lines[i]);
        readings[i].length = write->json.length - start;
    }
    for (size_t i = 0, start = 0; i < group->count; start += readings[i++].length)
        readings[i].data = write->json.data + start;
    struct receipt receipt = {0};
    int result = refinery_post(write->request->hub->refinery, stream, SLICE(""), readings,
                               group->count, &receipt, err);
    if (receipt.rejected > 0) {
        note_failure(write, group->lines[receipt.faults[0].index], receipt.faults[0].reason);
        write->failures += receipt.rejected - 1;
    }
    receipt_free(&receipt);
    free(readings);
    return result;
}

static int name_stream(const struct write *write, const struct group *group,
                       char name[DOCUMENT_NAME_MAX + 1], struct error *err)
{
    struct snapshot *snapshot = catalog_snapshot(write->request->hub->catalog);
    const struct document *party = snapshot_find_id(snapshot, &party_kind, write->request->caller);
    if (party)
        automatic_name_for(snapshot, party, map_key(group), name);
    snapshot_release(snapshot);
    return party ? 0 : error_set(err, ERROR_UNAUTHENTICATED, "the token's party has been deleted");
}

static int admit_group(const struct write *write, const struct group *group,
                       char name[DOCUMENT_NAME_MAX + 1], struct error *err)
{
    if (name_stream(write, group, name, err) < 0)
        return -1;
    return visit_judge(write->request,
                       visit_find(write->request, ACTION_PUBLISH, &stream_kind, name), err);
}

static int store_group(struct write *write, const struct group *group, struct error *err)
{
    char name[DOCUMENT_NAME_MAX + 1];
    if (admit_group(write, group, name, err) < 0)
        return -1;
    struct document *stream = destination_open(write->request, name, err);
    int result = stream ? post_group(write, stream, group, err) : -1;
    document_release(stream);
    return result;
}

static int store_body(struct write *write, struct error *err)
{
    struct slice body;
    if (read_precision(write, err) < 0 || read_bucket(write, err) < 0 ||
        read_body(write, &body, err) < 0 || sort_lines(write, body, err) < 0)
        return -1;
    /* So that a write which a policy refuses stores nothing. */
    for (struct group *group = map_first(&write->groups); group; group = map_next(group))
        if (admit_group(write, group, (char[DOCUMENT_NAME_MAX + 1]){0}, err) < 0)
            return -1;
    for (struct group *group = map_first(&write->groups); group; group = map_next(group))
        if (store_group(write, group, err) < 0)
            return -1;
    /* On these words and this status, clients know not to send the body again. */
    if (write->failures > 0)
        return error_set(err, ERROR_INVALID,
                         "partial write: %zu of %zu points were not stored, such as %s",
                         write->failures, write->points, write->first_failure.message);
    return 0;
}

int influx_write(struct request *request, struct error *err)
{
    struct write write = {.request = request};
    int result = store_body(&write, err);
    request->status = STATUS_NO_CONTENT;
    for (struct group *group = map_first(&write.groups); group; group = map_next(group))
        free(group->lines);
    map_clear(&write.groups);
    series_free(&write.series);
    buffer_free(&write.inflated);
    buffer_free(&write.json);
    buffer_free(&write.scratch);
    return result;
}

int influx_ping(struct request *request, struct error *err)
{
    (void)err;
    request->status = STATUS_NO_CONTENT;
    return 0;
}
