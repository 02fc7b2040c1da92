#include "network/tally/portion.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/report.h"
#include "reading/sequence.h"
#include "refine/stream.h"

/* A publisher may miss all but one of so many reports. */
#define INTERVALS_IN_WINDOW 3
#define STALE_RETRY (20 * MILLISECOND)
#define FAILURE_RETRY (10 * SECOND)

static bool is_rate(const struct portion *portion)
{
    return portion->question->metric == METRIC_PUBLISH_RATE;
}

/* A device's latest reading outlives `keep`, but no contract shows it then. */
static int64_t window_of(const struct question *question, const struct catchment *catchment)
{
    const struct stream_spec *spec = catchment->stream->spec;
    int64_t window = question->window;
    if (!window && question->metric == METRIC_PUBLISHERS)
        window = MIN(spec->every, NEVER / INTERVALS_IN_WINDOW) * INTERVALS_IN_WINDOW;
    int64_t keep = catchment->view ? spec->keep.tiers[TIER_RAW] : 0;
    return window && keep ? MIN(window, keep) : MAX(window, keep);
}

static int64_t window_start(const struct portion *portion)
{
    return portion->window ? portion->grounds->now - portion->window : INT64_MIN;
}

void portion_open(struct portion *portion, struct portion_grounds *grounds, struct ration *ration,
                  const struct question *question, const struct catchment *catchment)
{
    *portion = (struct portion){grounds, ration, question, *catchment,
                                .window = window_of(question, catchment)};
    document_retain(catchment->stream);
    if (catchment->share)
        document_retain(catchment->share);
}

static void count_bytes(struct portion *portion)
{
    size_t bytes = portion->standings.bytes + portion->arrivals.bytes;
    ration_change(portion->ration, RATION_BYTES, portion->bytes, bytes);
    portion->bytes = bytes;
}

/* Forgets all that it has read. */
static void start_over(struct portion *portion, int64_t delay)
{
    lake_snapshot_free(&portion->table);
    intake_leave(&portion->grounds->intake, portion->chute);
    formula_close(&portion->formula);
    schema_release(portion->schema);
    standings_free(&portion->standings);
    arrivals_free(&portion->arrivals);
    count_bytes(portion);
    portion->chute = NULL;
    portion->schema = NULL;
    portion->stage = PORTION_WAITING;
    portion->due = clock_steady() + delay;
}

void portion_close(struct portion *portion)
{
    start_over(portion, 0);
    document_release((struct document *)portion->catchment.stream);
    if (portion->catchment.share)
        document_release((struct document *)portion->catchment.share);
}

bool portion_serves(const struct portion *portion, const struct catchment *catchment)
{
    const struct catchment *own = &portion->catchment;
    return own->stream == catchment->stream && own->share == catchment->share;
}

static void give_up(struct portion *portion, const char *reason)
{
    if (!portion->has_failed)
        report(REPORT_WARNING, "a watch on the stream \"%s\" has no answer: %s",
               portion->catchment.stream->name, reason);
    portion->has_failed = true;
    start_over(portion, FAILURE_RETRY);
}

static bool is_overfull(const struct portion *portion)
{
    return portion->standings.bytes + portion->arrivals.bytes >
           portion->bytes + ration_left(portion->ration, RATION_BYTES);
}

static void settle_memory(struct portion *portion)
{
    if (is_overfull(portion))
        give_up(portion, "watches have too many devices between them");
    else
        count_bytes(portion);
}

static bool is_asked_about(struct portion *portion, struct slice device)
{
    return portion->catchment.is_whole ||
           catchment_has(&portion->catchment, &portion->question->topics,
                         lens_name_device(&portion->formula.lens, device),
                         &portion->grounds->scratch);
}

/* Whether it can be its device's latest. For a value, `where` only judges that latest. */
static bool is_candidate(struct portion *portion, const struct batch *readings, size_t row)
{
    bool is_of_supply = is_rate(portion) || portion->question->metric == METRIC_PUBLISHERS;
    return (!portion->catchment.view || lens_admits(&portion->formula.lens, readings, row)) &&
           (!is_of_supply || formula_holds(&portion->formula, readings, row));
}

