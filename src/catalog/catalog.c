#include "catalog/catalog.h"

#include "base/memory.h"

#include <pthread.h>
#include <string.h>

struct catalog {
    struct database *database;
    pthread_mutex_t change_lock; /* held through a whole change */
    pthread_mutex_t lock;        /* over what follows, and never held while waiting */
    struct snapshot *_Atomic current;
    void (*changed)(void *context);
    void *changed_context;
};

struct change {
    struct document *document;
    struct snapshot *next;
};

static const struct kind *kind_named(const struct snapshot *snapshot, const char *name)
{
    for (size_t i = 0; i < snapshot->shelf_count; i++)
        if (strcmp(snapshot->shelves[i].kind->name, name) == 0)
            return snapshot->shelves[i].kind;
    return NULL;
}

static int load_document(void *snapshot, sqlite3_stmt *row, struct error *err)
{
    const char *kind_name = database_text(row, 1);
    const char *name = database_text(row, 2);
    const struct kind *kind = kind_named(snapshot, kind_name);
    if (!kind)
        return error_set(
            err, ERROR_UNSUPPORTED,
            "the catalogue holds a %s, which this Weir does not know: run a newer Weir", kind_name);
    json_t *body = json_loads(database_text(row, 5), 0, NULL);
    struct document *document =
        document_new(kind, name, (uint64_t)sqlite3_column_int64(row, 3), body, err);
    json_decref(body);
    if (!document)
        return error_prefix(err, "the catalogue's %s \"%s\"", kind_name, name);
    document->id = (uint64_t)sqlite3_column_int64(row, 0);
    document->automatic = sqlite3_column_int(row, 4);
    snapshot_put(snapshot, document);
    document_release(document);
    return 0;
}

struct catalog *catalog_open(struct database *database, const struct kind *const *kinds,
                             struct error *err)
{
    struct catalog *catalog = memory_new(1, sizeof *catalog);
    catalog->database = database;
    catalog->current = snapshot_new(kinds);
    pthread_mutex_init(&catalog->change_lock, NULL);
    pthread_mutex_init(&catalog->lock, NULL);
    const char *sql =
        "SELECT id, kind, name, owner, automatic, body FROM documents ORDER BY kind, name";
    if (database_each(database, sql, load_document, catalog->current, err) == 0)
        return catalog;
    catalog_close(catalog);
    return NULL;
}

void catalog_close(struct catalog *catalog)
{
    if (catalog)
        snapshot_release(catalog->current);
    free(catalog);
}

struct snapshot *catalog_snapshot(struct catalog *catalog)
{
    pthread_mutex_lock(&catalog->lock);
    struct snapshot *snapshot = snapshot_retain(catalog->current);
    pthread_mutex_unlock(&catalog->lock);
    return snapshot;
}

bool catalog_refresh(struct catalog *catalog, struct snapshot **held)
{
    if (*held == catalog->current)
        return false;
    snapshot_release(*held);
    *held = catalog_snapshot(catalog);
    return true;
}

void catalog_watch(struct catalog *catalog, void (*changed)(void *context), void *context)
{
    pthread_mutex_lock(&catalog->lock);
    catalog->changed = changed;
    catalog->changed_context = context;
    pthread_mutex_unlock(&catalog->lock);
}

/* `work` makes the same change to the database and to the next snapshot. */
static int make_change(struct catalog *catalog, database_work *work, struct document *document,
                       struct error *err)
{
    pthread_mutex_lock(&catalog->change_lock);
    struct change change = {document, snapshot_copy(catalog->current)};
    int result = database_transact(catalog->database, work, &change, err);
    if (result == 0) {
        pthread_mutex_lock(&catalog->lock);
        change.next = atomic_exchange(&catalog->current, change.next);
        if (catalog->changed)
            catalog->changed(catalog->changed_context);
        pthread_mutex_unlock(&catalog->lock);
    }
    pthread_mutex_unlock(&catalog->change_lock);
    snapshot_release(change.next);
    return result;
}

static int put(struct database *database, void *context, struct error *err)
{
    struct change *change = context;
    struct document *document = change->document;
    const struct kind *kind = document->kind;
    if (kind->admit && kind->admit(change->next, document, err) < 0)
        return -1;
    const struct document *before = snapshot_find(change->next, kind, document->name);
    if (database_run(database, err, "REPLACE INTO documents VALUES (nullif(?, 0), ?, ?, ?, ?, ?)",
                     "ittiit", before ? before->id : 0, kind->name, document->name, document->owner,
                     (int64_t)document->automatic, document->body) < 0)
        return -1;
    document->id = (uint64_t)database_last_id(database);
    snapshot_put(change->next, document);
    return 0;
}

static int remove_one(struct database *database, struct snapshot *next,
                      const struct document *document, struct error *err)
{
    if (database_run(database, err, "DELETE FROM documents WHERE id = ?", "i", document->id) < 0)
        return -1;
    snapshot_remove(next, document);
    return 0;
}

static int remove_with_dependents(struct database *database, void *context, struct error *err)
{
    struct change *change = context;
    const struct document *document = change->document;
    const struct kind *kind = document->kind;
    if (kind->allow_delete && kind->allow_delete(change->next, document, err) < 0)
        return -1;
    for (size_t i = 0; i < change->next->shelf_count; i++) {
        const struct shelf *shelf = &change->next->shelves[i];
        for (size_t j = shelf->kind->internal ? shelf->count : 0; j-- > 0;)
            if (shelf->documents[j]->owner == document->id &&
                remove_one(database, change->next, shelf->documents[j], err) < 0)
                return -1;
    }
    return remove_one(database, change->next, document, err);
}

int catalog_put(struct catalog *catalog, struct document *document, struct error *err)
{
    return make_change(catalog, put, document, err);
}

int catalog_delete(struct catalog *catalog, const struct document *document, struct error *err)
{
    return make_change(catalog, remove_with_dependents, (struct document *)document, err);
}
