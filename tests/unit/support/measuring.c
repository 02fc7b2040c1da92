#include "measuring.h"

#define STREAM_ID 7

enum {
    TEMP = READING_FIRST_FIELD,
    LEVEL
};

struct measuring measuring;

int measuring_set_up(void **state)
{
    (void)state;
    struct error err;
    json_t *body = json_pack("{ss s{s{sisi}ss}}", "every", "10s", "fields", "temp", "min", 0, "max",
                             100, "level", "float");
    measuring = (struct measuring){.stream = document_new(&stream_kind, "s", 1, body, &err)};
    json_decref(body);
    CHECK(measuring.stream, "%s", err.message);
    measuring.stream->id = STREAM_ID;
    measuring.schema = stream_spec_schema(measuring.stream->spec);
    return 0;
}

int measuring_tear_down(void **state)
{
    (void)state;
    board_free(&measuring.board);
    for (size_t i = 0; i < measuring.count; i++) {
        view_free(measuring.contracts[i].covered.view);
        json_decref(measuring.contracts[i].covered.description);
        rider_release(measuring.contracts[i].charter.rider);
    }
    grants_release(measuring.grants);
    grants_release(measuring.tenancies);
    schema_release(measuring.schema);
    document_release(measuring.stream);
    return 0;
}

static struct rider *make_rider(const json_t *agreed)
{
    json_t *description = json_deep_copy(agreed);
    json_object_set_new(description, "consent", json_string("secret"));
    for (int bit = 0; bit < 2; bit++)
        json_object_set_new(json_array_get(keys_get(description, "fields"), (size_t)bit), "needs",
                            json_integer(bit));
    return rider_of_view(description);
}

size_t measuring_agree(int64_t starts, struct quality_terms quality, json_t *view)
{
    struct error err;
    struct trial_contract *contract = &measuring.contracts[measuring.count];
    json_t *description =
        json_pack("{si ss s[{ssss}{ssss}]}", "stream", STREAM_ID, "stream_name", "s", "fields",
                  "name", "temp", "type", "float", "name", "level", "type", "float");
    json_object_update_new(description, view);
    *contract = (struct trial_contract){
        .quality = quality,
        .covered = {.view = view_parse(description, &err),
                    .spec = measuring.stream->spec,
                    .description = description},
        .charter = {.rider = measuring.grants ? make_rider(description) : NULL,
                    .revision = 1,
                    .starts = starts,
                    .ends = NEVER,
                    .quality = &contract->quality,
                    .streams = &contract->covered,
                    .stream_count = 1,
                    .where = keys_get_text(description, "where")},
    };
    CHECK(contract->covered.view, "%s", err.message);
    measuring_change(measuring.count, starts);
    return measuring.count++;
}

void measuring_change(size_t id, int64_t now)
{
    measuring.contracts[id].charter.switched_at = now;
    board_put(&measuring.board, id, &measuring.contracts[id].charter);
}

void measuring_send(struct sent sent)
{
    struct batch readings = {0};
    struct defects defects = {0};
    struct batch *batch = sent.is_rejected ? &defects.rejects : &readings;
    batch_open_row(batch);
    batch_set_integer(batch, READING_TS, sent.own_time ? sent.own_time : sent.arrival);
    batch_set_text(batch, READING_DEVICE, slice_of(sent.device));
    batch_set_integer(batch, READING_RECEIVED, sent.arrival);
    batch_set_integer(batch, READING_POSITION, (int64_t)measuring.board.position);
    batch_set(batch, TEMP, (union cell){.real = sent.temp});
    if (!sent.lacks_level)
        batch_set(batch, LEVEL, (union cell){.real = 1});
    batch_keep_row(batch);
    buffer_append_byte(&defects.is_readable, true);
    struct observation observation = {measuring.stream, measuring.schema, &readings,
                                      &sent.is_duplicate, &defects};
    board_observe(&measuring.board, &observation, 1,
                  (struct gauge_intake){.now = sent.arrival + SECOND});
    measuring.board.position++;
    batch_free(&readings);
    defects_free(&defects);
}

