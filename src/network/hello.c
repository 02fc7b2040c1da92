#include "network/hello.h"

#include "base/memory.h"
#include "base/text.h"
#include "catalog/keys.h"
#include "mqtt/topic.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

/* Keys can be added to a version. A hub that also speaks an older one says hello in that. */
#define VERSION 1

json_t *hello_write_id(uint64_t id)
{
    return json_sprintf("%016" PRIx64, id);
}

uint64_t hello_read_id(const json_t *text)
{
    const char *digits = json_string_value(text);
    if (json_string_length(text) != HUB_ID_SIZE - 1 ||
        strspn(digits, "0123456789abcdef") != HUB_ID_SIZE - 1)
        return 0;
    return strtoull(digits, NULL, 16);
}

int hello_check_name(struct slice name, struct error *err)
{
    bool is_plain = name.length > 0 && name.length <= HUB_NAME_MAX && text_is_utf8(name);
    for (size_t i = 0; i < name.length; i++)
        is_plain &= !iscntrl((unsigned char)name.data[i]);
    return is_plain ? 0
                    : error_set(err, ERROR_INVALID,
                                "a name must be one line of text, of up to %d bytes", HUB_NAME_MAX);
}

static json_t *describe_hub(const struct hello *hello)
{
    json_t *body =
        json_pack("{soss}", "hub", hello_write_id(hello->hub.id), "name", hello->hub.name);
    if (!*hello->link)
        return body;
    json_t *sends = json_array();
    for (size_t i = 0; i < hello->sends.count; i++)
        json_array_append_new(sends, json_string(hello->sends.each[i].image));
    json_object_update_new(body, json_pack("{sssbso}", "link", hello->link, "personal",
                                           hello->takes_personal, "sends", sends));
    return body;
}

void hello_write(const struct hello *hello, struct buffer *out)
{
    json_t *body = hello->is_broker ? json_pack("{sb}", "broker", true) : describe_hub(hello);
    json_object_set_new(body, "version", json_integer(VERSION));
    char *text = keys_to_text(body);
    buffer_append_text(out, text);
    free(text);
    json_decref(body);
}

static int read_name(const char *text, char name[HUB_NAME_MAX + 1], struct error *err)
{
    if (hello_check_name(slice_of(text ? text : ""), err) < 0)
        return -1;
    snprintf(name, HUB_NAME_MAX + 1, "%s", text);
    return 0;
}

static int read_sends(const json_t *filters, struct passages *sends, struct error *err)
{
    if (json_array_size(filters) > LINK_FILTERS_MAX)
        return error_set(err, ERROR_INVALID, "it has more than %d filters", LINK_FILTERS_MAX);
    for (size_t i = 0; i < json_array_size(filters); i++) {
        const char *filter = json_string_value(json_array_get(filters, i));
        if (!filter || topic_ordinary_filter_problem(slice_of(filter)))
            return error_set(err, ERROR_INVALID, "it has a filter that is not valid");
        passages_add(sends, slice_of(filter), SLICE(""), SLICE(""));
    }
    return 0;
}

static int read_body(const json_t *body, struct hello *hello, struct error *err)
{
    if (json_integer_value(json_object_get(body, "version")) != VERSION)
        return error_set(err, ERROR_UNSUPPORTED, "this hub knows only version %d", VERSION);
    hello->is_broker = json_is_true(json_object_get(body, "broker"));
    if (hello->is_broker)
        return 0;
    hello->takes_personal = json_is_true(json_object_get(body, "personal"));
    hello->hub.id = hello_read_id(json_object_get(body, "hub"));
    if (!hello->hub.id)
        return error_set(err, ERROR_INVALID, "it names no hub");
    const char *link = keys_get_text(body, "link");
    if (read_name(keys_get_text(body, "name"), hello->hub.name, err) < 0 ||
        (link && read_name(link, hello->link, err) < 0))
        return -1;
    return read_sends(json_object_get(body, "sends"), &hello->sends, err);
}

int hello_read(struct slice text, struct hello *hello, struct error *err)
{
    *hello = (struct hello){0};
    json_t *body = json_loadb(text.data, text.length, 0, NULL);
    int result = read_body(body, hello, err);
    json_decref(body);
    return result < 0 ? error_prefix(err, "the link's hello is not understood") : 0;
}
