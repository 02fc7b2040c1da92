#include "lake/sight/outline.h"

#include "base/memory.h"

struct sketch {
    struct stretch *stretches;
    size_t count, capacity;
    struct buffer names;
};

static void add_stretches(struct sketch *sketch, const struct lens *lens, const struct batch *rows,
                          size_t first, size_t end)
{
    while (first < end) {
        struct lens_run run = lens_find_run(lens, rows, first, end);
        int64_t oldest = batch_cell(rows, READING_TS, first).integer;
        struct stretch stretch = {oldest, oldest, run.count, (uint32_t)sketch->names.length,
                                  (uint32_t)run.device.length};
        for (; first < run.first + run.count; first++)
            stretch.newest = MAX(stretch.newest, batch_cell(rows, READING_TS, first).integer);
        buffer_append_slice(&sketch->names, run.device);
        ARRAY_PUSH(sketch->stretches, sketch->count, sketch->capacity, stretch);
    }
}

static struct outline *draw(const struct lens *lens, const struct batch *rows,
                            const struct outline *earlier)
{
    struct sketch sketch = {0};
    size_t first = 0;
    for (size_t i = 0; earlier && i < earlier->count; first += earlier->stretches[i++].rows)
        add_stretches(&sketch, lens, rows, first, first + earlier->stretches[i].rows);
    add_stretches(&sketch, lens, rows, first, rows->rows);
    struct outline *outline = memory_new(1, sizeof *outline);
    outline->references = 1;
    outline->stretches = memory_resize(sketch.stretches, sketch.count, sizeof(struct stretch));
    outline->count = sketch.count;
    outline->names = memory_resize(sketch.names.data, sketch.names.length, 1);
    outline->bytes = sizeof *outline + sketch.count * sizeof(struct stretch) + sketch.names.length;
    return outline;
}

struct outline *outline_read(struct lake_reader *reader, const struct lake_snapshot *source,
                             size_t file, const struct lens *lens, const struct outline *earlier,
                             struct error *err)
{
    struct lake_snapshot one = *source;
    one.files += file;
    one.file_count = 1;
    bool *columns = lake_first_columns(source->schema, READING_DEVICE + 1);
    struct lake_cursor cursor;
    struct batch rows = {0};
    batch_reserve(&rows, (size_t)one.files[0]->rows);
    int result =
        lake_cursor_open(&cursor, reader, &one, &(struct readback){.wanted_columns = columns}, err);
    cursor.shares_text = true;
    while (result >= 0 && (result = lake_cursor_next(&cursor, &rows, err)) > 0)
        continue;
    if (result == 0 && rows.rows != (size_t)one.files[0]->rows)
        result = error_set(err, ERROR_IO, "%s/%s does not have the rows that it is listed with",
                           one.folder, one.files[0]->name);
    struct outline *outline = result == 0 ? draw(lens, &rows, earlier) : NULL;
    batch_free(&rows);
    free(columns);
    return outline;
}

void outline_release(struct outline *outline)
{
    if (!outline || !references_drop(&outline->references))
        return;
    free(outline->stretches);
    free(outline->names);
    free(outline);
}

struct kept {
    struct outline *outline;
    uint64_t last_use;
};

static void add(struct outlines *outlines, const char *name, struct outline *outline)
{
    struct kept *kept = map_add(&outlines->kept, slice_of(name), sizeof *kept);
    *kept = (struct kept){outline, ++outlines->uses};
    references_add(&outline->references);
    outlines->bytes += outline->bytes;
}

static void drop(struct outlines *outlines, struct kept *kept)
{
    outlines->bytes -= kept->outline->bytes;
    outline_release(kept->outline);
    map_remove(&outlines->kept, kept);
}

void outlines_free(struct outlines *outlines)
{
    while (map_count(&outlines->kept) > 0)
        drop(outlines, map_first(&outlines->kept));
}

uint64_t outlines_begin_pass(struct outlines *outlines)
{
    pthread_mutex_lock(&outlines->lock);
    uint64_t pass = outlines->uses;
    pthread_mutex_unlock(&outlines->lock);
    return pass;
}

struct outline *outlines_find(struct outlines *outlines, const char *name)
{
    pthread_mutex_lock(&outlines->lock);
    struct kept *kept = map_find(&outlines->kept, slice_of(name));
    struct outline *outline = kept ? kept->outline : NULL;
    if (outline) {
        references_add(&outline->references);
        drop(outlines, kept);
        add(outlines, name, outline);
    }
    pthread_mutex_unlock(&outlines->lock);
    return outline;
}

static bool has_room(const struct outlines *outlines, const struct outline *outline)
{
    return outlines->bytes + outline->bytes <= outlines->bytes_max;
}

void outlines_keep(struct outlines *outlines, const char *name, struct outline *outline,
                   uint64_t pass)
{
    pthread_mutex_lock(&outlines->lock);
    struct kept *kept = map_find(&outlines->kept, slice_of(name));
    if (kept)
        drop(outlines, kept);
    while (!has_room(outlines, outline) && (kept = map_first(&outlines->kept)) &&
           kept->last_use <= pass)
        drop(outlines, kept);
    if (has_room(outlines, outline))
        add(outlines, name, outline);
    pthread_mutex_unlock(&outlines->lock);
}