static struct gauge *the_gauge(struct board *board)
{
    uint64_t id = measuring.grants ? RIDER_GAUGE_MIN : STREAM_ID;
    return assay_ground_gauge_for(&board->ground, (struct subject){STREAM_ID, .gauge = id});
}

void measuring_grant(struct grants_draft *grants, struct grants_draft *tenancies, int64_t now)
{
    grants_release(measuring.grants);
    grants_release(measuring.tenancies);
    measuring.grants = grants_make(grants);
    measuring.tenancies = grants_make(tenancies);
    gauge_grant(the_gauge(&measuring.board), measuring.grants, measuring.tenancies, now);
}

static void check_used_up(struct reader *reader, struct buffer *bytes)
{
    assert_true(!reader->failed && reader->rest.length == 0);
    bytes->length = 0;
}

void measuring_restart(void)
{
    struct board old = measuring.board;
    struct board *board = &measuring.board;
    *board = (struct board){.ground.closed = old.ground.closed, .position = old.position};
    old.ground.closed = NULL;
    struct buffer bytes = {0};
    the_gauge(&old)->saved_slots = 0;
    the_gauge(&old)->position = old.position;
    gauge_pack_names(&bytes, the_gauge(&old));
    struct reader reader = {.rest = buffer_slice(&bytes)};
    gauge_unpack_names(&reader, the_gauge(board), 0);
    check_used_up(&reader, &bytes);
    for (size_t id = 0; id < measuring.count; id++) {
        const struct assay *before = board_find(&old, id);
        struct assay *after = board_put(board, id, &before->charter);
        if (!before->rolls)
            continue;
        assay_pack(&bytes, before);
        reader = (struct reader){.rest = buffer_slice(&bytes)};
        assay_unpack(&reader, after);
        check_used_up(&reader, &bytes);
    }
    gauge_pack(&bytes, the_gauge(&old));
    reader = (struct reader){.rest = buffer_slice(&bytes)};
    gauge_unpack(&reader, the_gauge(board));
    check_used_up(&reader, &bytes);
    gauge_grant(the_gauge(board), measuring.grants, measuring.tenancies, the_gauge(board)->time);
    buffer_free(&bytes);
    board_free(&old);
}

void measuring_find(const struct window *window, const struct legend *legend, const char *device,
                    struct sum sums[CHARTER_SUMS_MAX])
{
    struct card_reader card;
    memset(sums, 0, sizeof card.sums);
    for (card_open(&card, buffer_slice(&window->card)); card_next(&card);) {
        if (!slice_is(gauge_slot_name(the_gauge(&measuring.board), card.slot), device))
            continue;
        enum clearance clearance =
            legend_clear(legend, card.gauge, card.slot, window->from, window->until);
        for (size_t i = 0; i < card.width; i++)
            if (clearance >= (i == QUALITY_AVAILABILITY ? CLEARED_ALL : CLEARED_MESSAGES))
                sum_add(&sums[i], card.sums[i]);
    }
}

struct sum measuring_total(size_t id, int64_t now, const char *device, size_t measure)
{
    struct assay_reading reading;
    struct sum sums[CHARTER_SUMS_MAX];
    board_advance(&measuring.board, now);
    assay_read(board_find(&measuring.board, id), now, &reading);
    struct window total = {.until = NEVER, .card = reading.total};
    measuring_find(&total, &reading.legend, device, sums);
    assay_reading_free(&reading);
    return sums[measure];
}

bool measuring_names(size_t id, int64_t now, const char *device)
{
    struct assay_reading reading;
    struct buffer name = {0};
    size_t slot = gauge_device(the_gauge(&measuring.board), slice_of(device))->slot;
    assay_read(board_find(&measuring.board, id), now, &reading);
    enum legend_entry entry = legend_name(&reading.legend, STREAM_ID, slot, &name);
    assay_reading_free(&reading);
    buffer_free(&name);
    return entry == LEGEND_DEVICE;
}
