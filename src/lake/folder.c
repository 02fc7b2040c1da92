/* The lake's directories: where a table's files lie, and removing those that no table has. */
#include "base/memory.h"
#include "base/report.h"
#include "lake/internal.h"

#include <fnmatch.h>
#include <inttypes.h>

#define DELETED_PREFIX "_deleted-"

bool folder_is_file_name(const char *name)
{
    for (enum tier tier = 0; tier < TIERS; tier++) {
        const char *word = tier == TIER_RAW ? "part" : tier_names[tier];
        size_t length = strlen(word);
        if (strncmp(name, word, length) == 0 && name[length] == '-')
            return strcmp(name + length + strspn(name + length, "-0123456789abcdef"), ".parquet") ==
                   0;
    }
    return false;
}

char *folder_name(const struct lake_table *table, enum tier tier)
{
    return tier == TIER_RAW ? memory_copy_text(table->name)
                            : memory_printf(FOLDER_ROLLUPS "/%" PRIu64, table->stream);
}

const char *folder_path(const struct lake_table *table, enum tier tier, char path[PATH_MAX])
{
    char *name = folder_name(table, tier);
    path_format(path, "%s/%s", table->lake->options.directory, name);
    free(name);
    return path;
}

int folder_make(struct lake_table *table, enum tier tier, struct error *err)
{
    atomic_bool *is_made = tier == TIER_RAW ? &table->has_folder : &table->has_rollup_folder;
    if (*is_made)
        return 0;
    struct fs *fs = table->lake->options.fs;
    char path[PATH_MAX];
    folder_path(table, tier, path);
    int result =
        tier == TIER_RAW ? delta_make_directories(fs, path, err) : fs_make_directory(fs, path, err);
    *is_made = result == 0;
    return result;
}

static void remove_file(struct fs *fs, const char *directory, const char *name)
{
    struct error err;
    if (fs_remove(fs, PATH_JOIN(directory, name), &err) < 0)
        report(REPORT_WARNING, "a file that is no longer needed remains: %s", err.message);
}

void folder_remove_file(const struct lake_table *table, enum tier tier,
                        const struct lake_file *file)
{
    char directory[PATH_MAX];
    remove_file(table->lake->options.fs, folder_path(table, tier, directory), file->name);
}

static void remove_tree(struct fs *fs, const char *directory)
{
    struct error err;
    if (fs_exists(fs, directory, &err) != 0 && fs_remove_tree(fs, directory, &err) < 0)
        report(REPORT_ERROR, "the files of a deleted stream remain: %s", err.message);
}

/* Its directory is moved aside first, so that its name is free even if its files cannot be removed.
 * Until the listing has gone too, the next start finishes the job. */
int folder_abandon(const struct lake_table *table, struct abandoned *abandoned, struct error *err)
{
    struct lake *lake = table->lake;
    char directory[PATH_MAX];
    path_format(abandoned->readings, "%s/" DELETED_PREFIX "%" PRIu64 "-%s", lake->options.directory,
                table->stream, table->name);
    abandoned->rollups[0] = '\0';
    if ((fs_rename(lake->options.fs, folder_path(table, TIER_RAW, directory), abandoned->readings,
                   err) < 0 &&
         err->code != ERROR_NOT_FOUND) ||
        listing_remove(lake, table->name, err) < 0)
        return -1;
    if (table->schema->holds_readings)
        folder_path(table, TIER_LATEST, abandoned->rollups);
    return 0;
}

void folder_remove_abandoned(struct fs *fs, const struct abandoned *abandoned)
{
    remove_tree(fs, abandoned->readings);
    if (abandoned->rollups[0])
        remove_tree(fs, abandoned->rollups);
}

static int check_directory(struct lake *lake, const char *name, struct error *err)
{
    const char *directory = PATH_JOIN(lake->options.directory, name);
    if (slice_starts_with(slice_of(name), SLICE(DELETED_PREFIX))) {
        remove_tree(lake->options.fs, directory);
        return 0;
    }
    /* A Delta log follows the catalogue. If one is ahead, writing on would overwrite its files. */
    const struct lake_table *table = map_find(&lake->tables, slice_of(name));
    int ahead = delta_has_reached(lake->options.fs, directory, table ? table->versions : 0, err);
    if (ahead <= 0)
        return ahead;
    return error_set(err, ERROR_CONFLICT,
                     "%s holds more than the catalogue lists: restore the catalog.db that "
                     "belongs with it, or move the directory away",
                     directory);
}

/* Only files with names such as the lake gives. */
static bool is_own_name(const char *name, enum tier tier)
{
    return fnmatch(PATH_FORMAT("%s-*.parquet", tier == TIER_RAW ? "part" : "*"), name, 0) == 0 ||
           fnmatch("_*.tmp", name, 0) == 0;
}

int folder_find_unlisted(const struct lake_table *table, enum tier tier, struct fs_names *names,
                         struct error *err)
{
    char directory[PATH_MAX];
    if (fs_list(table->lake->options.fs, folder_path(table, tier, directory), names, err) < 0)
        return -1;
    /* All tiers but the raw one share a directory. */
    struct map listed = {0};
    for (enum tier each = 0; each < TIERS; each++)
        for (size_t i = 0; (each == TIER_RAW) == (tier == TIER_RAW) && i < table->tiers[each].count;
             i++)
            map_add(&listed, slice_of(table->tiers[each].files[i]->name), 1);
    size_t count = 0;
    for (size_t i = 0; i < names->count; i++) {
        if (is_own_name(names->names[i], tier) && !map_find(&listed, slice_of(names->names[i])))
            names->names[count++] = names->names[i];
        else
            free(names->names[i]);
    }
    names->count = count;
    map_clear(&listed);
    return 0;
}

static void remove_unlisted(const struct lake_table *table, enum tier tier)
{
    char directory[PATH_MAX];
    struct fs_names names;
    if (folder_find_unlisted(table, tier, &names, &(struct error){0}) < 0)
        return;
    for (size_t i = 0; i < names.count; i++)
        remove_file(table->lake->options.fs, folder_path(table, tier, directory), names.names[i]);
    fs_names_free(&names);
}

static void remove_strays(const struct lake *lake)
{
    struct map wanted = {0};
    for (const struct lake_table *table = map_first(&lake->tables); table;
         table = map_next(table)) {
        remove_unlisted(table, TIER_RAW);
        if (!table->schema->holds_readings)
            continue;
        remove_unlisted(table, TIER_LATEST);
        map_add(&wanted, slice_of(PATH_FORMAT("%" PRIu64, table->stream)), 1);
    }
    const char *rollups = PATH_JOIN(lake->options.directory, FOLDER_ROLLUPS);
    struct fs_names names;
    int result = fs_list(lake->options.fs, rollups, &names, &(struct error){0});
    for (size_t i = 0; result == 0 && i < names.count; i++)
        if (!map_find(&wanted, slice_of(names.names[i])))
            remove_tree(lake->options.fs, PATH_JOIN(rollups, names.names[i]));
    fs_names_free(&names);
    map_clear(&wanted);
}

int folder_recover(struct lake *lake, struct error *err)
{
    struct fs_names names;
    int result = fs_list(lake->options.fs, lake->options.directory, &names, err);
    for (size_t i = 0; result == 0 && i < names.count; i++)
        result = check_directory(lake, names.names[i], err);
    fs_names_free(&names);
    if (result == 0)
        remove_strays(lake);
    return result;
}
