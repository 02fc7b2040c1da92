#include "lake/erase/job.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"
#include "lake/sweep.h"
#include "lake/upkeep/upkeep.h"

#define CHECK_INTERVAL (100 * MILLISECOND)
#define SLICE_WEIGHT (16 * MIB)

static int ask_caller(const struct lake_erasure *asked, struct error *err)
{
    return asked->check_wanted ? asked->check_wanted(asked->context, err) : 0;
}

/* With the lake's lock. */
static struct lake_table *find(const struct erase_job *job)
{
    return lake_table_find(job->table.lake, job->asked->table, job->asked->stream);
}

static int refuse_changed(struct error *err)
{
    return error_set(err, ERROR_BUSY, "its stream is being changed or reprocessed: try again");
}

/* With the lock. Stale rollups hold what the readings no longer tell of, so they are waited for. */
static int try_to_bar(struct erase_job *job, bool *is_barred, int64_t deadline, struct error *err)
{
    struct lake *lake = job->table.lake;
    struct lake_table *table = find(job);
    if (!table)
        return 0;
    if (!table->recipe || table->upkeep_bars > 0)
        return refuse_changed(err);
    if (table->staleness == STALE_NOTHING) {
        table->upkeep_bars++;
        job->table.recipe = recipe_retain(table->recipe);
        while (lake->tended && lake->tended == find(job))
            pthread_cond_wait(&lake->upkeep_changed, &lake->lock);
        *is_barred = true;
    } else if (table->upkeep_fails) {
        return error_set(err, ERROR_IO,
                         "its rollups cannot be made again: the hub's own output says why");
    } else if (clock_steady() >= deadline) {
        return error_set(err, ERROR_BUSY, "its rollups are being made again: try again soon");
    } else {
        thread_wait_until(&lake->upkeep_changed, &lake->lock, clock_steady() + CHECK_INTERVAL);
    }
    return 1;
}

static int bar_upkeep(struct erase_job *job, struct error *err)
{
    struct lake *lake = job->table.lake;
    int64_t deadline = clock_steady() + job->asked->patience;
    int result = 1;
    for (bool is_barred = false; result > 0 && !is_barred;) {
        if (ask_caller(job->asked, err) < 0)
            return -1;
        pthread_mutex_lock(&lake->lock);
        result = try_to_bar(job, &is_barred, deadline, err);
        pthread_mutex_unlock(&lake->lock);
    }
    return result;
}

struct grants *erase_job_widen(const struct erase_job *job, int64_t from)
{
    const struct grants *asked = job->asked->grants;
    struct grants_draft draft = {0};
    for (size_t i = 0; i < grants_device_count(asked); i++) {
        struct slice device = grants_device_name(asked, i);
        struct grant_list list = grants_device_list(asked, i);
        for (const struct grant *each = list.each; each < list.each + list.count; each++)
            grants_draft_add(&draft, device, (struct grant){each->from, .until = each->until});
        if (from < NEVER)
            grants_draft_add(&draft, device, (struct grant){from, .until = NEVER});
    }
    return grants_make(&draft);
}

static void name_victims(struct erase_job *job)
{
    job->victims = erase_job_widen(job, NEVER);
    buffer_printf(&job->of_devices, "c%d IN (", READING_DEVICE);
    for (size_t i = 0, count = grants_device_count(job->victims); i < count; i++) {
        lake_write_text(&job->of_devices, grants_device_name(job->victims, i));
        buffer_append_byte(&job->of_devices, i + 1 < count ? ',' : ')');
    }
}

int erase_job_open(struct erase_job *job, struct lake *lake, const struct lake_erasure *asked,
                   struct error *err)
{
    /* Its folders are never made, or those of a table that has been dropped would come back. */
    *job = (struct erase_job){
        .asked = asked,
        .table = {lake, asked->table, asked->stream, .has_folder = true, .has_rollup_folder = true},
        .workshop.reader.directory = lake->options.directory,
    };
    int found = bar_upkeep(job, err);
    if (found <= 0)
        return found;
    job->revision = revision_begin(&job->table, &job->workshop, REVISION_ERASE);
    if (asked->grants)
        name_victims(job);
    return 1;
}

