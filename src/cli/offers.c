/* weir offers, and weir rate. */
#include "base/memory.h"
#include "base/text.h"
#include "catalog/keys.h"
#include "catalog/notation.h"
#include "cli/remote.h"
#include "cli/table.h"
#include "cli/terminal.h"

#include <limits.h>
#include <stdio.h>

#define DESCRIPTION_BYTES_SHOWN 60

enum format {
    FORMAT_TABLE,
    FORMAT_YAML,
    FORMAT_JSON,
};

static void write_list(struct buffer *out, const json_t *texts)
{
    for (size_t i = 0; i < json_array_size(texts); i++)
        buffer_printf(out, "%s%s", i > 0 ? ", " : "", json_string_value(json_array_get(texts, i)));
}

static void write_price(struct buffer *out, const json_t *price)
{
    if (!price) {
        buffer_append_text(out, "not stated");
        return;
    }
    char *number = keys_to_text(keys_get(price, "amount"));
    const char *text = keys_get_text(price, "amount");
    buffer_printf(out, "%s %s/%s", text ? text : number, keys_get_text(price, "currency"),
                  keys_get_text(price, "per"));
    free(number);
}

static void write_rating(struct buffer *out, const json_t *rating)
{
    if (keys_get(rating, "average"))
        buffer_printf(out, "%.1f (%lld)", json_number_value(keys_get(rating, "average")),
                      json_integer_value(keys_get(rating, "count")));
}

static void write_text(struct buffer *out, const json_t *text)
{
    buffer_append(out, json_string_value(text), json_string_length(text));
}

static void write_start(struct buffer *out, const json_t *text)
{
    struct slice whole = {json_string_value(text), json_string_length(text)};
    struct slice start = text_shorten(whole, DESCRIPTION_BYTES_SHOWN);
    buffer_append_slice(out, start);
    buffer_append_text(out, start.length < whole.length ? "…" : "");
}

static const struct {
    const char *key;
    void (*write)(struct buffer *out, const json_t *value);
} columns[] = {
    {"name", write_text},   {"provider", write_text}, {"tags", write_list},
    {"price", write_price}, {"rating", write_rating}, {"description", write_start},
    {"reason", write_text},
};

static void write_table(struct buffer *out, const json_t *offers, bool has_reasons)
{
    struct table table = {.columns = COUNT_OF(columns) - !has_reasons};
    struct buffer cell = {0};
    for (size_t i = 0; i < table.columns; i++)
        table_add(&table, slice_of(columns[i].key), false);
    for (size_t row = 0; row < json_array_size(offers); row++) {
        for (size_t i = 0; i < table.columns; i++) {
            cell.length = 0;
            columns[i].write(&cell, keys_get(json_array_get(offers, row), columns[i].key));
            table_add(&table, buffer_slice(&cell), false);
        }
    }
    table_write(&table, out);
    table_free(&table);
    buffer_free(&cell);
}

/* libyaml escapes control characters, but not those that turn a line's direction. */
static void write_yaml(struct buffer *out, const json_t *offers)
{
    struct buffer yaml = {0};
    for (size_t i = 0; i < json_array_size(offers); i++) {
        buffer_append_text(&yaml, i > 0 ? "---\n" : "");
        notation_write_yaml(&yaml, json_array_get(offers, i));
    }
    for (struct slice rest = buffer_slice(&yaml), line; slice_split(&rest, '\n', &line);) {
        terminal_append_text(out, line);
        buffer_append_text(out, rest.data ? "\n" : "");
    }
    buffer_free(&yaml);
}

/* `reply` is one offer, or has "items". */
static int print(json_t *reply, enum format format, bool has_reasons, struct error *err)
{
    json_t *items = keys_get(reply, "items");
    json_t *offers = items ? json_incref(items) : json_pack("[O]", reply);
    struct buffer out = {0};
    if (format == FORMAT_TABLE) {
        write_table(&out, offers, has_reasons);
    } else if (format == FORMAT_YAML) {
        write_yaml(&out, offers);
    } else {
        char *text = keys_to_text(reply);
        terminal_append_json(&out, slice_of(text));
        buffer_append_byte(&out, '\n');
        free(text);
    }
    int result = command_write_output(buffer_slice(&out), err);
    buffer_free(&out);
    json_decref(offers);
    return result;
}

static bool is_filtered(const struct arguments *arguments)
{
    return arguments_has(arguments, "tag") || arguments_has(arguments, "area");
}

static const char *flag_or_blank(const struct arguments *arguments, const char *name)
{
    return arguments_has(arguments, name) ? arguments_text(arguments, name) : "";
}

