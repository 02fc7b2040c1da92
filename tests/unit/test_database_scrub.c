/* Wiping the unused middles of a SQLite file's pages. */
#include "support/unit.h"

#include "base/fs.h"
#include "catalog/database.h"

static struct error err;

/* Rows of many lengths, so that there are pages of every type, free ones too. */
static const char *const migrations[] = {
    "CREATE TABLE notes (number INTEGER PRIMARY KEY, body TEXT UNIQUE);"
    "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3000)"
    "  INSERT INTO notes SELECT i, printf('%d%.*c', i, i * 37 % 1500, 'x') FROM n;"
    "DELETE FROM notes WHERE number % 3 = 0;",
};

static int expect_ok(void *unused, sqlite3_stmt *row, struct error *problem)
{
    (void)unused;
    (void)problem;
    assert_string_equal(database_text(row, 0), "ok");
    return 0;
}

/* An operator may have vacuumed the file into any layout. */
static void scrub_after(const char *layout)
{
    static const struct database_format format = {"test", migrations, COUNT_OF(migrations)};
    char *directory = scratch_make();
    sqlite3 *handle = NULL;
    assert_int_equal(sqlite3_open(PATH_JOIN(directory, "test.db"), &handle), SQLITE_OK);
    assert_int_equal(sqlite3_exec(handle, layout, NULL, NULL, NULL), SQLITE_OK);
    sqlite3_close(handle);
    struct database *database =
        database_open_as(PATH_JOIN(directory, "test.db"), &format, DATABASE_UPDATE, &err);
    CHECK(database, "%s", err.message);
    SUCCEEDS(database_scrub(database, &err));
    SUCCEEDS(database_each(database, "PRAGMA integrity_check", expect_ok, NULL, &err));
    database_close(database);
    scratch_remove(directory);
}

static void pages_of_any_size_stay_sound(void **state)
{
    (void)state;
    scrub_after("PRAGMA page_size = 512; VACUUM");
    scrub_after("PRAGMA page_size = 65536; VACUUM");
}

static void pointer_maps_are_not_taken_for_trees(void **state)
{
    (void)state;
    scrub_after("PRAGMA auto_vacuum = INCREMENTAL; VACUUM");
    scrub_after("PRAGMA auto_vacuum = INCREMENTAL; PRAGMA page_size = 2048; VACUUM");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pages_of_any_size_stay_sound),
        cmocka_unit_test(pointer_maps_are_not_taken_for_trees),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
