/* weir search. */
#include "base/memory.h"
#include "base/quantity.h"
#include "catalog/keys.h"
#include "cli/remote.h"
#include "cli/table.h"
#include "cli/terminal.h"

#include <stdio.h>

#define ITEMS_MAX 1000000
#define PAGE_ITEMS_MAX 1000

enum format {
    FORMAT_TABLE,
    FORMAT_JSON,
    FORMAT_NDJSON,
};

static json_t *fetch_page(struct remote *remote, const struct arguments *arguments,
                          const char *after, size_t wanted, struct error *err)
{
    char *limit = memory_printf("%zu", MIN(wanted, PAGE_ITEMS_MAX));
    const char *bucket = arguments_text(arguments, "bucket");
    struct call call = {"GET",
                        {"search"},
                        .parameters = {"q", arguments->words[0], "limit", limit, "bucket",
                                       bucket ? bucket : "", "after", after ? after : ""}};
    json_t *page = remote_call_readings(remote, &call, err);
    free(limit);
    return page;
}

/* Returns whether the search stopped at the limit, or -1. */
static int fetch(struct remote *remote, const struct arguments *arguments, size_t limit,
                 json_t *items, struct error *err)
{
    json_t *page = NULL;
    do {
        json_t *next = fetch_page(remote, arguments, keys_get_text(page, "next"),
                                  limit - json_array_size(items), err);
        json_decref(page);
        page = next;
        json_array_extend(items, keys_get(page, "items"));
    } while (keys_get_text(page, "next") && json_array_size(items) < limit);
    int result = page ? keys_get_text(page, "next") != NULL : -1;
    json_decref(page);
    return result;
}

static void write_line(struct buffer *out, const json_t *value)
{
    char *text = keys_to_text(value);
    terminal_append_json(out, slice_of(text));
    buffer_append_byte(out, '\n');
    free(text);
}

static int print(json_t *items, enum format format, struct error *err)
{
    struct buffer out = {0};
    json_t *whole = json_pack("{sO}", "items", items);
    if (format == FORMAT_TABLE)
        table_write_items(items, "bucket", (const char *const[]){"key", "meta", NULL}, &out);
    if (format == FORMAT_JSON)
        write_line(&out, whole);
    for (size_t i = 0; format == FORMAT_NDJSON && i < json_array_size(items); i++)
        write_line(&out, json_array_get(items, i));
    int result = command_write_output(buffer_slice(&out), err);
    json_decref(whole);
    buffer_free(&out);
    return result;
}

static int search(struct remote *remote, struct arguments *arguments, struct error *err)
{
    static const char *const formats[] = {"table", "json", "ndjson", NULL};
    int64_t limit = 0;
    int format = arguments_choice(arguments, "format", formats, err);
    if (format < 0 ||
        arguments_quantity(arguments, "limit", quantity_parse_count, 1, ITEMS_MAX, &limit, err) < 0)
        return -1;
    json_t *items = json_array();
    int has_more = fetch(remote, arguments, (size_t)limit, items, err);
    int result = has_more < 0 ? -1 : print(items, format, err);
    if (result == 0 && has_more)
        fprintf(stderr, "Stopped at %zu, and there may be more: raise --limit\n", (size_t)limit);
    json_decref(items);
    return result;
}

static const struct flag flags[] = {
    {"bucket", "BUCKET", NULL, "Search only this one, or with _lake only the lake's files", 0},
    {"limit", "N", "1000", "The most to show", 0},
    {"format", "FORMAT", "table", "table, json or ndjson", 0},
    {0},
};

const struct command search_command = {
    .name = "search",
    .usage = "CONDITION",
    .summary = "Find objects and lake files by their metadata",
    .example = "weir search \"camera = 'gate' and taken >= '2027-01-31'\"",
    .words_min = 1,
    .words_max = 1,
    .flags = {flags, remote_flags},
    .run_on_hub = search,
};
