/* The running sums of one stream, by device. A message is counted here once, however many contracts
 * cover it, and each contract takes differences when it needs them. A personal stream has a further
 * gauge for each purpose, which counts only the messages that have a grant. Not thread-safe. */
#pragma once

#include "contract/quality/dial.h"
#include "contract/quality/stint.h"

/* A device that no contract names gets no slot once so many have been heard. */
#define GAUGE_DEVICES_MAX 100000
/* For those, and for rejects whose device cannot be known. */
#define GAUGE_SLOT_OF_OTHERS 0

struct dials {
    struct dial *each;
    size_t count, capacity;
};

struct gauge_device {
    size_t slot; /* which stands for it in all that is stored */
    int64_t messages;
    struct sum age, currency;
    struct dials dials[METER_KINDS];
};

/* The devices' real names by slot, at one moment. Immutable. */
struct gauge_names {
    atomic_int references;
    struct buffer text;
    size_t count;
    struct slice each[];
};

/* A device's slots are a chain, which begins with the one that has its name and ends with zero. */
struct gauge_stint {
    struct stint stint;
    size_t first, next;
};

struct gauge {
    uint64_t id; /* its stream's, or one from a rider */
    uint64_t stream;
    struct gauge *next; /* the stream's own gauge is followed by those of its purposes */
    bool is_sealed;     /* of its own, while the stream is personal: it counts and shows nothing */
    size_t users;
    size_t claims;         /* see room.h */
    uint64_t takes;        /* changes whenever it counts, and is never zero */
    log_position position; /* what lies before this has been counted */
    int64_t time;          /* a message that arrived before this counts as arriving now */
    int64_t read_at;       /* no roll has taken from the dials since */
    bool is_saved;
    size_t saved_slots;

    struct map by_name;
    struct gauge_device **devices; /* by slot */
    size_t device_count, device_capacity;
    size_t heard; /* those with a message: a contract can name any number that do not exist */
    struct gauge_names *names; /* as last asked for */

    /* Only under a purpose. */
    struct grants *grants;    /* NULL until it is given some, which must be before it counts */
    struct grants *tenancies; /* which part the grants of tenants who agree alike; or NULL */
    uint64_t grants_serial, subjects_version; /* for the board to tell if those are out of date */
    struct gauge_stint *stints;               /* by slot */
    size_t stint_capacity;
    struct map namesakes; /* holds the devices that are not first in their chains */

    struct map meters; /* by a hash of their descriptions */
    struct eras eras;
    size_t coarse_views;

    /* What follows is worked out from the above, and from the table. */
    bool is_bound;
    struct document *document;
    struct schema *schema;
    struct judge strictest;
    struct buffer suspects;
    struct specimen specimen;
};

/* `gauge` is zeroed. */
void gauge_open(struct gauge *gauge, uint64_t id);
void gauge_close(struct gauge *gauge);

static inline bool gauge_has_purpose(const struct gauge *gauge)
{
    return gauge->id >= RIDER_GAUGE_MIN;
}

/* Whether the view, which may be NULL, has a fixed set of slots, whose clocks start with it. */
static inline bool gauge_has_slots_for(const struct gauge *gauge, const struct view *view)
{
    return view && view->names_devices && !gauge_has_purpose(gauge);
}

/* Adds the device if it is new. */
struct gauge_device *gauge_device(struct gauge *gauge, struct slice name);
/* For a zeroed device that will not move. */
void gauge_add_slot(struct gauge *gauge, struct gauge_device *device);
struct slice gauge_slot_name(const struct gauge *gauge, size_t slot);
/* Forgets all but usage. Each of its rolls must be wiped too. */
void gauge_wipe(struct gauge *gauge, size_t slot);
/* Release the result, on any thread. */
struct gauge_names *gauge_names(struct gauge *gauge);
void gauge_names_release(struct gauge_names *names);

/* The meter for an order, with dials on the devices of its view, until it is left. */
struct meter *gauge_join(struct gauge *gauge, const struct meter_order *order);
void gauge_leave(struct gauge *gauge, struct meter *meter, const struct view *view);
/* Has readings told apart by whether the view shows their times, until it is removed. */
void gauge_add_view(struct gauge *gauge, const struct view *view);
void gauge_remove_view(struct gauge *gauge, const struct view *view);
/* NULL if the meter has none there. */
struct dial *gauge_dial(const struct gauge_device *device, const struct meter *meter);

/* Takes references, and closes each stint whose grant has changed. `tenancies` is NULL if they have
 * not. */
void gauge_grant(struct gauge *gauge, const struct grants *grants, const struct grants *tenancies,
                 int64_t now);
/* Of a reading or a reject; NULL if it has none. */
const struct grant *gauge_find_grant(const struct grants *grants, const struct batch *messages,
                                     size_t row);
/* The slot for a message with that grant and own time. Without room, that may be the others'. */
struct gauge_device *gauge_stint(struct gauge *gauge, struct slice name, const struct grant *grant,
                                 int64_t time, bool has_room);
/* A further slot of that name, whose stint is zeroed. */
struct gauge_device *gauge_add_stint(struct gauge *gauge, struct slice name);

/* A reject may have none, and then goes by its arrival. */
static inline int64_t gauge_own_time(const struct batch *messages, size_t row)
{
    size_t column = batch_has(messages, READING_TS, row) ? READING_TS : READING_RECEIVED;
    return batch_cell(messages, column, row).integer;
}

/* A place in an observation. */
struct gauge_place {
    size_t reading, reject;
};

struct gauge_intake {
    const struct observation *observation;
    struct gauge_place from, until;
    int64_t now;    /* when the readings go on the feed; zero for as they arrived */
    size_t slots;   /* a new device gets none past so many */
    bool is_stored; /* they are from the past, and may have met other limits than today's */
};

void gauge_take(struct gauge *gauge, const struct gauge_intake *intake);

/* The names of the slots from `saved_slots` on. */
void gauge_pack_names(struct buffer *out, const struct gauge *gauge);
void gauge_unpack_names(struct reader *reader, struct gauge *gauge, size_t first_slot);
void gauge_pack(struct buffer *out, struct gauge *gauge);
/* Its names must have been unpacked, and its meters joined. */
void gauge_unpack(struct reader *reader, struct gauge *gauge);