static void take_arrivals(struct portion *portion, const struct batch *readings, log_position from)
{
    int64_t since = arrivals_since(&portion->arrivals, portion->grounds->now);
    for (size_t row = 0; row < readings->rows; row++) {
        int64_t arrival = batch_cell(readings, READING_RECEIVED, row).integer;
        if (arrival >= since && reading_position(readings, row) >= from &&
            is_candidate(portion, readings, row) &&
            is_asked_about(portion, batch_text(readings, READING_DEVICE, row)))
            arrivals_note(&portion->arrivals, arrival);
    }
}

/* NULL if the device is no concern of the question's. */
static struct standing *standing_of(struct portion *portion, struct slice device)
{
    const struct view *view = portion->catchment.view;
    struct standing *standing = standings_find(&portion->standings, device);
    if (standing || is_overfull(portion) || !is_asked_about(portion, device) ||
        (view && !view_may_show_device(view, device)))
        return standing;
    return standings_add(&portion->standings, device);
}

static void take_latest(struct portion *portion, const struct batch *readings, log_position from)
{
    struct relays *relays = portion->grounds->relays;
    uint64_t stream = portion->catchment.stream->id;
    bool may_be_relayed = portion->catchment.is_ordinary && relays_touch(relays, stream);
    int64_t since = MAX(window_start(portion), portion->formula.lens.view->from);
    for (size_t row = 0; row < readings->rows; row++) {
        int64_t time = batch_cell(readings, READING_TS, row).integer;
        log_position position = reading_position(readings, row);
        struct slice device = batch_text(readings, READING_DEVICE, row);
        struct standing *standing =
            time >= since && position >= from ? standing_of(portion, device) : NULL;
        if (!standing || time < standing->time)
            continue;
        if (!is_candidate(portion, readings, row))
            standing->is_doubtful = true;
        else if (standings_advance(&portion->standings, standing, time, position))
            standing->counts =
                formula_holds(&portion->formula, readings, row) &&
                formula_value(&portion->formula, readings, row, &standing->value) &&
                !(may_be_relayed && relays_brought(relays, stream, device, position));
    }
}

static void take(struct portion *portion, const struct batch *readings, log_position from)
{
    (is_rate(portion) ? take_arrivals : take_latest)(portion, readings, from);
}

static void take_stored(void *portion, const struct batch *readings)
{
    take(portion, readings, LOG_START);
}

void portion_follow(struct portion *portion)
{
    const struct document *stream = portion->catchment.stream;
    if (portion->stage == PORTION_WAITING)
        return;
    const struct parcel *parcel = portion->chute ? &portion->chute->taken : &(struct parcel){0};
    if (parcel->has_lost ||
        !lake_has_schema(portion->grounds->lake, stream->name, stream->id, portion->schema)) {
        start_over(portion, 0);
    } else if (parcel->schema && parcel->schema == portion->schema) {
        take(portion, &parcel->readings, portion->live_from);
        settle_memory(portion);
    }
}

/* A chunk that is held takes no more rows, so none is kept for later. */
static void drop_chunks(struct lake_snapshot *table)
{
    while (table->chunk_count > 0)
        lake_chunk_release(table->chunks[--table->chunk_count]);
}

static void add_nothing(struct portion *portion)
{
    lake_snapshot_free(&portion->table);
    intake_leave(&portion->grounds->intake, portion->chute);
    portion->chute = NULL;
    portion->stage = PORTION_LIVE;
}

static bool take_snapshot(struct portion *portion, enum tier tier)
{
    const struct document *stream = portion->catchment.stream;
    lake_snapshot_free(&portion->table);
    return lake_snapshot_tier(portion->grounds->lake, stream->name, stream->id, tier,
                              &portion->table);
}

