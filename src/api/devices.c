/* /v1/streams/<name>/devices: the lake's devices, merged by name with the catalogue's metadata. */
#include "api/routes.h"
#include "base/encoding.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "base/text.h"
#include "base/timestamp.h"
#include "catalog/metadata.h"
#include "lake/latest.h"
#include "mqtt/topic.h"
#include "reading/render.h"
#include "refine/stream.h"

#define PAGE_ITEMS_MAX 1000
/* A page ends with the item that passes this. */
#define PAGE_BYTES_MAX (8 * MIB)

struct page {
    struct buffer first; /* no name before this is wanted */
    const char *only;    /* the one device that is wanted, or NULL */
    int64_t limit;

    struct map notes;      /* each device's metadata, as text, in the order of their names */
    const char *next_note; /* the first that has not been written */
    struct buffer *out;
    struct buffer last; /* the name in the last item */
    int64_t count;
    bool has_more;
};

static void append_state(struct buffer *out, const struct latest_device *device)
{
    buffer_append_text(out, ",\"last_seen\":");
    timestamp_append_json(out, device->last_seen);
    buffer_append_text(out, ",\"last_reading\":");
    render_reading(out, device->schema, device->batch, device->row);
    if (!device->is_located) {
        buffer_append_text(out, ",\"location\":null");
        return;
    }
    buffer_append_text(out, ",\"location\":{\"lat\":");
    text_append_number(out, device->lat);
    buffer_append_text(out, ",\"lon\":");
    text_append_number(out, device->lon);
    buffer_append_text(out, ",\"ts\":");
    timestamp_append_json(out, device->located_at);
    buffer_append_byte(out, '}');
}

/* `device` is NULL for one that has not reported. Returns whether to go on. */
static bool add_item(struct page *page, struct slice name, const struct latest_device *device)
{
    struct buffer *out = page->out;
    if (page->only && !slice_is(name, page->only))
        return false;
    page->has_more = page->count == page->limit || out->length > PAGE_BYTES_MAX;
    if (page->has_more)
        return false;
    buffer_append_text(out, page->count++ > 0 ? ",{\"device\":" : "{\"device\":");
    text_append_json_string(out, name);
    if (device)
        append_state(out, device);
    else
        buffer_append_text(out, ",\"last_seen\":null,\"last_reading\":null,\"location\":null");
    bool is_noted = page->next_note && slice_equal(map_key(page->next_note), name);
    buffer_printf(out, ",\"metadata\":%s}", is_noted ? page->next_note : "{}");
    if (is_noted)
        page->next_note = map_next(page->next_note);
    page->last.length = 0;
    buffer_append_slice(&page->last, name);
    return true;
}

/* Adds those that only have metadata, up to `until` if that is given. */
static bool add_silent(struct page *page, const struct slice *until)
{
    while (page->next_note && (!until || slice_compare(map_key(page->next_note), *until) < 0))
        if (!add_item(page, map_key(page->next_note), NULL))
            return false;
    return true;
}

static bool add_reported(void *page, const struct latest_device *device)
{
    return add_silent(page, &device->name) && add_item(page, device->name, device);
}

static void keep_note(void *context, struct slice device, struct slice json)
{
    struct page *page = context;
    memcpy(map_add(&page->notes, device, json.length + 1), json.data, json.length);
}

/* A name can hold a NUL, and a parameter cannot. So in `next`, NUL is %00 and % is %25. */
static void append_next(struct buffer *out, struct slice name)
{
    struct buffer next = {0};
    for (size_t i = 0; i < name.length; i++)
        buffer_printf(&next, name.data[i] && name.data[i] != '%' ? "%c" : "%%%02X", name.data[i]);
    text_append_json_string(out, buffer_slice(&next));
    buffer_free(&next);
}

static void start_after(struct page *page, const char *after)
{
    while (*after) {
        bool is_nul = strncmp(after, "%00", 3) == 0;
        buffer_append_byte(&page->first, is_nul ? '\0' : *after);
        after += is_nul || strncmp(after, "%25", 3) == 0 ? 3 : 1;
    }
    buffer_append_byte(&page->first, '\0');
}

