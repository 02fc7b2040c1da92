/* A few rows of each file mean decoding all of it, so what a file gave is stashed. */
#include "lake/sight/clipping.h"

#include <openssl/sha.h>

struct clipper {
    const struct leg_plan *plan;
    struct view view; /* of the table's own columns, and the spans' devices */
    bool *columns;
    unsigned char digest[SHA256_DIGEST_LENGTH]; /* of all that decides what a file gives */
    struct lake_snapshot *clipping;
    size_t chunk_capacity;
    size_t weight;
};

static void identify(struct clipper *clipper)
{
    const struct schema *schema = clipper->view.schema;
    struct buffer all = {0};
    buffer_append_varint(&all, clipper->plan->scene->view->stream);
    buffer_append_varint(&all, schema->count);
    for (size_t i = 0; i < schema->count; i++)
        buffer_append_sized(&all, slice_of(clipper->columns[i] ? schema->columns[i].name : ""));
    for (const struct clipping_span *span = map_first(&clipper->view.devices); span;
         span = map_next(span)) {
        buffer_append_sized(&all, map_key(span));
        buffer_append(&all, span, sizeof *span);
    }
    SHA256((const unsigned char *)all.data, all.length, clipper->digest);
    buffer_free(&all);
}

static void keep_spanned(const struct map *spans, const struct batch *rows, struct batch *kept)
{
    const struct clipping_span *span = NULL;
    for (size_t row = 0; row < rows->rows; row++) {
        if (row == 0 || stroll_compare_devices(rows, row - 1, row) != 0)
            span = map_find(spans, batch_text(rows, READING_DEVICE, row));
        int64_t time = batch_cell(rows, READING_TS, row).integer;
        if (span && time >= span->from && time < span->until)
            batch_append_row(kept, rows, row);
    }
}

static struct lake_chunk *clip(const struct clipper *clipper, const struct lake_snapshot *part,
                               struct error *err)
{
    const struct leg_plan *plan = clipper->plan;
    struct passage passage;
    passage_open(&passage,
                 &(struct passage_plan){plan->reader, &clipper->view, part, clipper->columns,
                                        .from = plan->from, .until = plan->until});
    struct batch kept = {0};
    int found = 0;
    while ((found = passage_next(&passage, err)) > 0)
        keep_spanned(&clipper->view.devices, &passage.piece, &kept);
    struct lake_chunk *chunk = found == 0 ? lake_chunk_new() : NULL;
    if (chunk)
        lake_chunk_append(chunk, &kept); /* which leaves no spare room */
    batch_free(&kept);
    passage_close(&passage);
    return chunk;
}

static struct lake_chunk *clip_file(const struct clipper *clipper, size_t index, struct error *err)
{
    struct stash *stash = clipper->plan->stash;
    struct lake_snapshot one = clipper->plan->scene->readings;
    one.files += index;
    one.file_count = 1;
    one.chunk_count = 0;
    struct buffer name = {0};
    buffer_printf(&name, "clipping %s ", one.files[0]->name);
    buffer_append(&name, clipper->digest, sizeof clipper->digest);
    struct lake_chunk *chunk = stash ? stash_find(stash, buffer_slice(&name)) : NULL;
    if (!chunk && (chunk = clip(clipper, &one, err)) && stash)
        stash_keep(stash, buffer_slice(&name), chunk);
    buffer_free(&name);
    return chunk;
}

/* Returns as clipping_make does. */
static int add(struct clipper *clipper, struct lake_chunk *chunk)
{
    if (!chunk)
        return -1;
    struct lake_snapshot *clipping = clipper->clipping;
    ARRAY_PUSH(clipping->chunks, clipping->chunk_count, clipper->chunk_capacity, chunk);
    clipper->weight += batch_weight(&chunk->batch);
    return clipper->weight <= clipper->plan->weight;
}

int clipping_make(struct lake_snapshot *clipping, const struct leg_plan *plan,
                  const struct map *spans, struct error *err)
{
    const struct lake_snapshot *table = &plan->scene->readings;
    *clipping = (struct lake_snapshot){.schema = schema_retain(table->schema)};
    struct clipper clipper = {
        .plan = plan,
        .view = {.names_devices = true,
                 .devices = *spans,
                 .schema = table->schema,
                 .from = plan->from,
                 .until = plan->until},
        .columns = memory_new(table->schema->count, sizeof(bool)),
        .clipping = clipping,
    };
    struct lens lens;
    lens_open(&lens, plan->scene->view, table->schema);
    lens_need_columns(&lens, plan->reading_columns, clipper.columns);
    lens_close(&lens);
    identify(&clipper);

    struct lake_snapshot tail = *table;
    tail.file_count = 0;
    int result = add(&clipper, clip(&clipper, &tail, err));
    for (size_t i = 0; result > 0 && i < table->file_count; i++)
        if (table->files[i]->newest >= plan->from && table->files[i]->oldest < plan->until)
            result = add(&clipper, clip_file(&clipper, i, err));
    free(clipper.columns);
    return result;
}
