#include "base/memory.h"
#include "catalog/keys.h"
#include "cli/remote.h"
#include "cli/table.h"
#include "cli/terminal.h"

#include <math.h>

enum format {
    FORMAT_TABLE,
    FORMAT_JSON,
    FORMAT_GRAPHML,
};

struct aspect {
    const char *word;
    const char *path[2];
    json_t *(*list_rows)(json_t *reply);
    const char *const *columns; /* ends with NULL */
};

static json_t *list_topics(json_t *reply)
{
    return json_incref(keys_get(reply, "items"));
}

/* A row for each topic of each client. */
static json_t *list_clients(json_t *reply)
{
    json_t *rows = json_array();
    size_t i = 0;
    json_t *client = NULL;
    json_array_foreach(keys_get(reply, "items"), i, client) {
        const json_t *topics = keys_get(client, "topics");
        for (size_t j = 0; j < json_array_size(topics); j++) {
            json_object_update_missing(json_array_get(topics, j), client);
            json_object_del(json_array_get(topics, j), "topics");
            json_array_append(rows, json_array_get(topics, j));
        }
    }
    return rows;
}

static json_t *list_links(json_t *reply)
{
    json_t *names = json_object();
    size_t i = 0;
    json_t *each = NULL;
    json_array_foreach(keys_get(reply, "hubs"), i, each)
        json_object_set(names, keys_get_text(each, "id"),
                        keys_get(each, keys_get(each, "name") ? "name" : "kind"));
    json_array_foreach(keys_get(reply, "links"), i, each) {
        json_object_set(each, "from", json_object_get(names, keys_get_text(each, "from")));
        json_object_set(each, "to", json_object_get(names, keys_get_text(each, "to")));
    }
    json_decref(names);
    return json_incref(keys_get(reply, "links"));
}

static const struct aspect aspects[] = {
    {"topology",
     {"topology"},
     list_links,
     (const char *const[]){"name", "from", "to", "connected", NULL}},
    {"topics",
     {"indicators", "topics"},
     list_topics,
     (const char *const[]){"topic", "publishers", "subscribers", "share_of_all_demand", NULL}},
    {"publishers",
     {"indicators", "publishers"},
     list_clients,
     (const char *const[]){"client", "party", "topic", "subscribers", "share_of_supply", NULL}},
    {"subscribers",
     {"indicators", "subscribers"},
     list_clients,
     (const char *const[]){"client", "party", "topic", "publishers", "share_of_demand", NULL}},
};

static void round_shares(json_t *row)
{
    for (void *at = json_object_iter(row); at; at = json_object_iter_next(row, at)) {
        json_t *value = json_object_iter_value(at);
        if (json_is_real(value))
            json_real_set(value, round(json_real_value(value) * 1e4) / 1e4);
    }
}

static void write_table(const struct aspect *aspect, json_t *reply, struct buffer *out)
{
    json_t *rows = aspect->list_rows(reply);
    for (size_t i = 0; i < json_array_size(rows); i++)
        round_shares(json_array_get(rows, i));
    table_write_items(rows, aspect->columns[0], aspect->columns + 1, out);
    json_decref(rows);
    if (json_is_true(keys_get(reply, "cut")))
        terminal_tell("weir: warning", "there is too much to count: give a narrower filter");
    else if (!json_is_true(keys_get(reply, "complete")))
        terminal_tell("weir: warning", "part of the network did not answer, and is left out");
}

static int print(struct remote *remote, const struct aspect *aspect, const char *filter,
                 enum format format, struct error *err)
{
    struct call call = {"GET", {aspect->path[0], aspect->path[1]}, .parameters = {"topic", filter}};
    if (format == FORMAT_GRAPHML) {
        struct slice graph;
        call.accept = "application/graphml+xml";
        return remote_call(remote, &call, &graph, err) < 0 ? -1 : command_write_output(graph, err);
    }
    json_t *reply = remote_call_json(remote, &call, err);
    if (!reply)
        return -1;
    struct buffer out = {0};
    if (format == FORMAT_JSON)
        terminal_append_value(&out, reply);
    else
        write_table(aspect, reply, &out);
    int result = command_write_output(buffer_slice(&out), err);
    buffer_free(&out);
    json_decref(reply);
    return result;
}

static int show(struct remote *remote, struct arguments *arguments, struct error *err)
{
    static const char *const formats[] = {"table", "json", "graphml", NULL};
    int format = arguments_choice(arguments, "format", formats, err);
    if (format < 0)
        return -1;
    const char *word = arguments->words[0];
    size_t i = 0;
    while (i < COUNT_OF(aspects) && strcmp(aspects[i].word, word) != 0)
        i++;
    if (i == COUNT_OF(aspects))
        error_format(err, ERROR_INVALID,
                     "it shows topology, topics, publishers or subscribers, not \"%s\"", word);
    else if (format == FORMAT_GRAPHML && aspects[i].list_rows != list_links)
        error_format(err, ERROR_INVALID, "only the topology can be GraphML");
    else
        return print(remote, &aspects[i], arguments->word_count > 1 ? arguments->words[1] : "#",
                     format, err);
    return arguments_blame(arguments);
}

static const struct flag flags[] = {
    {"format", "FORMAT", "table", "table, json or graphml", 0},
    {0},
};

const struct command network_command = {
    .name = "network",
    .usage = "topology|topics|publishers|subscribers [FILTER]",
    .summary = "Show the linked hubs, or supply and demand across them",
    .example = "weir network topics 'containers/#'",
    .words_min = 1,
    .words_max = 2,
    .flags = {flags, remote_flags},
    .run_on_hub = show,
};
