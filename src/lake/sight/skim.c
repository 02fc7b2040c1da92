/* Files are taken in groups, each read by one query. Its rows come in the files' order and none is
 * filtered out, so counting them tells which row of which file each is. */
#include "lake/sight/skim.h"

#include "lake/sight/outline.h"
#include "lake/sight/shuffle.h"

#include <inttypes.h>

#define PIECE_ROWS 2048
/* A file's wanted columns are held whole. */
#define FILE_WEIGHT_MAX (48 * MIB)
/* A smaller one is not worth a query for its outline. */
#define FILE_ROWS_MIN 4096
/* A group ends once its outlines take this much, which bounds its memory. */
#define GROUP_BYTES (8 * MIB)

/* A file of the group. */
struct sheet {
    size_t rows;
    struct lake_chunk *outline; /* NULL if the lens needed none */
    struct lens_run *runs;      /* that it admits, in the order in which they are handed out */
    size_t count;
};

struct skim {
    struct lake_reader *reader;
    const struct scene *scene;
    struct sight_request request;
    struct lens lens; /* zeroed if no file can be skimmed */
    bool *columns;    /* of the stream's, those that are read */
    size_t next_file;
    bool has_ended;

    /* Either a group that is left to a sight, */
    struct scene part;
    struct sight *sight;
    /* or one that is skimmed. */
    struct lake_cursor cursor;
    struct sheet *sheets;
    size_t sheet_count, sheet_capacity, next_sheet;
    struct batch rows; /* of the sheet before that one */
    struct lens_run *run, *runs_end;
    struct batch piece;
};

/* A few devices that are asked for by name are found sooner by DuckDB. */
static bool may_skim(const struct scene *scene, const struct sight_request *request)
{
    const struct view *view = scene->view;
    return scene->tier == TIER_RAW && scene->readings.file_count > 0 && request->wanted &&
           request->stash && !view->where && request->devices.length == 0 &&
           (!view->names_devices || map_count(&view->devices) > SIGHT_DEVICES_MAX);
}

struct skim *skim_open(struct lake_reader *reader, const struct scene *scene,
                       const struct sight_request *request)
{
    struct skim *skim = memory_new(1, sizeof *skim);
    *skim = (struct skim){reader, scene, .request = *request};
    if (!may_skim(scene, request))
        return skim;
    size_t count = scene->readings.schema->count;
    lens_open(&skim->lens, scene->view, scene->readings.schema);
    skim->columns = memory_new(count, sizeof *skim->columns);
    lens_need_columns(&skim->lens, request->wanted, skim->columns);
    skim->columns[READING_TS] = request->wanted[READING_TS];
    skim->columns[READING_DEVICE] = false;
    return skim;
}

static void end_group(struct skim *skim)
{
    sight_close(skim->sight);
    skim->sight = NULL;
    lake_cursor_close(&skim->cursor);
    for (size_t i = 0; i < skim->sheet_count; i++) {
        if (skim->sheets[i].outline)
            lake_chunk_release(skim->sheets[i].outline);
        free(skim->sheets[i].runs);
    }
    skim->sheet_count = skim->next_sheet = 0;
    skim->run = skim->runs_end = NULL;
}

void skim_close(struct skim *skim)
{
    if (!skim)
        return;
    end_group(skim);
    lens_close(&skim->lens);
    free(skim->columns);
    free(skim->sheets);
    batch_free(&skim->rows);
    batch_free(&skim->piece);
    free(skim);
}

/* At most. Its outline is made of two more columns. */
static size_t weight_to_hold(const struct skim *skim, const struct lake_file *file)
{
    const struct schema *schema = skim->scene->readings.schema;
    size_t count = 2;
    for (size_t i = 0; i < schema->count; i++) {
        if (skim->columns[i] && column_type_is_text(schema->columns[i].type))
            return (size_t)file->weight;
        count += skim->columns[i];
    }
    return (size_t)file->rows * count * (sizeof(union cell) + sizeof(bool));
}

