#include "refining.h"

#include "base/report.h"
#include "reading/render.h"

struct refining refining;

int refining_set_up(void **state)
{
    (void)state;
    struct error err;
    report_set_threshold(REPORT_WARNING);
    world_make(&refining.world);
    refining.lake =
        lake_open(&(struct lake_options){fs_system(), refining.world.database,
                                         refining.world.directory, .flush_interval = MINUTE},
                  &err);
    CHECK(refining.lake, "%s", err.message);
    refining.streams = streams_new(refining.world.catalog, refining.lake, NULL);
    refining.crew = crew_start(refining.streams, 4);
    return 0;
}

int refining_tear_down(void **state)
{
    (void)state;
    crew_stop(refining.crew);
    streams_free(refining.streams);
    lake_close(refining.lake);
    world_remove(&refining.world);
    buffer_free(&refining.seen);
    return 0;
}

static void show_extra(struct slice extra)
{
    json_error_t problem;
    json_t *parsed =
        json_loadb(extra.data, extra.length, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, &problem);
    CHECK(parsed || json_error_code(&problem) == json_error_numeric_overflow, "%.*s",
          SLICE_ARGS(extra));
    json_decref(parsed);
    buffer_printf(&refining.seen, " + %.*s", SLICE_ARGS(extra));
}

static void take(void *context, const struct run *run)
{
    (void)context;
    for (const struct output *output = run->outputs; output; output = output->next) {
        const struct batch *rows = &output->readings;
        refining.stream = output->paths.stream->document->name;
        for (size_t i = 0; i < rows->rows; i++) {
            render_reading(&refining.seen, lake_table_schema(output->paths.stream->readings), rows,
                           i);
            if (batch_has(rows, READING_EXTRA, i))
                show_extra(batch_text(rows, READING_EXTRA, i));
            buffer_append_byte(&refining.seen, '\n');
        }
        for (size_t i = 0; i < output->rejects.rows; i++)
            buffer_printf(&refining.seen, "%.*s\n",
                          SLICE_ARGS(batch_text(&output->rejects, REJECT_REASON, i)));
    }
}

const char *refine_all(const struct log_record *records, size_t count)
{
    struct error err;
    if (streams_refresh(refining.streams, &err) != 0)
        crew_forget(refining.crew);
    refining.seen.length = 0;
    for (size_t done = 0; count > 0; records += done, count -= done)
        SUCCEEDS(crew_refine(refining.crew, records, count, take, NULL, &done, &err));
    refining.seen.length -= refining.seen.length > 0;
    return buffer_text(&refining.seen);
}

struct log_record refining_message(uint64_t party, const char *topic, const char *payload)
{
    return (struct log_record){LOG_MESSAGE,
                               .party = party,
                               .time = ARRIVAL,
                               .topic = slice_of(topic),
                               .payload = slice_of(payload),
                               .position = 1};
}

const char *refine_as(uint64_t party, const char *topic, const char *payload)
{
    struct log_record record = refining_message(party, topic, payload);
    return refine_all(&record, 1);
}

const char *refine_published(const char *payload)
{
    return refine_as(PARTY_ADMIN_ID, "s/d", payload);
}

const char *refine_posted(const char *payload)
{
    struct snapshot *snapshot = catalog_snapshot(refining.world.catalog);
    struct log_record record = refining_message(PARTY_ADMIN_ID, "", payload);
    record.type = LOG_READING;
    record.stream = snapshot_find(snapshot, &stream_kind, "s")->id;
    snapshot_release(snapshot);
    return refine_all(&record, 1);
}

void check_sent(const char *(*send)(const char *), const char *const cases[][2], size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char *payload = memory_copy_text(cases[i][0]);
        char *expected = memory_copy_text(cases[i][1]);
        for (char *at = NULL; (at = strchr(payload, '`')) || (at = strchr(expected, '`'));)
            *at = '"';
        assert_string_equal(send(payload), expected);
        free(payload);
        free(expected);
    }
}

void check_cases(const char *const cases[][2], size_t count)
{
    check_sent(refine_published, cases, count);
}

void refining_declare(const char *name, const char *yaml)
{
    world_put(&refining.world, &stream_kind, name, PARTY_ADMIN_ID, yaml);
}
