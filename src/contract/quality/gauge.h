/* The running sums of one stream, by device. A message is counted here once, however many contracts
 * cover it, and each contract takes differences when it needs them. Not thread-safe. */
#pragma once

#include "contract/quality/dial.h"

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

struct gauge {
    uint64_t stream;
    size_t users;
    size_t claims;         /* see room.h */
    uint64_t takes;        /* changes whenever it counts, and is never zero */
    log_position position; /* what lies before this has been counted */
    int64_t time;          /* a message that arrived before this counts as arriving now */
    bool is_saved;
    size_t saved_slots;

    struct map by_name;
    struct gauge_device **devices; /* by slot */
    size_t device_count, device_capacity;
    size_t heard; /* those with a message: a contract can name any number that do not exist */
    struct gauge_names *names; /* as last asked for */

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
void gauge_open(struct gauge *gauge, uint64_t stream);
void gauge_close(struct gauge *gauge);

/* Adds the device if it is new. */
struct gauge_device *gauge_device(struct gauge *gauge, struct slice name);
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
