#include "erasure/claim.h"

#include "base/bag.h"
#include "mqtt/topic.h"
#include "refine/dissect.h"
#include "refine/reread.h"

#include <ctype.h>
#include <xxhash.h>

#define TOPICS_MAX 100000

struct claim {
    const struct snapshot *snapshot;
    const struct document *stream;
    const struct grants *readings;
    struct dissector dissector;
    bool is_narrow;

    struct bag positions; /* one for each of the subject's rows */
    /* A reject that was one of a message's several readings lacks what those had in common, which
     * may be its device. These are the hashes by which the subject's would be known. */
    struct bag pieces;
    /* A reject does not tell that its message waited in a link. So that message's hash is among
     * the pieces if it is the subject's, and here if it only arrived in the subject's time. */
    struct bag bystanders;
    struct map routes;        /* by topic: whether the stream takes it, as a bool */
    struct map former_topics; /* that it once took, and on which the subject had something */
    struct map neighbours;    /* its devices that were never the subject's */
    struct buffer scratch;
};

struct claim *claim_new(const struct snapshot *snapshot, const struct footprint_part *part)
{
    struct claim *claim = memory_new(1, sizeof *claim);
    *claim = (struct claim){snapshot, part->stream, .readings = part->readings};
    dissector_open(&claim->dissector, part->stream);
    return claim;
}

void claim_free(struct claim *claim)
{
    dissector_close(&claim->dissector);
    bag_free(&claim->positions);
    bag_free(&claim->pieces);
    bag_free(&claim->bystanders);
    map_clear(&claim->routes);
    map_clear(&claim->former_topics);
    map_clear(&claim->neighbours);
    buffer_free(&claim->scratch);
    free(claim);
}

void claim_note_row(struct claim *claim, log_position position)
{
    bag_add(&claim->positions, position);
}

void claim_note_device(struct claim *claim, struct slice device)
{
    if (grants_find(claim->readings, device).count == 0 && !map_find(&claim->neighbours, device))
        map_add(&claim->neighbours, device, 1);
}

void claim_narrow(struct claim *claim)
{
    claim->is_narrow = true;
}

static bool matches(const struct document *stream, struct slice topic)
{
    return stream_filter(stream) && topic_matches(slice_of(stream_filter(stream)), topic);
}

static bool is_outranked(const struct claim *claim, struct slice topic)
{
    const struct shelf *streams = snapshot_shelf(claim->snapshot, &stream_kind);
    for (size_t i = 0; i < streams->count; i++) {
        const struct document *other = streams->documents[i];
        if (other->owner == claim->stream->owner && matches(other, topic) &&
            streams_prefer(other, claim->stream))
            return true;
    }
    return false;
}

static bool takes(struct claim *claim, const struct log_record *record)
{
    /* An output with no payload is a tick, which is of no device. */
    if (log_record_is_posted(record))
        return record->stream == claim->stream->id &&
               (record->type != LOG_OUTPUT || record->payload.length > 0);
    if (record->party != claim->stream->owner || !matches(claim->stream, record->topic))
        return false;
    if (map_count(&claim->routes) >= TOPICS_MAX)
        map_clear(&claim->routes);
    bool *is_taken = map_find(&claim->routes, record->topic);
    if (!is_taken)
        *(is_taken = map_add(&claim->routes, record->topic, sizeof *is_taken)) =
            !is_outranked(claim, record->topic);
    return *is_taken;
}

/* Whether a name in a text may end or begin at the byte `at`, which lies next to it. */
typedef bool border_test(struct slice text, size_t at);

static bool parts_levels(struct slice topic, size_t at)
{
    return topic.data[at] == '/';
}

/* A reject spells a binary byte as \xNN. */
static bool parts_words(struct slice text, size_t at)
{
    uint8_t byte = (uint8_t)text.data[at];
    return (!isalnum(byte) && byte != '_' && byte != '-' && byte != '.') ||
           (at >= 3 && slice_starts_with(slice_after(text, at - 3), SLICE("\\x")));
}

static bool mentions(struct slice text, struct slice name, border_test *is_border)
{
    const char *end = text.data + text.length;
    for (const char *at = text.data;
         at < end && (at = memmem(at, (size_t)(end - at), name.data, name.length)); at++) {
        size_t start = (size_t)(at - text.data);
        if ((start == 0 || is_border(text, start - 1)) &&
            (at + name.length == end || is_border(text, start + name.length)))
            return true;
    }
    return false;
}

/* Whether the text names a device that the subject had at that time. */
static bool names_device(const struct claim *claim, struct slice text, border_test *is_border,
                         int64_t time)
{
    for (size_t i = 0; i < grants_device_count(claim->readings); i++)
        if (grant_at(grants_device_list(claim->readings, i), time) &&
            mentions(text, grants_device_name(claim->readings, i), is_border))
            return true;
    return false;
}

/* Of several levels that are devices, as in block/1/flat/2, the last is taken to be meant. */
static struct slice after_neighbours(const struct claim *claim, struct slice topic)
{
    struct slice after = topic;
    for (struct slice rest = topic, level; slice_split(&rest, '/', &level);)
        if (map_find(&claim->neighbours, level))
            after = slice_after(topic, (size_t)(level.data - topic.data) + level.length);
    return after;
}

static bool is_theirs(struct claim *claim, const struct log_record *record,
                      const struct dissected *reading)
{
    bool may_guess = reading->is_doubtful;
    if (record->type == LOG_MESSAGE && !matches(claim->stream, record->topic)) {
        bool is_known = map_find(&claim->former_topics, record->topic);
        struct slice levels = is_known ? record->topic : after_neighbours(claim, record->topic);
        if (names_device(claim, levels, parts_levels, reading->time))
            return true;
        if (!claim->dissector.spec.device_from)
            return false;
        may_guess &= is_known;
    }
    return grant_at(grants_find(claim->readings, reading->device), reading->time) ||
           (may_guess && names_device(claim, reading->source, parts_words, reading->time));
}

