#include "query/loans.h"

#include "base/memory.h"
#include "lake/mirror/cache.h"

#define FILES_ASKED_MAX 1024

static void index_files(struct map *files, const struct lake_snapshot *snapshot)
{
    for (size_t i = 0; i < snapshot->file_count; i++) {
        const char *path = PATH_JOIN(snapshot->folder, snapshot->files[i]->name);
        if (!map_find(files, slice_of(path)))
            *(struct lake_file **)map_add(files, slice_of(path), sizeof(struct lake_file *)) =
                snapshot->files[i];
    }
}

static void index_query(struct loans *loans)
{
    const struct query *query = loans->query;
    for (size_t i = 0; i < query->table_count; i++)
        index_files(&loans->files, &query->tables[i]);
    for (size_t i = 0; i < query->view_count; i++) {
        index_files(&loans->files, &query->views[i].scene.readings);
        index_files(&loans->files, &query->views[i].scene.stored);
    }
}

static void close_loan(struct loans *loans, struct file_set *files)
{
    cache_take_back(&(struct loan){.files = files->files, .count = files->count});
    file_set_clear(files);
    map_remove(&loans->open, files);
}

void loans_end(struct loans *loans)
{
    while (map_count(&loans->open) > 0)
        close_loan(loans, map_first(&loans->open));
    map_clear(&loans->files);
}

/* A worker gets only files that its query may read. */
static struct file_set read_request(struct loans *loans, struct reader *request)
{
    for (struct reader finished = {.rest = reader_sized(request)}; reader_has_more(&finished);) {
        uint64_t number = reader_varint(&finished);
        struct file_set *files = map_find(&loans->open, MAP_KEY(number));
        if (files)
            close_loan(loans, files);
    }
    if (map_count(&loans->files) == 0)
        index_query(loans);
    struct file_set asked = {0};
    while (reader_has_more(request)) {
        struct lake_file **file = map_find(&loans->files, reader_sized(request));
        request->failed |= !file;
        if (file)
            file_set_add(&asked, *file);
    }
    request->failed |= asked.count == 0;
    return asked;
}

/* Returns its number, which no other loan has had; or zero. */
static uint64_t open_loan(struct loans *loans, struct loan *loan, int64_t deadline)
{
    static _Atomic uint64_t last_number;
    cache_reserve(loan);
    if (cache_await(loan, deadline, &loans->failure) < 0) {
        loans->failure.code = ERROR_IO;
        cache_take_back(loan);
        return 0;
    }
    uint64_t number = ++last_number;
    struct file_set *files = map_add(&loans->open, MAP_KEY(number), sizeof *files);
    for (size_t i = 0; i < loan->count; i++)
        file_set_add(files, loan->files[i]);
    return number;
}

int loans_answer(struct loans *loans, struct reader *request, struct channel *channel,
                 struct error *err)
{
    struct file_set asked = read_request(loans, request);
    struct loan loan = {.files = asked.files, .count = asked.count};
    struct buffer reply = {0};
    int result =
        request->failed ? error_set(err, ERROR_IO, "the worker sent a malformed frame") : 0;
    if (result == 0) {
        buffer_append_varint(&reply, open_loan(loans, &loan, channel->deadline));
        buffer_append_varint(&reply, loan.count);
        result = channel_send(channel, FRAME_LOAN, buffer_slice(&reply), err);
    }
    buffer_free(&reply);
    file_set_clear(&asked);
    return result;
}

static int borrow(void *context, struct loan *loan, struct error *err)
{
    struct borrower *borrower = context;
    struct buffer request = {0};
    pthread_mutex_lock(&borrower->lock);
    buffer_append_sized(&request, buffer_slice(&borrower->finished));
    borrower->finished.length = 0;
    pthread_mutex_unlock(&borrower->lock);
    for (size_t i = 0; i < MIN(loan->count, FILES_ASKED_MAX); i++)
        buffer_append_sized(&request, slice_of(PATH_JOIN(loan->folder, loan->files[i]->name)));

    struct reader reply = {0};
    pthread_mutex_lock(borrower->channel_lock);
    bool is_answered =
        channel_send(borrower->channel, FRAME_BORROW, buffer_slice(&request), err) == 0 &&
        channel_receive(borrower->channel, &reply, err) == FRAME_LOAN;
    loan->number = is_answered ? reader_varint(&reply) : 0;
    loan->count = is_answered ? reader_varint(&reply) : 0;
    pthread_mutex_unlock(borrower->channel_lock);
    buffer_free(&request);
    return loan->number ? 0 : error_set(err, ERROR_IO, "a file cannot be fetched");
}

static void give_back(void *context, const struct loan *loan)
{
    struct borrower *borrower = context;
    pthread_mutex_lock(&borrower->lock);
    buffer_append_varint(&borrower->finished, loan->number);
    pthread_mutex_unlock(&borrower->lock);
}

struct lender borrower_lender(struct borrower *borrower)
{
    return (struct lender){borrow, give_back, borrower};
}