static void begin(struct portion *portion)
{
    struct lake_snapshot *table = &portion->table;
    portion->chute = intake_join(&portion->grounds->intake, portion->catchment.stream->id);
    if (take_snapshot(portion, is_rate(portion) ? TIER_RAW : TIER_LATEST))
        portion->schema = schema_retain(table->schema);
    if (!portion->schema || formula_open(&portion->formula, portion->question, &portion->catchment,
                                         portion->schema, &(struct error){0}) < 0) {
        add_nothing(portion);
        return;
    }
    if (table->is_stale) {
        start_over(portion, STALE_RETRY);
        return;
    }
    if (is_rate(portion))
        arrivals_open(&portion->arrivals, portion->question->window);
    portion->stage = is_rate(portion) ? PORTION_HISTORY : PORTION_LATEST;
    portion->live_from = table->end;
    for (size_t i = 0; i < table->chunk_count; i++)
        take_stored(portion, &table->chunks[i]->batch);
    drop_chunks(table);
}

static bool may_settle_a_doubt(const struct portion *portion, const struct lake_file *file)
{
    const struct standings *standings = &portion->standings;
    for (const size_t *index = map_first(&standings->indices); index; index = map_next(index)) {
        const struct standing *standing = &standings->each[*index];
        if (standing->is_doubtful && standing->time <= file->newest &&
            lake_file_may_hold_device(file, map_key(index)))
            return true;
    }
    return false;
}

static bool is_worth_reading(const struct portion *portion, const struct lake_file *file)
{
    const struct view *view = portion->formula.lens.view;
    if (is_rate(portion)) {
        const struct bounds *received =
            lake_file_bounds(file, portion->schema->columns[READING_RECEIVED].name);
        return !received || received->maximum.cell.integer >=
                                arrivals_since(&portion->arrivals, portion->grounds->now);
    }
    return file->newest >= MAX(window_start(portion), view->from) &&
           (portion->stage == PORTION_LATEST ||
            (file->oldest < view->until && may_settle_a_doubt(portion, file)));
}

static void read_file(struct portion *portion, struct lake_file *file)
{
    struct lake_snapshot one = portion->table;
    one.files = &file;
    one.file_count = 1;
    bool *columns = formula_columns(&portion->formula, portion->schema);
    struct readback readback = {
        .wanted_columns = columns, .visit = take_stored, .context = portion};
    struct error err;
    if (lake_read_back(&portion->grounds->reader, &one, &readback, &err) < 0)
        give_up(portion, err.message);
    free(columns);
}

/* What is not in the history's files has been seen in a chunk, or comes through the chute. */
static void end_stage(struct portion *portion)
{
    if (portion->stage == PORTION_HISTORY) {
        lake_snapshot_free(&portion->table);
        portion->stage = PORTION_LIVE;
        portion->has_failed = false;
    } else if (take_snapshot(portion, TIER_RAW) && portion->table.schema == portion->schema) {
        drop_chunks(&portion->table);
        portion->stage = PORTION_HISTORY;
    } else {
        start_over(portion, 0);
    }
}

bool portion_is_loading(const struct portion *portion)
{
    return portion->stage == PORTION_WAITING ? clock_steady() >= portion->due
                                             : portion->stage != PORTION_LIVE;
}

/* The newest files come first, for they can make the older ones needless. */
void portion_load(struct portion *portion)
{
    struct lake_snapshot *table = &portion->table;
    if (portion->stage == PORTION_WAITING) {
        begin(portion);
    } else if (table->file_count == 0) {
        end_stage(portion);
    } else {
        struct lake_file *file = table->files[--table->file_count];
        if (is_worth_reading(portion, file))
            read_file(portion, file);
        lake_file_release(file);
    }
    settle_memory(portion);
}

void portion_add_to(struct portion *portion, struct subtotal *total)
{
    if (portion->chute && is_rate(portion))
        total->count += arrivals_count(&portion->arrivals, portion->grounds->now);
    else if (portion->chute)
        subtotal_merge(total, standings_total(&portion->standings, window_start(portion)));
}
