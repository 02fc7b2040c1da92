#include "contract/quality/room.h"

#include "base/memory.h"

size_t room_rows(const struct assay_ground *ground)
{
    size_t rows = 0;
    for (const struct gauge *gauge = map_first(&ground->gauges); gauge; gauge = map_next(gauge))
        rows += room_rows_of(gauge);
    return rows;
}

/* Of no streams, if there is nothing to measure. */
static struct charter charter_or_none(const struct document *document)
{
    struct charter charter;
    return document && charter_of(document, 0, &charter) ? charter : (struct charter){0};
}

/* The rows for each of the stream's devices. Those of named devices are bounded with the document
 * that names them. */
static size_t claim_of(const struct charter *charter, uint64_t stream)
{
    for (size_t i = 0; i < charter->stream_count; i++) {
        struct subject subject = charter_subject(charter, i);
        if (subject.stream == stream && !(subject.view && subject.view->names_devices))
            return charter_claim(charter, i);
    }
    return 0;
}

static const void *first_named(struct subject subject)
{
    return subject.view && subject.view->names_devices ? map_first(&subject.view->devices) : NULL;
}

void room_claim(struct assay_ground *ground, const struct document *document, bool has_come)
{
    struct charter charter = charter_or_none(document);
    for (size_t i = 0; i < charter.stream_count; i++) {
        struct subject subject = charter_subject(&charter, i);
        struct gauge *gauge = assay_ground_gauge(ground, subject.stream);
        size_t claim = claim_of(&charter, subject.stream);
        gauge->claims = has_come ? gauge->claims + claim : gauge->claims - claim;
        gauge->users = has_come ? gauge->users + 1 : gauge->users - 1;
        for (const void *named = first_named(subject); named; named = map_next(named))
            gauge_device(gauge, map_key(named));
    }
}

static size_t room_beside(const struct gauge *gauge, size_t rows)
{
    size_t others = rows - MIN(rows, room_rows_of(gauge));
    return ROOM_ROWS - MIN(others, ROOM_ROWS);
}

size_t room_slots(const struct gauge *gauge, size_t rows)
{
    return room_beside(gauge, rows) / 2 / (1 + gauge->claims);
}

/* Under a purpose, even a contract that names its devices has rows for all. */
static bool purposes_have_room(const struct gauge *own, size_t claim, size_t rows)
{
    for (const struct gauge *gauge = own->next; gauge; gauge = gauge->next)
        if (gauge->device_count * (1 + gauge->claims + claim) > room_beside(gauge, rows) / 3)
            return false;
    return true;
}

/* Agreements stop at a third, and so leave room for the devices that are yet to come. */
int room_check(const struct assay_ground *ground, const struct document *before,
               const struct document *after, struct error *err)
{
    struct charter old = charter_or_none(before);
    struct charter next = charter_or_none(after);
    size_t rows = room_rows(ground);
    for (size_t i = 0; i < next.stream_count; i++) {
        struct subject subject = charter_subject(&next, i);
        const struct gauge *found = map_find(&ground->gauges, MAP_KEY(subject.stream));
        const struct gauge *gauge = found ? found : &(const struct gauge){0};
        size_t devices = gauge->device_count;
        for (const void *named = first_named(subject); named; named = map_next(named))
            devices += !map_find(&gauge->by_name, map_key(named));
        size_t claims = gauge->claims + claim_of(&next, subject.stream);
        size_t given_up = claim_of(&old, subject.stream);
        size_t wanted = devices * (1 + claims - MIN(given_up, claims));
        bool grows = wanted > room_rows_of(gauge);
        if ((grows && wanted > room_beside(gauge, rows) / 3) ||
            (next.revision != old.revision &&
             !purposes_have_room(gauge, charter_claim(&next, i), rows)))
            return error_set(err, ERROR_TOO_LARGE,
                             "the hub has no room to measure more of the stream \"%s\": name "
                             "\"devices\" that it has, or have contracts that are over deleted",
                             subject.view->stream_name);
        rows += grows ? wanted - room_rows_of(gauge) : 0;
    }
    return 0;
}