static uint64_t hash_piece(const struct log_record *record, struct slice source)
{
    uint64_t seed =
        XXH3_64bits_withSeed(record->topic.data, record->topic.length, (uint64_t)record->time);
    return XXH3_64bits_withSeed(source.data, source.length, seed);
}

/* That of the reject which one of a message's `count` readings would be. */
static uint64_t hash_reject(const struct log_record *record, struct slice source, size_t count)
{
    struct buffer escaped = {0};
    struct slice shown = count == 1 ? record->payload : source;
    uint64_t hash =
        hash_piece(record, payload_is_binary(shown) ? payload_escape(&escaped, shown) : shown);
    buffer_free(&escaped);
    return hash;
}

static bool is_theirs_by_arrival(struct claim *claim, const struct log_record *record,
                                 struct dissected reading)
{
    reading.time = record->time;
    return is_theirs(claim, record, &reading);
}

struct split {
    size_t all, theirs; /* readings */
};

static struct split split(struct claim *claim, const struct log_record *record)
{
    struct split found = {.all = dissector_read(&claim->dissector, record)};
    for (size_t i = 0; i < found.all; i++) {
        struct dissected reading = dissector_get(&claim->dissector, i);
        if (is_theirs(claim, record, &reading)) {
            found.theirs++;
            if ((found.all > 1 || record->origin_time) && record->type == LOG_MESSAGE)
                bag_add(&claim->pieces, hash_reject(record, reading.source, found.all));
        } else if (record->origin_time && is_theirs_by_arrival(claim, record, reading)) {
            bag_add(&claim->bystanders, hash_reject(record, reading.source, found.all));
        }
    }
    return found;
}

static void note_topic(struct claim *claim, const struct log_record *record)
{
    if (record->type == LOG_MESSAGE && !matches(claim->stream, record->topic) &&
        map_count(&claim->former_topics) < TOPICS_MAX &&
        !map_find(&claim->former_topics, record->topic))
        map_add(&claim->former_topics, record->topic, 1);
}

/* If the document no longer finds all of the subject's rows in it, none of it is known to be
 * another's. */
static struct split weigh(struct claim *claim, const struct log_record *record, log_position mark)
{
    size_t rows = bag_count(&claim->positions, record->position);
    if (rows > 0)
        note_topic(claim, record);
    else if (claim->is_narrow)
        return (struct split){0};
    bool is_streams = takes(claim, record) ||
                      (record->type == LOG_MESSAGE && record->party == claim->stream->owner &&
                       map_find(&claim->former_topics, record->topic));
    struct split found = is_streams ? split(claim, record) : (struct split){0};
    bool was_shortened =
        record->type != LOG_OUTPUT && mark != LOG_START && record->reference == mark;
    return found.theirs < rows && !was_shortened ? (struct split){rows, rows} : found;
}

bool claim_covers_message(struct claim *claim, const struct log_record *record)
{
    return weigh(claim, record, LOG_START).theirs > 0;
}

/* Each reading that stays keeps what parted it from the one before. False if the readings are not
 * successive parts of the payload. */
static bool cut(struct claim *claim, const struct log_record *record, size_t count)
{
    struct buffer *out = &claim->scratch;
    const char *done = record->payload.data;
    bool has_kept = false;
    out->length = 0;
    for (size_t i = 0; i < count; i++) {
        struct dissected reading = dissector_get(&claim->dissector, i);
        if (reading.place.length == 0)
            return false;
        bool stays = !is_theirs(claim, record, &reading);
        if (i == 0 || (stays && has_kept))
            buffer_append_slice(out, slice_between(done, reading.place.data));
        if (stays)
            buffer_append_slice(out, reading.place);
        has_kept |= stays;
        done = reading.place.data + reading.place.length;
    }
    buffer_append_slice(out, slice_between(done, record->payload.data + record->payload.length));
    return true;
}

enum log_verdict claim_judge(struct claim *claim, struct log_record *record, log_position mark)
{
    struct split before = weigh(claim, record, mark);
    if (before.theirs == 0)
        return LOG_KEEP;
    if (before.theirs == before.all || !cut(claim, record, before.all))
        return LOG_REDACT;
    record->payload = buffer_slice(&claim->scratch);
    record->reference = mark;
    struct split after = split(claim, record);
    return after.theirs == 0 && after.all == before.all - before.theirs ? LOG_REPLACE : LOG_REDACT;
}

bool claim_covers_reject(struct claim *claim, const struct batch *rejects, size_t row)
{
    struct log_record record = {
        .type = LOG_MESSAGE,
        .time = batch_cell(rejects, REJECT_RECEIVED, row).integer,
        .topic = batch_text(rejects, REJECT_TOPIC, row),
        .payload = batch_text(rejects, REJECT_PAYLOAD, row),
    };
    if (reread_posted_device(claim->stream, record.topic, &claim->scratch)) {
        record.type = LOG_READING;
        record.topic = buffer_slice(&claim->scratch);
    } else if (bag_count(&claim->pieces, hash_piece(&record, record.payload)) > 0) {
        return true;
    } else if (bag_count(&claim->bystanders, hash_piece(&record, record.payload)) > 0) {
        return false;
    }
    size_t count = dissector_read(&claim->dissector, &record);
    for (size_t i = 0; i < count; i++) {
        struct dissected reading = dissector_get(&claim->dissector, i);
        if (is_theirs(claim, &record, &reading)) {
            note_topic(claim, &record);
            return true;
        }
    }
    return false;
}
