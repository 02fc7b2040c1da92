#include "objects/journal.h"

#include "base/memory.h"
#include "catalog/database.h"

#include <pthread.h>

#define SETTLED_MAX 64

struct object_journal {
    struct database *database;
    pthread_mutex_t lock;       /* over the rest. It is taken within the database's */
    char *settled[SETTLED_MAX]; /* blobs whose entries go with the next transaction */
    size_t settled_count;
};

static const char *const migrations[] = {
    "CREATE TABLE doubts (blob TEXT PRIMARY KEY, bucket INTEGER NOT NULL, key TEXT NOT NULL)"
    " WITHOUT ROWID;"};
static const struct database_format format = {"object journal", migrations, COUNT_OF(migrations)};

void doubt_free(struct doubt *doubt)
{
    free(doubt->key);
    free(doubt->blob);
    *doubt = (struct doubt){0};
}

struct object_journal *object_journal_open(const char *path, struct error *err)
{
    struct database *database = database_open_as(path, &format, DATABASE_UPDATE, err);
    if (!database)
        return NULL;
    struct object_journal *journal = memory_new(1, sizeof *journal);
    journal->database = database;
    pthread_mutex_init(&journal->lock, NULL);
    return journal;
}

struct journal_edit {
    struct object_journal *journal;
    const struct doubt *added; /* or NULL */
};

/* Deleting comes first, as a blob that was settled can be in doubt again. */
static int write_edit(struct database *database, void *context, struct error *err)
{
    const struct journal_edit *edit = context;
    struct object_journal *journal = edit->journal;
    int result = 0;
    pthread_mutex_lock(&journal->lock);
    while (journal->settled_count > 0) {
        char *blob = journal->settled[--journal->settled_count];
        if (result == 0)
            result = database_run(database, err, "DELETE FROM doubts WHERE blob = ?", "t", blob);
        free(blob);
    }
    pthread_mutex_unlock(&journal->lock);
    if (result < 0 || !edit->added)
        return result;
    return database_run(database, err, "INSERT OR IGNORE INTO doubts VALUES (?, ?, ?)", "tit",
                        edit->added->blob, edit->added->bucket, edit->added->key);
}

/* With none to delete, it writes nothing. */
static int delete_settled(struct object_journal *journal, struct error *err)
{
    return database_transact(journal->database, write_edit, &(struct journal_edit){journal, NULL},
                             err);
}

void object_journal_close(struct object_journal *journal)
{
    if (!journal)
        return;
    delete_settled(journal, &(struct error){0});
    while (journal->settled_count > 0)
        free(journal->settled[--journal->settled_count]);
    database_close(journal->database);
    free(journal);
}

int object_journal_add(struct object_journal *journal, const struct doubt *doubt, struct error *err)
{
    return database_transact(journal->database, write_edit, &(struct journal_edit){journal, doubt},
                             err);
}

static bool note_settled(struct object_journal *journal, const char *blob)
{
    pthread_mutex_lock(&journal->lock);
    bool has_room = journal->settled_count < SETTLED_MAX;
    if (has_room)
        journal->settled[journal->settled_count++] = memory_copy_text(blob);
    pthread_mutex_unlock(&journal->lock);
    return has_room;
}

int object_journal_remove(struct object_journal *journal, const char *blob, struct error *err)
{
    while (!note_settled(journal, blob))
        if (delete_settled(journal, err) < 0)
            return -1;
    return 0;
}

static int delete_all(struct database *database, void *unused, struct error *err)
{
    (void)unused;
    return database_run(database, err, "DELETE FROM doubts", "");
}

int object_journal_clear(struct object_journal *journal, struct error *err)
{
    return database_transact(journal->database, delete_all, NULL, err);
}

static int read_doubt(void *doubt, sqlite3_stmt *row, struct error *err)
{
    (void)err;
    *(struct doubt *)doubt = (struct doubt){(uint64_t)sqlite3_column_int64(row, 0),
                                            memory_copy_text(database_text(row, 1)),
                                            memory_copy_text(database_text(row, 2))};
    return 0;
}

int object_journal_has(struct object_journal *journal, const char *blob, struct error *err)
{
    struct doubt found = {0};
    int result = database_select(journal->database, read_doubt, &found, err,
                                 "SELECT bucket, key, blob FROM doubts WHERE blob = ?", "t", blob);
    bool exists = found.blob != NULL;
    doubt_free(&found);
    return result < 0 ? -1 : exists;
}

int object_journal_next(struct object_journal *journal, struct doubt *doubt, struct error *err)
{
    if (!doubt->blob && delete_settled(journal, err) < 0)
        return -1;
    struct doubt last = *doubt;
    *doubt = (struct doubt){0};
    int result =
        database_select(journal->database, read_doubt, doubt, err,
                        "SELECT bucket, key, blob FROM doubts WHERE blob > ? ORDER BY blob LIMIT 1",
                        "t", last.blob ? last.blob : "");
    doubt_free(&last);
    return result < 0 ? -1 : doubt->blob != NULL;
}