static bool can_skim_next(const struct skim *skim)
{
    const struct scene *scene = skim->scene;
    if (!skim->lens.view || skim->next_file == scene->readings.file_count)
        return false;
    const struct lake_file *file = scene->readings.files[skim->next_file];
    return file->rows >= FILE_ROWS_MIN && weight_to_hold(skim, file) <= FILE_WEIGHT_MAX &&
           file->oldest >= MAX(skim->request.from, scene->limits.from) &&
           file->newest < MIN(skim->request.until, scene->limits.until);
}

/* The last such group has the tail too. */
static void begin_with_sight(struct skim *skim)
{
    struct lake_snapshot *readings = &skim->part.readings;
    size_t first = skim->next_file;
    skim->part = *skim->scene;
    while (skim->next_file < readings->file_count && !can_skim_next(skim))
        skim->next_file++;
    skim->has_ended = skim->next_file == readings->file_count;
    readings->files = first > 0 ? readings->files + first : readings->files;
    readings->file_count = skim->next_file - first;
    readings->chunk_count = skim->has_ended ? readings->chunk_count : 0;
    skim->sight = sight_open(skim->reader, &skim->part, &skim->request);
}

/* False if the lens cannot judge the run as a whole. */
static bool admit_run(const struct lens *lens, struct lens_run run, int64_t oldest, int64_t newest,
                      struct sheet *sheet)
{
    enum lens_verdict verdict = lens_judge_run(lens, &run, oldest, newest);
    if (verdict == LENS_ADMITS)
        sheet->runs[sheet->count++] = run;
    return verdict != LENS_CANNOT_SAY;
}

/* The same, for each stretch of its outline. */
static bool admit_stretches(const struct lens *lens, struct sheet *sheet)
{
    const struct batch *outline = &sheet->outline->batch;
    sheet->runs = memory_resize(sheet->runs, outline->rows, sizeof *sheet->runs);
    sheet->count = 0;
    struct lens_run run = {0};
    for (size_t i = 0; i < outline->rows; i++, run.first += run.count) {
        run.device = batch_text(outline, OUTLINE_DEVICE, i);
        run.count = (uint32_t)batch_cell(outline, OUTLINE_ROWS, i).integer;
        if (!admit_run(lens, run, batch_cell(outline, OUTLINE_OLDEST, i).integer,
                       batch_cell(outline, OUTLINE_NEWEST, i).integer, sheet))
            return false;
    }
    return true;
}

/* If devices do not matter, the file's own bounds are outline enough. */
static bool admit_by_bounds(const struct skim *skim, const struct lake_file *file,
                            struct sheet *sheet)
{
    const struct view *view = skim->lens.view;
    if (view_picks_devices(view) || view->key || skim->request.wanted[READING_DEVICE])
        return false;
    sheet->runs = memory_new(1, sizeof *sheet->runs);
    return admit_run(&skim->lens, (struct lens_run){.count = (uint32_t)file->rows}, file->oldest,
                     file->newest, sheet);
}

/* Returns 1 if the file had to be read for that, 0 if not, or -1. */
static int admit_by_outline(struct skim *skim, size_t file, struct sheet *sheet, struct error *err)
{
    const struct lake_snapshot *readings = &skim->scene->readings;
    char *name = memory_printf("outline %" PRIu64 "/%s", skim->lens.view->stream,
                               readings->files[file]->name);
    struct lake_chunk *kept = sheet->outline = stash_find(skim->request.stash, slice_of(name));
    int result = 0;
    if (!kept || !admit_stretches(&skim->lens, sheet)) {
        sheet->outline = outline_read(skim->reader, readings, file, &skim->lens, kept, err);
        result = sheet->outline ? 1 : -1;
        if (kept)
            lake_chunk_release(kept);
    }
    if (result > 0) {
        stash_keep(skim->request.stash, slice_of(name), sheet->outline);
        if (!admit_stretches(&skim->lens, sheet))
            result = error_set(err, ERROR_IO, "the %s does not fit the view", name);
    }
    free(name);
    return result;
}