void erase_job_close(struct erase_job *job)
{
    struct lake *lake = job->table.lake;
    revision_end(&job->revision);
    workshop_close(&job->workshop);
    for (enum tier tier = 0; tier < TIERS; tier++)
        file_set_clear(&job->seen[tier]);
    rollup_layout_free(&job->layout);
    lake_table_clear(&job->table);
    buffer_free(&job->of_devices);
    grants_release(job->victims);
    pthread_mutex_lock(&lake->lock);
    struct lake_table *original = find(job);
    if (original)
        upkeep_allow(original);
    pthread_mutex_unlock(&lake->lock);
}

/* With the lock. NULL if anyone else has a hand in the table. */
static struct lake_table *find_undisturbed(const struct erase_job *job, struct error *err)
{
    struct lake_table *table = find(job);
    if (table && table->recipe == job->table.recipe && table->upkeep_bars == 1 &&
        table->staleness == STALE_NOTHING)
        return table;
    refuse_changed(err);
    return NULL;
}

struct lake_table *erase_job_original(struct erase_job *job, struct error *err)
{
    pthread_mutex_lock(&job->table.lake->lock);
    struct lake_table *table = find_undisturbed(job, err);
    pthread_mutex_unlock(&job->table.lake->lock);
    return table;
}

int erase_job_check(void *context, struct error *err)
{
    struct erase_job *job = context;
    return ask_caller(job->asked, err) == 0 && erase_job_original(job, err) ? 0 : -1;
}

/* With the lock. False if the table has lost a file, as it does when it is reprocessed. */
static bool look(struct erase_job *job, const struct lake_table *table,
                 struct file_set gained[TIERS])
{
    bool has_all = true;
    for (enum tier tier = 0; tier < TIERS; tier++) {
        file_set_add_all(&gained[tier], &table->tiers[tier]);
        file_set_remove_all(&gained[tier], &job->seen[tier]);
        file_set_add_all(&job->seen[tier], &gained[tier]);
        has_all &= job->seen[tier].count == table->tiers[tier].count;
    }
    schema_release(job->table.schema);
    job->table.schema = schema_retain(table->schema);
    job->table.horizon = table->horizon;
    return has_all;
}

int erase_job_look(struct erase_job *job, struct file_set gained[TIERS], struct error *err)
{
    pthread_mutex_lock(&job->table.lake->lock);
    const struct lake_table *table = find_undisturbed(job, err);
    bool is_sound = table && look(job, table, gained);
    pthread_mutex_unlock(&job->table.lake->lock);
    if (!is_sound)
        return refuse_changed(err);
    if (job->table.schema->holds_readings != (job->victims != NULL))
        return error_set(err, ERROR_INVALID, "it holds another kind of rows");
    if (job->victims) {
        rollup_layout_free(&job->layout);
        rollup_layout_make(&job->layout, job->table.schema, job->table.recipe);
    }
    return 0;
}

bool erase_job_has_changed(const struct erase_job *job)
{
    return job->counts.files > 0;
}

struct lake_snapshot erase_job_source(const struct erase_job *job, enum tier tier,
                                      const struct file_set *files)
{
    return (struct lake_snapshot){
        .folder = folder_name(&job->table, tier),
        .schema = tier_is_rollup(tier) ? job->layout.schema : job->table.schema,
        .files = files->files,
        .file_count = files->count,
    };
}

static int visit_sorted(const struct erase_sweep *asked, const struct batch *slice,
                        struct error *err)
{
    struct batch sorted = {0};
    struct ordered_rows rows = order_of(slice, !tier_is_rollup(asked->tier));
    for (size_t i = 0; i < rows.count; i++)
        batch_append_row(&sorted, slice, rows.places[i].row);
    order_free(&rows);
    int result = asked->visit(asked->context, &sorted, err);
    batch_free(&sorted);
    return result;
}

int erase_job_sweep(struct erase_job *job, const struct erase_sweep *asked, struct error *err)
{
    struct lake_snapshot source = erase_job_source(job, asked->tier, asked->files);
    struct sweep sweep = {.reader = &job->workshop.reader,
                          .source = &source,
                          .where = buffer_text(&job->of_devices),
                          .from = asked->from,
                          .until = asked->until,
                          .weight = SLICE_WEIGHT,
                          .check_wanted = erase_job_check,
                          .context = job};
    int result = 0;
    while (result == 0 && (result = sweep_next(&sweep, err)) > 0)
        result = visit_sorted(asked, &sweep.rows, err);
    sweep_free(&sweep);
    free(source.folder);
    return result;
}
