#include "lake/draft.h"

#include "base/memory.h"
#include "lake/internal.h"
#include "lake/upkeep/upkeep.h"

struct lake_draft {
    struct lake_table table;
    struct workshop workshop;
    struct revision revision; /* has the files that it wrote */
};

struct lake_draft *lake_draft_open(struct lake_table *table)
{
    struct lake *lake = table->lake;
    struct lake_draft *draft = memory_new(1, sizeof *draft);
    upkeep_bar(table);
    draft->table = (struct lake_table){.lake = lake,
                                       .name = memory_copy_text(table->name),
                                       .stream = table->stream,
                                       .original = table,
                                       .horizon = table->horizon,
                                       .schema = schema_retain(table->schema)};
    pthread_mutex_lock(&lake->lock);
    file_set_add_all(&draft->table.tiers[TIER_RAW], &table->tiers[TIER_RAW]);
    pthread_mutex_unlock(&lake->lock);
    draft->workshop.reader.directory = lake->options.directory;
    draft->revision = revision_begin(&draft->table, &draft->workshop, REVISION_REPLACE);
    return draft;
}

void lake_draft_close(struct lake_draft *draft)
{
    if (!draft)
        return;
    struct lake *lake = draft->table.lake;
    revision_end(&draft->revision);
    workshop_close(&draft->workshop);
    lake_table_clear(&draft->table);
    pthread_mutex_lock(&lake->lock);
    struct lake_table *original = lake_table_find(lake, draft->table.name, draft->table.stream);
    if (original)
        upkeep_allow(original);
    pthread_mutex_unlock(&lake->lock);
    free((char *)draft->table.name);
    free(draft);
}

int64_t lake_draft_horizon(const struct lake_draft *draft)
{
    return draft->table.horizon.readings;
}

struct lake_table *lake_draft_table(struct lake_draft *draft)
{
    return &draft->table;
}

/* Lists what the revision has written since it had `before` files. */
static void list_new_files(struct lake_draft *draft, size_t before)
{
    const struct file_set *written = &draft->revision.added[TIER_RAW];
    for (size_t i = before; i < written->count; i++)
        file_set_add(&draft->table.tiers[TIER_RAW], written->files[i]);
}

struct sifting {
    const struct draft_filter *filter;
    struct batch kept;
};

static void sift(void *context, const struct batch *rows)
{
    struct sifting *sifting = context;
    for (size_t row = 0; row < rows->rows; row++)
        if (!sifting->filter->is_unwanted(sifting->filter->context, rows, row))
            batch_append_row(&sifting->kept, rows, row);
}

static int sift_file(struct lake_draft *draft, struct lake_file *file,
                     const struct draft_filter *filter, uint64_t *count, struct error *err)
{
    struct lake_table *table = &draft->table;
    struct file_set one = {&file, 1, 0};
    struct lake_snapshot source = {.folder = folder_name(table, TIER_RAW),
                                   .schema = table->schema,
                                   .files = &file,
                                   .file_count = 1};
    struct sifting sifting = {.filter = filter};
    struct readback readback = {.visit = sift, .context = &sifting};
    int result = lake_read_back(&draft->workshop.reader, &source, &readback, err);
    if (result == 0 && sifting.kept.rows < (size_t)file->rows) {
        size_t before = draft->revision.added[TIER_RAW].count;
        *count += (uint64_t)file->rows - sifting.kept.rows;
        revision_cover(&draft->revision, &one);
        result =
            revision_sort_and_write(&draft->revision, TIER_RAW, table->schema, &sifting.kept, err);
        file_set_remove_all(&table->tiers[TIER_RAW], &one);
        list_new_files(draft, before);
    }
    batch_free(&sifting.kept);
    free(source.folder);
    return result;
}

int lake_draft_remove(struct lake_draft *draft, const struct draft_filter *filter, uint64_t *count,
                      struct error *err)
{
    struct file_set files = {0};
    file_set_add_all(&files, &draft->table.tiers[TIER_RAW]);
    int result = 0;
    for (size_t i = 0; result == 0 && i < files.count; i++)
        if (filter->may_touch(filter->context, files.files[i]))
            result = filter->check_wanted(filter->context, err) < 0
                         ? -1
                         : sift_file(draft, files.files[i], filter, count, err);
    file_set_clear(&files);
    return result;
}

static int write_tail(struct lake_draft *draft, struct error *err)
{
    struct lake_table *table = &draft->table;
    size_t before = draft->revision.added[TIER_RAW].count;
    if (flush_write_tail(&draft->revision, &table->open, table->schema, err) < 0)
        return -1;
    list_new_files(draft, before);
    tail_clear(&table->open);
    table->seals++;
    return 0;
}

int lake_draft_relieve(struct lake_draft *draft, struct error *err)
{
    return draft->table.open.bytes < LAKE_FILE_BYTES ? 0 : write_tail(draft, err);
}

/* With the flush lock. */
static struct revision replacement(struct lake_draft *draft)
{
    struct lake_table *original = draft->table.original;
    struct revision revision = revision_begin(original, NULL, REVISION_REPLACE);
    file_set_add_all(&revision.added[TIER_RAW], &draft->revision.added[TIER_RAW]);
    file_set_add_all(&revision.removed[TIER_RAW], &original->tiers[TIER_RAW]);
    file_set_remove_all(&revision.removed[TIER_RAW], &draft->table.tiers[TIER_RAW]);
    revision.may_be_listed = draft->revision.may_be_listed = true;
    return revision;
}

int lake_drafts_commit(struct lake_draft *const *drafts, size_t count, struct error *err)
{
    for (size_t i = 0; i < count; i++)
        if (write_tail(drafts[i], err) < 0)
            return -1;
    struct lake *lake = drafts[0]->table.lake;
    if (lake_check_sound(lake, err) < 0)
        return -1;
    struct revision *revisions = memory_new(count, sizeof *revisions);
    size_t changed = 0;
    pthread_mutex_lock(&lake->flush_lock);
    for (size_t i = 0; i < count; i++) {
        revisions[changed] = replacement(drafts[i]);
        if (revisions[changed].added[TIER_RAW].count + revisions[changed].removed[TIER_RAW].count >
            0)
            changed++;
        else
            revision_end(&revisions[changed]);
    }
    int result = changed > 0 ? revision_commit(revisions, changed, err) : 0;
    for (size_t i = 0; i < changed; i++) {
        if (result == 0)
            lake_table_renew(revisions[i].table);
        revision_end(&revisions[i]);
    }
    pthread_mutex_unlock(&lake->flush_lock);
    free(revisions);
    return result;
}
