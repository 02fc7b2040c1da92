#include "compute/lua/memo.h"

#include "base/memory.h"
#include "compute/lua/plain.h"

static size_t growth(const struct buffer *buffer, size_t bytes)
{
    return bytes > buffer->capacity ? bytes - buffer->capacity : 0;
}

static void release(const struct memos *memos, struct buffer *buffer)
{
    states_account(memos->states, -(ptrdiff_t)buffer->capacity);
    buffer_free(buffer);
}

/* There may be millions of these, so they get no spare room, and give back what they do not use. */
static void store(const struct memos *memos, struct buffer *buffer, struct slice bytes)
{
    if (bytes.length > buffer->capacity || bytes.length < buffer->capacity / 2) {
        release(memos, buffer);
        buffer->data = bytes.length ? memory_resize(NULL, bytes.length, 1) : NULL;
        buffer->capacity = bytes.length;
        states_account(memos->states, (ptrdiff_t)bytes.length);
    }
    buffer->length = 0;
    buffer_append_slice(buffer, bytes);
}

static size_t latest_bytes(const struct memos *memos)
{
    return memos->computation->input_count * sizeof(struct kept_reading);
}

static struct kept_reading *make_latest(const struct memos *memos, struct memo *memo, size_t input)
{
    if (!memo->latest) {
        memo->latest = memory_new(1, latest_bytes(memos));
        states_account(memos->states, (ptrdiff_t)latest_bytes(memos));
    }
    return &memo->latest[input];
}

const struct kept_reading *memo_latest(const struct memo *memo, size_t input)
{
    bool has_one = memo && memo->latest && memo->latest[input].plain.length > 0;
    return has_one ? &memo->latest[input] : NULL;
}

static bool has_room(const struct memos *memos, const struct buffer *buffer, size_t bytes)
{
    size_t more = growth(buffer, bytes);
    return more == 0 || states_have_room(memos->states, more);
}

struct memo *memo_reserve(const struct memos *memos, struct slice device, size_t bytes)
{
    struct memo *memo = states_change(memos->states, device);
    return memo && has_room(memos, &memo->state, bytes) ? memo : NULL;
}

void memo_set_state(const struct memos *memos, struct memo *memo, struct slice state)
{
    store(memos, &memo->state, state);
}

bool memo_offer_latest(const struct memos *memos, struct slice key, size_t input, int64_t ts,
                       struct slice plain)
{
    struct memo *memo = states_change(memos->states, key);
    if (!memo)
        return false;
    struct kept_reading *kept = make_latest(memos, memo, input);
    if (kept->plain.length > 0 && kept->ts > ts)
        return true;
    if (!has_room(memos, &kept->plain, plain.length))
        return false;
    kept->ts = ts;
    store(memos, &kept->plain, plain);
    return true;
}

/* The script's state, sized; and then for each input that has a latest reading, the input's name,
 * sized, the reading's time in 8 bytes, and the reading, sized. States and readings are plain data:
 * see plain.h. */
static void pack(void *self, const void *state, struct buffer *out)
{
    const struct computation *computation = ((const struct memos *)self)->computation;
    const struct memo *memo = state;
    buffer_append_sized(out, buffer_slice(&memo->state));
    for (size_t i = 0; i < computation->input_count; i++) {
        const struct kept_reading *kept = memo_latest(memo, i);
        if (!kept)
            continue;
        buffer_append_sized(out, slice_of(computation->inputs[i]));
        buffer_append(out, &kept->ts, sizeof kept->ts);
        buffer_append_sized(out, buffer_slice(&kept->plain));
    }
}

/* A reading that would no longer be kept up to date is dropped. */
static void unpack_latest(const struct memos *memos, struct memo *memo, struct reader *reader)
{
    const struct computation *computation = memos->computation;
    struct slice name = reader_sized(reader);
    int64_t ts = plain_read_integer(reader);
    struct slice plain = reader_sized(reader);
    for (size_t i = 0; computation->input_count > 1 && i < computation->input_count; i++) {
        if (!slice_is(name, computation->inputs[i]))
            continue;
        struct kept_reading *kept = make_latest(memos, memo, i);
        kept->ts = ts;
        store(memos, &kept->plain, plain);
    }
}

static bool unpack(void *self, void *state, struct reader *reader)
{
    const struct memos *memos = self;
    struct memo *memo = state;
    if (slice_equal(states_key(state), MEMO_ANY_DEVICE) && !memos->computation->mixes_devices)
        return false;
    store(memos, &memo->state, reader_sized(reader));
    while (reader_has_more(reader))
        unpack_latest(memos, memo, reader);
    return true;
}

static void clear(void *self, void *state)
{
    const struct memos *memos = self;
    struct memo *memo = state;
    release(memos, &memo->state);
    if (!memo->latest)
        return;
    for (size_t i = 0; i < memos->computation->input_count; i++)
        release(memos, &memo->latest[i].plain);
    states_account(memos->states, -(ptrdiff_t)latest_bytes(memos));
    free(memo->latest);
    memo->latest = NULL;
}

const struct state_type memo_type = {sizeof(struct memo), pack, unpack, clear};
