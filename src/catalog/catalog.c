#include "catalog/catalog.h"

#include "base/memory.h"

#include <pthread.h>
#include <string.h>

struct catalog {
    struct database *database;
    pthread_mutex_t change_lock; /* held through a whole change */
    pthread_mutex_t commit_lock; /* held from before its commit until `current` shows it */
    pthread_mutex_t lock;        /* over what follows, and never held while waiting */
    struct snapshot *_Atomic current;
    _Atomic uint64_t edition;
    void (*changed)(void *context);
    void *changed_context;
};

/* Each step is made alike in the database and in the next snapshot. */
struct change {
    struct database *database; /* NULL in a rehearsal */
    const struct snapshot *before;
    struct snapshot *next;
    catalog_edit *edit;
    void *context;
    pthread_mutex_t *commit_lock; /* taken after the edit; NULL in a rehearsal */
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

static int follow(struct change *change, struct error *err)
{
    for (size_t i = 0; i < change->next->shelf_count; i++) {
        const struct kind *kind = change->next->shelves[i].kind;
        if (kind->follow && kind->follow(change, change->before, err) < 0)
            return -1;
    }
    return 0;
}

struct catalog *catalog_open(struct database *database, const struct kind *const *kinds,
                             struct error *err)
{
    struct catalog *catalog = memory_new(1, sizeof *catalog);
    catalog->database = database;
    catalog->current = snapshot_new(kinds);
    pthread_mutex_init(&catalog->change_lock, NULL);
    pthread_mutex_init(&catalog->commit_lock, NULL);
    pthread_mutex_init(&catalog->lock, NULL);
    const char *sql =
        "SELECT id, kind, name, owner, automatic, body FROM documents ORDER BY kind, name";
    struct snapshot *empty = snapshot_new(kinds);
    bool is_loaded = database_each(database, sql, load_document, catalog->current, err) == 0 &&
                     follow(&(struct change){.before = empty, .next = catalog->current}, err) == 0;
    snapshot_release(empty);
    if (is_loaded)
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

struct database *catalog_database(const struct catalog *catalog)
{
    return catalog->database;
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

uint64_t catalog_edition(const struct catalog *catalog)
{
    return catalog->edition;
}

void catalog_count_change(struct catalog *catalog)
{
    catalog->edition++;
}

void catalog_watch(struct catalog *catalog, void (*changed)(void *context), void *context)
{
    pthread_mutex_lock(&catalog->lock);
    catalog->changed = changed;
    catalog->changed_context = context;
    pthread_mutex_unlock(&catalog->lock);
}

static int run_edit(struct database *database, void *context, struct error *err)
{
    struct change *change = context;
    change->database = database;
    int result = change->edit(change, change->context, err) < 0 ? -1 : follow(change, err);
    if (database)
        pthread_mutex_lock(change->commit_lock);
    return result;
}

int catalog_change(struct catalog *catalog, catalog_edit *edit, void *context, struct error *err)
{
    pthread_mutex_lock(&catalog->change_lock);
    struct change change = {NULL, catalog->current, snapshot_copy(catalog->current),
                            edit, context,          &catalog->commit_lock};
    int result = database_transact(catalog->database, run_edit, &change, err);
    if (result == 0) {
        catalog_count_change(catalog);
        pthread_mutex_lock(&catalog->lock);
        change.next = atomic_exchange(&catalog->current, change.next);
        if (catalog->changed)
            catalog->changed(catalog->changed_context);
        pthread_mutex_unlock(&catalog->lock);
    }
    if (change.database)
        pthread_mutex_unlock(&catalog->commit_lock);
    pthread_mutex_unlock(&catalog->change_lock);
    snapshot_release(change.next);
    return result;
}

void catalog_catch_up(struct catalog *catalog)
{
    pthread_mutex_lock(&catalog->commit_lock);
    pthread_mutex_unlock(&catalog->commit_lock);
}

void catalog_await_change(struct catalog *catalog)
{
    pthread_mutex_lock(&catalog->change_lock);
    pthread_mutex_unlock(&catalog->change_lock);
}

int catalog_rehearse(struct catalog *catalog, catalog_edit *edit, void *context, struct error *err)
{
    struct snapshot *now = catalog_snapshot(catalog);
    struct change change = {NULL, now, snapshot_copy(now), edit, context, NULL};
    int result = run_edit(NULL, &change, err);
    snapshot_release(change.next);
    snapshot_release(now);
    return result;
}

const struct snapshot *change_snapshot(const struct change *change)
{
    return change->next;
}

struct database *change_database(const struct change *change)
{
    return change->database;
}

static int write_row(struct change *change, struct document *document, struct error *err)
{
    const struct document *before = snapshot_find(change->next, document->kind, document->name);
    if (database_run(change->database, err,
                     "INSERT INTO documents VALUES (nullif(?1, 0), ?2, ?3, ?4, ?5, ?6)"
                     " ON CONFLICT DO UPDATE SET owner = ?4, automatic = ?5, body = ?6",
                     "ittiit", before ? before->id : 0, document->kind->name, document->name,
                     document->owner, (int64_t)document->automatic, document->body) < 0)
        return -1;
    document->id = before ? before->id : (uint64_t)database_last_id(change->database);
    return 0;
}

int change_amend(struct change *change, struct document *document, struct error *err)
{
    if (change->database && write_row(change, document, err) < 0)
        return -1;
    snapshot_put(change->next, document);
    return 0;
}

int change_put(struct change *change, struct document *document, struct error *err)
{
    const struct kind *kind = document->kind;
    if (kind->admit && kind->admit(change->next, document, err) < 0)
        return -1;
    return change_amend(change, document, err);
}

int change_write(struct change *change, const struct kind *kind, const char *name, uint64_t owner,
                 json_t *body, struct error *err)
{
    struct document *document = document_new(kind, name, owner, body, err);
    int result = document ? change_put(change, document, err) : -1;
    document_release(document);
    json_decref(body);
    return result;
}

void change_derive(struct change *change, const struct document *document)
{
    snapshot_put(change->next, document);
}

static int remove_one(struct change *change, const struct document *document, struct error *err)
{
    if (change->database &&
        database_run(change->database, err, "DELETE FROM documents WHERE id = ?", "i",
                     document->id) < 0)
        return -1;
    snapshot_remove(change->next, document);
    return 0;
}

static int remove_dependents(struct change *change, const struct document *owner, struct error *err)
{
    for (size_t i = 0; i < change->next->shelf_count; i++) {
        const struct shelf *shelf = &change->next->shelves[i];
        for (size_t j = shelf->kind->internal ? shelf->count : 0; j-- > 0;)
            if (shelf->documents[j]->owner == owner->id &&
                remove_one(change, shelf->documents[j], err) < 0)
                return -1;
    }
    return 0;
}

int change_delete(struct change *change, const struct document *document, struct error *err)
{
    const struct kind *kind = document->kind;
    if ((kind->allow_delete && kind->allow_delete(change->next, document, err) < 0) ||
        (!kind->internal && remove_dependents(change, document, err) < 0))
        return -1;
    return remove_one(change, document, err);
}

static int put_alone(struct change *change, void *document, struct error *err)
{
    return change_put(change, document, err);
}

static int delete_alone(struct change *change, void *document, struct error *err)
{
    return change_delete(change, document, err);
}

int catalog_put(struct catalog *catalog, struct document *document, struct error *err)
{
    return catalog_change(catalog, put_alone, document, err);
}

int catalog_delete(struct catalog *catalog, const struct document *document, struct error *err)
{
    return catalog_change(catalog, delete_alone, (struct document *)document, err);
}
