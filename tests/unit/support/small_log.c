#include "small_log.h"

#include "base/clock.h"
#include "unit.h"

#include <sched.h>

struct log_options small_log_options(struct fs *fs)
{
    return (struct log_options){
        .fs = fs,
        .directory = SMALL_LOG_DIRECTORY,
        .keep_age = DAY,
        .keep_bytes = INT64_MAX,
        .segment_bytes = 4096,
        .group_bytes = 2048,
        .reserve_bytes = 4096,
    };
}

struct log *small_log_open(struct log_options options)
{
    struct error err;
    struct log *log = log_open(&options, &err);
    CHECK(log, "%s", err.message);
    return log;
}

static struct slice payload_for(log_position position, char room[400])
{
    uint64_t seed = position;
    size_t length = 1 + random_below(&seed, 399);
    for (size_t i = 0; i < length; i++)
        room[i] = (char)random_next(&seed);
    return (struct slice){room, length};
}

int small_log_append(struct log *log, struct error *err)
{
    char room[400];
    log_position expected = log_status(log).end;
    log_position position = 0;
    struct log_record record = {.type = LOG_MESSAGE,
                                .party = 1,
                                .topic = SLICE("a/b"),
                                .payload = payload_for(expected, room)};
    while (log_append(log, &record, &position, err) < 0)
        if (err->code != ERROR_BUSY || !log_wait_for_room(log, &record, 1, NEVER))
            return -1;
    assert_int_equal(position, expected);
    return 0;
}

int small_log_publish(struct log *log, int count, struct error *err)
{
    int result = 0;
    for (int i = 0; result == 0 && i < count; i++)
        result = small_log_append(log, err);
    log_submit(log);
    /* Not log_sync, which would ask for the very sync that is being tested. */
    struct log_status status = log_status(log);
    for (; status.acknowledged < status.end && status.state != LOG_FAILED; status = log_status(log))
        sched_yield();
    if (status.acknowledged < status.end)
        return error_set(err, ERROR_IO, "the log has failed");
    return result;
}

struct small_log_contents small_log_read(struct log *log, log_position from)
{
    struct small_log_contents contents = {0};
    struct log_cursor *cursor = log_cursor_open(log, from);
    struct log_batch batch;
    struct error err;
    int found = 0;
    while ((found = log_cursor_next(cursor, &batch, &err)) > 0) {
        for (const struct log_record *each = batch.records; each < batch.records + batch.count;
             each++) {
            char room[400];
            assert_true(each->position >= MAX(contents.end, from));
            assert_true(slice_equal(each->payload, payload_for(each->position, room)));
            contents.first = contents.count++ ? contents.first : each->position;
            contents.end = LOG_AFTER(each->position);
        }
    }
    SUCCEEDS(found);
    log_cursor_close(cursor);
    return contents;
}
