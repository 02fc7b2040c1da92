#include "cli/devices.h"

#include "catalog/keys.h"

#include <math.h>

#define INTEGER_LIMIT 0x1p63

const char *const devices_columns[] = {"last_seen", "location", "metadata", "last_reading", NULL};

bool devices_is_kind(const char *word)
{
    struct slice kind = slice_trim(slice_of(word ? word : ""));
    return slice_is_any_case(kind, DEVICES_KIND) || slice_is_any_case(kind, DEVICES_KIND "s");
}

static json_t *fetch_page(struct remote *remote, const char *stream, const char *parameter,
                          const char *value, struct error *err)
{
    struct call call = {
        "GET", {"streams", stream, "devices"}, .parameters = {value ? parameter : NULL, value}};
    return remote_call_readings(remote, &call, err);
}

json_t *devices_fetch(struct remote *remote, const char *stream, const char *device,
                      struct error *err)
{
    json_t *all = fetch_page(remote, stream, "device", device, err);
    while (keys_get_text(all, "next")) {
        json_t *page = fetch_page(remote, stream, "after", keys_get_text(all, "next"), err);
        if (!page) {
            json_decref(all);
            return NULL;
        }
        json_array_extend(keys_get(all, "items"), keys_get(page, "items"));
        json_object_set_new(all, "next", json_pack("O?", keys_get(page, "next")));
        json_decref(page);
    }
    json_object_del(all, "next");
    return all;
}

json_t *devices_to_document(const char *stream, json_t *item)
{
    json_t *status = json_copy(item);
    json_object_del(status, "device");
    json_object_del(status, "metadata");
    return json_pack("{sssssO?sO?so}", "kind", DEVICES_KIND, "stream", stream, "name",
                     keys_get(item, "device"), "metadata", keys_get(item, "metadata"), "status",
                     status);
}

/* Such as a SIM card's 20 digits, of which reading it has lost some. */
static bool holds_rounded_number(json_t *value)
{
    bool is_rounded = fabs(json_real_value(value)) >= INTEGER_LIMIT;
    for (size_t i = 0; i < json_array_size(value); i++)
        is_rounded |= holds_rounded_number(json_array_get(value, i));
    for (void *member = json_object_iter(value); member;
         member = json_object_iter_next(value, member))
        is_rounded |= holds_rounded_number(json_object_iter_value(member));
    return is_rounded;
}

int devices_check_document(json_t *document, struct error *err)
{
    static const struct key keys[] = {
        {"kind", KEY_TEXT, true},       {"stream", KEY_TEXT, true},    {"name", KEY_TEXT, true},
        {"metadata", KEY_OBJECT, true}, {"status", KEY_OBJECT, false}, {0},
    };
    if (keys_check(document, keys, err) < 0)
        return -1;
    if (holds_rounded_number(keys_get(document, "metadata")))
        return error_set(err, ERROR_INVALID,
                         "a number in \"metadata\" is too long to keep exactly: put it in quotes");
    return 0;
}

struct call devices_call(const json_t *document)
{
    return (struct call){"PUT",
                         {"streams", keys_get_text(document, "stream"), "devices"},
                         keys_get(document, "metadata"),
                         .parameters = {"device", keys_get_text(document, "name")}};
}
