#include "refine/streams.h"

#include "base/map.h"
#include "base/memory.h"
#include "base/report.h"
#include "mqtt/topic.h"
#include "mqtt/topic_tree.h"
#include "refine/automatic.h"

struct entry {
    struct stream stream;
    struct topic_entry *in_tree;
};

struct streams {
    struct catalog *catalog;
    struct lake *lake;
    const char *automatic;
    struct snapshot *snapshot;
    uint64_t version; /* of the shelf that the entries follow */
    bool loaded;
    struct map entries; /* by id */
    struct topic_tree *tree;
};

struct match {
    uint64_t party;
    struct stream *best;
};

struct streams *streams_new(struct catalog *catalog, struct lake *lake, const char *automatic)
{
    struct streams *streams = memory_new(1, sizeof *streams);
    streams->catalog = catalog;
    streams->lake = lake;
    streams->automatic = automatic;
    streams->tree = topic_tree_new();
    return streams;
}

static void remove_entry(struct streams *streams, struct entry *entry)
{
    if (entry->in_tree)
        topic_tree_remove(entry->in_tree);
    document_release(entry->stream.document);
    map_remove(&streams->entries, entry);
}

void streams_free(struct streams *streams)
{
    if (!streams)
        return;
    for (struct entry *entry; (entry = map_first(&streams->entries));)
        remove_entry(streams, entry);
    topic_tree_free(streams->tree);
    snapshot_release(streams->snapshot);
    free(streams);
}

static struct stream *enter(struct streams *streams, const struct stream *stream,
                            const struct document *document)
{
    struct entry *entry = map_add(&streams->entries, MAP_KEY(document->id), sizeof *entry);
    entry->stream = *stream;
    entry->stream.document = document_retain(document);
    if (stream->spec->filter)
        entry->in_tree =
            topic_tree_add(streams->tree, slice_of(stream->spec->filter), &entry->stream);
    return &entry->stream;
}

static struct stream *add_entry(struct streams *streams, const struct document *document,
                                struct error *err)
{
    struct stream stream;
    return tables_define(&stream, streams->lake, document, err) < 0
               ? NULL
               : enter(streams, &stream, document);
}

struct streams *streams_of_one(const struct streams *all, const struct stream *stream)
{
    struct streams *streams = streams_new(all->catalog, all->lake, NULL);
    streams->snapshot = catalog_snapshot(all->catalog);
    enter(streams, stream, stream->document);
    return streams;
}

int streams_check_automatic(const char *automatic, struct error *err)
{
    struct slice filters = slice_of(automatic);
    for (struct slice filter; slice_split(&filters, ',', &filter);) {
        const char *problem = topic_ordinary_filter_problem(slice_trim(filter));
        if (problem)
            return error_set(err, ERROR_INVALID, "the filter \"%.*s\": %s", SLICE_ARGS(filter),
                             problem);
    }
    return 0;
}

struct topic_set streams_list_automatic(const char *automatic)
{
    struct topic_set topics = {0};
    if (!automatic || strcmp(automatic, STREAMS_AUTOMATIC_NONE) == 0)
        return topics;
    for (struct slice rest = slice_of(automatic), filter; slice_split(&rest, ',', &filter);)
        topic_set_include(&topics, slice_trim(filter));
    return topics;
}

bool streams_wants_automatic(const struct streams *streams, struct slice topic)
{
    if (!streams->automatic)
        return true;
    struct slice filters = slice_of(streams->automatic);
    if (slice_is(filters, STREAMS_AUTOMATIC_NONE))
        return false;
    for (struct slice filter; slice_split(&filters, ',', &filter);)
        if (topic_matches(slice_trim(filter), topic))
            return true;
    return false;
}

struct stream *streams_find(const struct streams *streams, uint64_t id)
{
    struct entry *entry = map_find(&streams->entries, MAP_KEY(id));
    return entry ? &entry->stream : NULL;
}

static bool is_running(void *streams, uint64_t id)
{
    return streams_find(streams, id) != NULL;
}

/* A new offer comes with no flush, so its tables cannot be defined again, and need not be. */
static void follow_document(struct streams *streams, struct entry *entry)
{
    struct document *before = entry->stream.document;
    const struct document *now = snapshot_find(streams->snapshot, &stream_kind, before->name);
    if (now == before)
        return;
    if (!now || now->id != before->id || !stream_refines_alike(before, now)) {
        remove_entry(streams, entry);
        return;
    }
    entry->stream.document = document_retain(now);
    entry->stream.spec = now->spec;
    document_release(before);
}

int streams_refresh(struct streams *streams, struct error *err)
{
    catalog_refresh(streams->catalog, &streams->snapshot);
    const struct shelf *shelf = snapshot_shelf(streams->snapshot, &stream_kind);
    if (streams->loaded && streams->version == shelf->version)
        return 0;
    for (struct entry *entry = map_first(&streams->entries), *next; entry; entry = next) {
        next = map_next(entry);
        follow_document(streams, entry);
    }
    for (size_t i = 0; i < shelf->count; i++)
        if (!streams_find(streams, shelf->documents[i]->id) &&
            !add_entry(streams, shelf->documents[i], err))
            return -1;
    if (lake_drop_unwanted(streams->lake, is_running, streams, err) < 0)
        report(REPORT_ERROR, "the files of a deleted stream remain: %s", err->message);
    streams->loaded = true;
    streams->version = shelf->version;
    return 1;
}

bool streams_prefer(const struct document *stream, const struct document *to)
{
    if (stream->automatic != to->automatic)
        return to->automatic;
    return topic_compare_specificity(slice_of(stream_filter(stream)), slice_of(stream_filter(to))) >
           0;
}

static void consider(void *context, void *value)
{
    struct match *match = context;
    struct stream *stream = value;
    if (stream->document->owner == match->party &&
        (!match->best || streams_prefer(stream->document, match->best->document)))
        match->best = stream;
}

struct stream *streams_match(const struct streams *streams, uint64_t party, struct slice topic)
{
    struct match match = {.party = party};
    topic_tree_match(streams->tree, topic, consider, &match);
    if (!match.best || !match.best->document->automatic)
        return match.best;
    bool is_last_resort = strcmp(match.best->spec->filter, "#") == 0;
    bool takes_it = streams_wants_automatic(streams, topic) &&
                    (!is_last_resort || automatic_takes_rest(streams->snapshot, party, topic));
    return takes_it ? match.best : NULL;
}

struct stream *streams_add_automatic(struct streams *streams, uint64_t party, struct slice topic,
                                     struct error *err)
{
    catalog_refresh(streams->catalog, &streams->snapshot);
    struct document *document = automatic_stream_for(streams->snapshot, party, topic, err);
    struct stream *stream = NULL;
    if (document && catalog_put(streams->catalog, document, err) == 0)
        stream = add_entry(streams, document, err);
    if (stream)
        report(REPORT_INFO, "made the stream \"%s\" for the topics %s", document->name,
               stream->spec->filter);
    document_release(document);
    catalog_refresh(streams->catalog, &streams->snapshot);
    return stream;
}
