/* The trail of windows in a real catalogue. */
#include "base/fs.h"
#include "contract/quality/trail.h"
#include "support/measuring.h"

#include <utlist.h>

static char *directory;
static struct database *database;

static int run_sql(struct database *within, void *sql, struct error *err)
{
    return database_run(within, err, sql, "");
}

static void execute(char *sql)
{
    struct error err;
    SUCCEEDS(database_transact(database, run_sql, sql, &err));
}

/* The stream's document stands in for a contract's. */
static int set_up(void **state)
{
    struct error err;
    measuring_set_up(state);
    directory = scratch_make();
    database = database_open(PATH_JOIN(directory, "catalog.db"), &err);
    CHECK(database, "%s", err.message);
    execute("INSERT INTO documents VALUES (7, 'stream', 's', 1, 0, '{}')");
    return 0;
}

static int tear_down(void **state)
{
    database_close(database);
    scratch_remove(directory);
    return measuring_tear_down(state);
}

/* Zeroes in a card are streams with no rows. */
static void close_windows(int first, int last, size_t bytes)
{
    for (int number = first; number <= last; number++) {
        struct closed_window *closed = memory_new(1, sizeof *closed);
        closed->window = (struct window){number, AT(number), .until = AT(number + 1)};
        closed->window.card = (struct buffer){memory_new(bytes, 1), bytes, bytes};
        closed->legend.charter.document = document_retain(measuring.stream);
        DL_APPEND(measuring.board.ground.closed, closed);
    }
}

static bool save(void)
{
    struct trail_changes *changes = trail_take_changes(&measuring.board);
    bool is_saved = trail_save(database, NULL, changes, &(struct error){0}) == 0;
    trail_end_changes(&measuring.board, changes, is_saved);
    return is_saved;
}

static int take_number(void *number, sqlite3_stmt *row, struct error *err)
{
    (void)err;
    *(int *)number = sqlite3_column_int(row, 0);
    return 0;
}

static int oldest_after(int first, int last, size_t bytes)
{
    struct error err;
    int oldest = 0;
    close_windows(first, last, bytes);
    assert_true(save());
    SUCCEEDS(
        database_each(database, "SELECT min(number) FROM windows", take_number, &oldest, &err));
    return oldest;
}

TEST(the_newest_50000_windows_are_kept)
{
    assert_int_equal(oldest_after(1, 30, 100), 1);
    assert_int_equal(oldest_after(50000, 50000, 100), 1);
    assert_int_equal(oldest_after(50001, 50010, 100), 11);
}

TEST(large_windows_push_out_old_ones_only_when_there_is_no_room)
{
    assert_int_equal(oldest_after(1, 100, 100), 1);
    assert_int_equal(oldest_after(101, 131, MIB), 1);
    assert_int_equal(oldest_after(132, 133, MIB), 102);
    assert_int_equal(oldest_after(134, 134, 12 * MIB), 111);
}

static void check_page(int64_t until, size_t limit, int newest, int oldest)
{
    struct error err;
    struct trail_range range = {measuring.stream->id, INT64_MAX, 0, until, limit};
    struct trail_page page = {0};
    trail_read_unsaved(&measuring.board, &range, &page);
    SUCCEEDS(trail_read(database, &range, &page, &err));
    assert_int_equal(page.count, newest - oldest + 1);
    assert_int_equal(page.has_earlier, oldest > 1);
    for (size_t i = 0; i < page.count; i++)
        assert_int_equal(page.windows[i].number, newest - (int)i);
    trail_page_free(&page);
}

TEST(windows_that_cannot_be_saved_are_read_meanwhile_and_saved_later)
{
    oldest_after(1, 3, 100);
    execute("CREATE TRIGGER full BEFORE INSERT ON windows WHEN new.number = 5 BEGIN SELECT "
            "raise(FAIL, 'full'); END");
    close_windows(4, 6, 100);
    assert_false(save());
    close_windows(7, 7, 100);
    check_page(NEVER, 100, 7, 1);
    check_page(NEVER, 2, 7, 6);
    check_page(NEVER, 4, 7, 4);
    check_page(AT(6), 3, 5, 3);
    execute("DROP TRIGGER full");
    assert_true(save());
    assert_null(measuring.board.ground.closed);
    check_page(NEVER, 100, 7, 1);
}

#define TRAIL_TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TRAIL_TEST(the_newest_50000_windows_are_kept),
        TRAIL_TEST(large_windows_push_out_old_ones_only_when_there_is_no_room),
        TRAIL_TEST(windows_that_cannot_be_saved_are_read_meanwhile_and_saved_later),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