static int read_parameters(const struct request *request, struct page *page, struct error *err)
{
    const char *after = NULL;
    const char *limit = NULL;
    if (request_parameter(request, "device", &page->only, err) < 0 ||
        request_parameter(request, "after", &after, err) < 0 ||
        request_parameter(request, "limit", &limit, err) < 0)
        return -1;
    if (request_parameter_count(request) > (page->only ? 1 : (after != NULL) + (limit != NULL)))
        return error_set(err, ERROR_INVALID,
                         "the parameters are \"limit\" and \"after\", or \"device\" alone");
    if (limit && (quantity_parse_count(limit, &page->limit, err) < 0 || page->limit < 1 ||
                  page->limit > PAGE_ITEMS_MAX))
        return error_set(err, ERROR_INVALID, "\"limit\" must be from 1 to %d", PAGE_ITEMS_MAX);
    if (after)
        start_after(page, after);
    if (page->only)
        buffer_append_text(&page->first, page->only);
    return 0;
}

static int write_page(struct hub *hub, const struct document *stream, struct page *page,
                      struct error *err)
{
    struct slice first = buffer_slice(&page->first);
    size_t notes_wanted = page->only ? 1 : (size_t)page->limit + 1;
    if (metadata_each(hub->catalog, stream, first, notes_wanted, keep_note, page, err) < 0)
        return -1;
    page->next_note = map_first(&page->notes);
    buffer_append_text(page->out, "{\"items\":[");
    if (lake_visit_devices(hub->lake, stream->name, stream->id, first, add_reported, page, err) < 0)
        return -1;
    add_silent(page, NULL);
    if (page->only && page->count == 0)
        return error_set(err, ERROR_NOT_FOUND, "the stream \"%s\" has no device \"%.*s\"",
                         stream->name, SLICE_ARGS(text_shorten(first, 100)));
    buffer_append_text(page->out, "],\"next\":");
    if (page->has_more)
        append_next(page->out, buffer_slice(&page->last));
    else
        buffer_append_text(page->out, "null");
    buffer_append_text(page->out, "}\n");
    return 0;
}

/* A message that was acknowledged may have made it. */
static struct document *find_stream(const struct request *request, struct error *err)
{
    return refinery_catch_up(request->hub->refinery, err) < 0
               ? NULL
               : request_document(request, &stream_kind, err);
}

int devices_list(struct request *request, struct error *err)
{
    struct page page = {.limit = PAGE_ITEMS_MAX, .out = &request->reply};
    struct document *stream =
        read_parameters(request, &page, err) < 0 ? NULL : find_stream(request, err);
    int result = stream ? write_page(request->hub, stream, &page, err) : -1;
    document_release(stream);
    map_clear(&page.notes);
    buffer_free(&page.first);
    buffer_free(&page.last);
    return result;
}

static json_t *read_metadata(const struct request *request, struct error *err)
{
    struct buffer text = {0};
    json_error_t problem;
    if (encoding_to_utf8(buffer_slice(&request->body), &text, err) < 0) {
        buffer_free(&text);
        return NULL;
    }
    json_t *metadata =
        json_loadb(buffer_slice(&text).data, text.length, JSON_REJECT_DUPLICATES, &problem);
    buffer_free(&text);
    if (json_is_object(metadata))
        return metadata;
    error_format(err, ERROR_INVALID, "the body must be a JSON object, or {} for none: %s",
                 metadata ? "it is a list" : problem.text);
    json_decref(metadata);
    return NULL;
}

int devices_put(struct request *request, struct error *err)
{
    const char *device = NULL;
    if (request_parameter(request, "device", &device, err) < 0)
        return -1;
    if (!device || !*device || strlen(device) > TOPIC_MAX_BYTES ||
        request_parameter_count(request) > 1)
        return error_set(err, ERROR_INVALID,
                         "give only the parameter \"device\", a name of 1 to %d bytes",
                         TOPIC_MAX_BYTES);
    struct document *stream = find_stream(request, err);
    json_t *metadata = stream ? read_metadata(request, err) : NULL;
    int result = metadata ? metadata_set(request->hub->catalog, stream, device, metadata, err) : -1;
    if (result >= 0) {
        request->status = result > 0 ? STATUS_CREATED : STATUS_OK;
        request_reply_json(request, json_pack("{sssO}", "device", device, "metadata", metadata));
    }
    json_decref(metadata);
    document_release(stream);
    return result < 0 ? -1 : 0;
}