static json_t *fetch_pages(struct remote *remote, const struct arguments *arguments,
                           const char *words, struct error *err)
{
    json_t *items = json_array();
    json_t *page = NULL;
    do {
        const char *after = keys_get_text(page, "next");
        struct call call = {"GET",
                            {"offers"},
                            .parameters = {"q", words, "tag", flag_or_blank(arguments, "tag"),
                                           "area", flag_or_blank(arguments, "area"), "after",
                                           after ? after : ""}};
        json_t *next = remote_call_json(remote, &call, err);
        json_decref(page);
        page = next;
        json_array_extend(items, keys_get(page, "items"));
    } while (keys_get(page, "next"));
    json_t *all = page ? json_pack("{sO}", "items", items) : NULL;
    json_decref(page);
    json_decref(items);
    return all;
}

/* One word that is an offer's name asks for that offer, unless a table is wanted. */
static json_t *fetch(struct remote *remote, const struct arguments *arguments, bool wants_table,
                     struct error *err)
{
    if (arguments_has(arguments, "recommended"))
        return remote_call_json(remote, &(struct call){"GET", .path = {"recommendations"}}, err);
    json_t *reply = NULL;
    if (arguments->word_count == 1 && !is_filtered(arguments) && !wants_table)
        reply = remote_call_json(
            remote, &(struct call){"GET", .path = {"offers", arguments->words[0]}}, err);
    struct buffer words = {0};
    for (int i = 0; i < arguments->word_count; i++)
        buffer_printf(&words, "%s%s", i > 0 ? " " : "", arguments->words[i]);
    if (!reply)
        reply = fetch_pages(remote, arguments, buffer_text(&words), err);
    buffer_free(&words);
    return reply;
}

static int offers(struct remote *remote, struct arguments *arguments, struct error *err)
{
    static const char *const formats[] = {"table", "yaml", "json", NULL};
    bool recommends = arguments_has(arguments, "recommended");
    bool has_format = arguments_has(arguments, "format");
    int format = has_format ? arguments_choice(arguments, "format", formats, err) : FORMAT_TABLE;
    if (format < 0)
        return -1;
    if (recommends && (arguments->word_count > 0 || is_filtered(arguments))) {
        error_format(err, ERROR_INVALID, "--recommended takes no words, --tag or --area");
        return arguments_blame(arguments);
    }
    json_t *reply = fetch(remote, arguments, has_format && format == FORMAT_TABLE, err);
    if (!reply)
        return -1;
    if (!has_format && !keys_get(reply, "items"))
        format = FORMAT_YAML;
    int result = print(reply, format, recommends, err);
    json_decref(reply);
    return result;
}

static int rate(struct remote *remote, struct arguments *arguments, struct error *err)
{
    const char *stream = arguments->words[0];
    const char *stars = arguments->words[1];
    if (strlen(stars) != 1 || *stars < '1' || *stars > '5') {
        error_format(err, ERROR_INVALID, "STARS must be 1, 2, 3, 4 or 5");
        return arguments_blame(arguments);
    }
    json_t *body = json_pack("{si}", "stars", *stars - '0');
    struct call call = {"PUT", {"offers", stream, "rating"}, .body = body};
    json_t *reply = remote_call_json(remote, &call, err);
    json_decref(body);
    if (!reply)
        return -1;
    json_int_t count = json_integer_value(keys_get(reply, "count"));
    printf("%s now has %.1f stars, from %lld rating%s\n", stream,
           json_number_value(keys_get(reply, "average")), count, count == 1 ? "" : "s");
    json_decref(reply);
    return 0;
}

static const struct flag flags[] = {
    {"tag", "TAG,…", NULL, "only offers with all of these tags", 0},
    {"area", "AREA", NULL, "only offers that meet LAT,LON,RADIUS or SOUTH,WEST,NORTH,EAST", 0},
    {"recommended", NULL, NULL, "the offers that you may like, and why", 0},
    {"format", "FORMAT", NULL, "table, yaml or json", 0},
    {0},
};

const struct command offers_command = {
    .name = "offers",
    .usage = "[WORDS…|NAME]",
    .summary = "Search the streams on offer, or print one offer",
    .example = "weir offers heat meters --tag energy --area 48.2,16.37,25km",
    .words_max = INT_MAX,
    .flags = {flags, remote_flags},
    .run_on_hub = offers,
};

const struct command rate_command = {
    .name = "rate",
    .usage = "STREAM STARS",
    .summary = "Give one to five stars to a stream that you have had a contract for",
    .example = "weir rate heat 4",
    .words_min = 2,
    .words_max = 2,
    .flags = {remote_flags},
    .run_on_hub = rate,
};
