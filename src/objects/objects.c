#include "base/memory.h"
#include "base/text.h"
#include "objects/internal.h"
#include "objects/spool.h"

#include <ctype.h>

struct pin {
    size_t holders;
    bool is_awaited;
};

static int open_files(struct objects *objects, const char *directory, struct error *err)
{
    const char *index_path = PATH_JOIN(directory, "objects.db");
    int has_index = fs_exists(fs_system(), index_path, err);
    if (has_index < 0 || spool_clear_all(objects, err) < 0 ||
        !(objects->journal = object_journal_open(PATH_JOIN(directory, "objects-journal.db"), err)))
        return -1;
    /* Only the index that the journal was kept with can say that a blob has no key. */
    if (!has_index && object_journal_clear(objects->journal, err) < 0)
        return -1;
    return (objects->index = object_index_open(index_path, err)) ? 0 : -1;
}

struct objects *objects_open(const struct objects_options *options, struct error *err)
{
    struct objects *objects = memory_new(1, sizeof *objects);
    objects->fs = options->fs;
    objects->catalog = options->catalog;
    objects->store = options->store;
    objects->tenant = options->tenant;
    objects->directory = memory_printf("%s/objects", options->directory);
    for (size_t i = 0; i < KEY_LOCKS; i++)
        pthread_mutex_init(&objects->key_locks[i], NULL);
    pthread_mutex_init(&objects->commit_lock, NULL);
    pthread_mutex_init(&objects->pin_lock, NULL);
    objects->keeper = keeper_new(objects);
    if (open_files(objects, options->directory, err) == 0)
        return objects;
    objects_close(objects);
    return NULL;
}

void objects_close(struct objects *objects)
{
    if (!objects)
        return;
    keeper_free(objects->keeper);
    object_index_close(objects->index);
    object_journal_close(objects->journal);
    map_clear(&objects->usages);
    map_clear(&objects->pins);
    free(objects->directory);
    free(objects);
}

struct object_index *objects_index(const struct objects *objects)
{
    return objects->index;
}

int object_check_key(const char *key, struct error *err)
{
    struct slice rest = slice_of(key);
    if (rest.length == 0 || rest.length > OBJECT_KEY_MAX)
        return error_set(err, ERROR_INVALID, "a key has from 1 to %d bytes", OBJECT_KEY_MAX);
    if (!text_is_utf8(rest))
        return error_set(err, ERROR_INVALID, "the key is not UTF-8 text");
    for (const char *at = key; *at; at++)
        if (iscntrl((unsigned char)*at))
            return error_set(err, ERROR_INVALID, "the key has a control character");
    for (struct slice level; slice_split(&rest, '/', &level);)
        if (slice_is(level, ".") || slice_is(level, ".."))
            return error_set(
                err, ERROR_INVALID,
                "no level of a key can be \".\" or \"..\", which clients take out of URLs");
    return 0;
}

void pin_add(struct objects *objects, const char *blob)
{
    struct pin *pin = map_find(&objects->pins, slice_of(blob));
    if (!pin)
        pin = map_add(&objects->pins, slice_of(blob), sizeof *pin);
    pin->holders++;
}

void pin_drop(struct objects *objects, const char *blob)
{
    pthread_mutex_lock(&objects->pin_lock);
    struct pin *pin = map_find(&objects->pins, slice_of(blob));
    bool wakes = --pin->holders == 0 && pin->is_awaited;
    if (pin->holders == 0)
        map_remove(&objects->pins, pin);
    pthread_mutex_unlock(&objects->pin_lock);
    if (wakes)
        objects_wake(objects);
}

bool pin_await(struct objects *objects, const char *blob)
{
    pthread_mutex_lock(&objects->pin_lock);
    struct pin *pin = map_find(&objects->pins, slice_of(blob));
    if (pin)
        pin->is_awaited = true;
    pthread_mutex_unlock(&objects->pin_lock);
    return pin != NULL;
}
