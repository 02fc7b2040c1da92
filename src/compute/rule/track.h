/* What a rule knows of one device or group: its clock, what its terms remember, and whether it is
 * raised. It is the operator's state. Not thread-safe. */
#pragma once

#include "compute/rule/program.h"
#include "compute/rule/timers.h"

/* Clocks that are no further apart than this agree. */
#define TRACK_SKEW_MAX MINUTE

/* A zeroed track has had no reading. */
struct track {
    union recall *recalls; /* by term */
    int64_t clock;         /* the time of its newest reading */
    int64_t arrived;       /* when its last reading did */
    int64_t judged;        /* the time of its last instant */
    int64_t since;         /* from when `when` has held, if it is holding */
    int64_t turned_from;   /* if later than the clock: where that stood before a backlog */
    bool is_holding;
    bool is_standing;   /* its last reading was steady, and lacked only time to raise it */
    bool is_raised;     /* with `each`: in the present gap between readings */
    bool doubts_future; /* a reading from the future has misled it before */
    uint8_t stale_run;  /* how many of its last readings were too late */
    struct timer timer;
    struct buffer device; /* a group's last, for the alert of a silence */
};

/* Finds a reading's time for the track, which is its own unless that cannot be believed. It may
 * start the track afresh from there. False if the reading is too late to count. */
bool track_place(struct track *track, const struct rule *rule, int64_t *time, int64_t received,
                 struct states *states);
void track_note_device(struct track *track, struct slice device, struct states *states);

/* The next time by its own clock at which it must be judged, if no reading comes; or NEVER. */
int64_t track_next_instant(const struct track *track, const struct rule *rule);
/* The same by the hub's clock. */
int64_t track_due(const struct track *track, const struct rule *rule);

enum verdict {
    VERDICT_NONE,
    VERDICT_RAISED,
    VERDICT_CLEARED,
};

/* Applies `when`, `for` and `clear`, once the program has stepped to the instant. */
enum verdict track_judge(struct track *track, const struct rule *rule,
                         const struct program *program, const struct instant *instant);

/* Its timer is the caller's. */
void track_clear(struct track *track, const struct rule *rule, struct states *states);
void track_pack(const struct track *track, const struct rule *rule, struct buffer *out);
/* The bytes may be from another version of the rule. Nonsense fails the reader. */
void track_unpack(struct track *track, const struct rule *rule, struct reader *reader,
                  struct states *states);
