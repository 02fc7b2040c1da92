#include "contract/billing/books.h"

#include "base/memory.h"

#include <inttypes.h>
#include <stdio.h>

#define PAGE_BYTES (4 * MIB)

struct page {
    json_t *statements;
    size_t bytes;
};

static int read_account(void *context, sqlite3_stmt *row, struct error *err)
{
    (void)err;
    struct account *account = context;
    *account = (struct account){
        .number = sqlite3_column_int64(row, 0),
        .from = sqlite3_column_int64(row, 1),
        .anchor = sqlite3_column_int64(row, 2),
        .revision = sqlite3_column_int64(row, 3),
        .price = {.amount = sqlite3_column_int64(row, 4), .per = sqlite3_column_int(row, 6)},
        .billed = {(uint64_t)sqlite3_column_int64(row, 7), (uint64_t)sqlite3_column_int64(row, 8)},
        .is_suspended = sqlite3_column_int(row, 9),
        .was_in_force = sqlite3_column_int(row, 10),
    };
    snprintf(account->price.currency, sizeof account->price.currency, "%s", database_text(row, 5));
    return 0;
}

int books_read_account(struct database *database, uint64_t contract, struct account *account,
                       struct error *err)
{
    char *sql = memory_printf("SELECT number, since, anchor, revision, amount, currency, per,"
                              " messages, bytes, is_suspended, was_in_force"
                              " FROM accounts WHERE contract = %" PRIu64,
                              contract);
    *account = (struct account){0};
    int result = database_each(database, sql, read_account, account, err);
    free(sql);
    return result;
}

int books_write_account(struct database *database, uint64_t contract, const struct account *account,
                        struct error *err)
{
    return database_run(
        database, err, "REPLACE INTO accounts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        "iiiiiitiiiii", contract, account->number, account->from, account->anchor,
        account->revision, account->price.amount, account->price.currency,
        (int64_t)account->price.per, account->billed.messages, account->billed.bytes,
        (int64_t)account->is_suspended, (int64_t)account->was_in_force);
}

static int read_statement(void *context, sqlite3_stmt *row, struct error *err)
{
    struct page *page = context;
    if (page->bytes >= PAGE_BYTES)
        return 0;
    json_t *statement = json_loads(database_text(row, 0), JSON_ALLOW_NUL, NULL);
    if (!statement)
        return error_set(err, ERROR_IO, "a statement in the catalogue is damaged");
    page->bytes += (size_t)sqlite3_column_bytes(row, 0);
    return json_array_append_new(page->statements, statement);
}

json_t *books_read_statements(struct database *database, uint64_t contract, int64_t first,
                              struct error *err)
{
    char *sql = memory_printf("SELECT body FROM statements WHERE contract = %" PRIu64
                              " AND number >= %" PRId64 " ORDER BY number",
                              contract, first);
    struct page page = {json_array(), 0};
    int result = database_each(database, sql, read_statement, &page, err);
    free(sql);
    if (result == 0)
        return page.statements;
    json_decref(page.statements);
    return NULL;
}

int books_add_statement(struct database *database, uint64_t contract, const json_t *statement,
                        struct error *err)
{
    char *body = keys_to_text(statement);
    int64_t number = json_integer_value(keys_get(statement, "number"));
    int result = database_run(database, err, "INSERT INTO statements VALUES (?, ?, ?)", "iit",
                              contract, number, body);
    free(body);
    return result;
}
