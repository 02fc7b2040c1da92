#include "objects/journal.h"

#include "base/memory.h"
#include "catalog/database.h"

struct object_journal {
    struct database *database;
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
    return journal;
}

void object_journal_close(struct object_journal *journal)
{
    if (journal)
        database_close(journal->database);
    free(journal);
}

static int insert(struct database *database, void *context, struct error *err)
{
    const struct doubt *doubt = context;
    return database_run(database, err, "INSERT OR IGNORE INTO doubts VALUES (?, ?, ?)", "tit",
                        doubt->blob, doubt->bucket, doubt->key);
}

int object_journal_add(struct object_journal *journal, const struct doubt *doubt, struct error *err)
{
    return database_transact(journal->database, insert, (void *)doubt, err);
}

static int delete_one(struct database *database, void *blob, struct error *err)
{
    return database_run(database, err, "DELETE FROM doubts WHERE blob = ?", "t", blob);
}

int object_journal_remove(struct object_journal *journal, const char *blob, struct error *err)
{
    return database_transact(journal->database, delete_one, (void *)blob, err);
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
    struct doubt last = *doubt;
    *doubt = (struct doubt){0};
    int result =
        database_select(journal->database, read_doubt, doubt, err,
                        "SELECT bucket, key, blob FROM doubts WHERE blob > ? ORDER BY blob LIMIT 1",
                        "t", last.blob ? last.blob : "");
    doubt_free(&last);
    return result < 0 ? -1 : doubt->blob != NULL;
}