/* A file that had to be read ends the group, so a query that stops early does not wait for all. */
static int begin_skimming(struct skim *skim, struct error *err)
{
    const struct lake_snapshot *readings = &skim->scene->readings;
    bool *files = memory_new(readings->file_count, sizeof *files);
    int result = 0;
    for (size_t bytes = 0; result == 0 && bytes < GROUP_BYTES && can_skim_next(skim);) {
        size_t file = skim->next_file++;
        struct sheet sheet = {.rows = (size_t)readings->files[file]->rows};
        if (!admit_by_bounds(skim, readings->files[file], &sheet))
            result = admit_by_outline(skim, file, &sheet, err);
        ARRAY_PUSH(skim->sheets, skim->sheet_count, skim->sheet_capacity, sheet);
        bytes += sheet.outline ? lake_chunk_memory(sheet.outline) : 0;
        files[file] = sheet.count > 0;
    }
    if (result >= 0 && memchr(skim->columns, true, readings->schema->count))
        result = lake_cursor_open(&skim->cursor, skim->reader, readings,
                                  &(struct readback){files, .wanted_columns = skim->columns}, err);
    skim->cursor.shares_text = true;
    free(files);
    return MIN(result, 0);
}

static int take_sheet(struct skim *skim, struct error *err)
{
    struct sheet *sheet = &skim->sheets[skim->next_sheet++];
    if (sheet->count == 0)
        return 0;
    if (skim->lens.view->key)
        shuffle_by_pseudonym(&skim->lens, sheet->runs, sheet->count);
    batch_clear(&skim->rows);
    batch_reserve(&skim->rows, sheet->rows);
    int found = skim->cursor.columns != NULL;
    bool reads = found;
    while (found > 0 && skim->rows.rows < sheet->rows)
        found = lake_cursor_next(&skim->cursor, &skim->rows, err);
    if (found >= 0 && reads && skim->rows.rows != sheet->rows)
        found =
            error_set(err, ERROR_IO, "a file of %s does not have the rows that it is listed with",
                      skim->scene->readings.folder);
    if (found < 0)
        return -1;
    skim->run = sheet->runs;
    skim->runs_end = sheet->runs + sheet->count;
    return 0;
}

static void project(struct skim *skim, const struct lens_run *runs, size_t count)
{
    lens_project_runs(&skim->lens, &skim->rows, runs, count, skim->request.wanted, &skim->piece);
}

static void fill_piece(struct skim *skim)
{
    const struct lens_run *first = skim->run;
    uint32_t room = PIECE_ROWS;
    while (skim->run < skim->runs_end && skim->run->count <= room)
        room -= skim->run++->count;
    batch_clear(&skim->piece);
    project(skim, first, (size_t)(skim->run - first));
    if (skim->run == skim->runs_end || room == 0)
        return;
    struct lens_run part = *skim->run;
    part.count = room;
    project(skim, &part, 1);
    skim->run->first += room;
    skim->run->count -= room;
}

static int next_in_group(struct skim *skim, const struct batch **rows, struct error *err)
{
    if (skim->sight)
        return sight_next(skim->sight, rows, err);
    while (skim->run == skim->runs_end) {
        if (skim->next_sheet == skim->sheet_count)
            return 0;
        if (take_sheet(skim, err) < 0)
            return -1;
    }
    fill_piece(skim);
    *rows = &skim->piece;
    return 1;
}

int skim_next(struct skim *skim, const struct batch **rows, struct error *err)
{
    int found = 0;
    while ((found = next_in_group(skim, rows, err)) == 0 && !skim->has_ended) {
        end_group(skim);
        if (!can_skim_next(skim))
            begin_with_sight(skim);
        else if (begin_skimming(skim, err) < 0)
            return -1;
    }
    return found;
}
