/* Availability. An arrival at t moves the end of a device's cover from `end` to
 * min(max(end, t) + every, t + 2 * every), and leaves a gap if t is after `end`.
 *
 * Contracts that began at different times can have different ends for ever. But the step is a shift
 * and a clamp, and so is any run of steps. So arrivals are folded once into such a run, and each
 * contract applies the runs since it joined to its own end, when it needs the result. */
#pragma once

#include "contract/quality/sum.h"

/* A time from which some contracts have yet to apply the arrivals. */
struct anchor {
    int64_t time;
    size_t users;
};

/* One way to judge availability, for all devices. */
struct rhythm {
    int64_t every;
    /* Zero to go by arrivals. Else it goes by own times, and waits this long for a reading. */
    int64_t patience;
    struct anchor *anchors; /* oldest first */
    size_t anchor_count, anchor_capacity;
};

void rhythm_hold(struct rhythm *rhythm, int64_t anchor);
void rhythm_release(struct rhythm *rhythm, int64_t anchor);
/* How many anchors have no more readings to come before them. */
size_t rhythm_passed(const struct rhythm *rhythm, int64_t now);
/* The oldest of those that has no more users than all later ones. If they move on from there, each
 * anchor that stays has more than all after it: so few stay, and a contract seldom moves. */
int64_t rhythm_first_to_weigh(const struct rhythm *rhythm, int64_t now);

/* A device's arrivals from one anchor up to the next. They take an end `e` to
 * min(least + max(e - threshold, 0), most), and leave gaps of gaps + max(threshold - e, 0). */
struct stretch {
    int64_t anchor, first, threshold, gaps, least, most;
};

/* One device's arrivals. A zeroed one has had none. */
struct cover {
    int64_t newest;
    struct stretch *stretches; /* oldest first */
    size_t count;
};

/* `arrival` is no earlier than any `now` that was given before. */
void cover_note(struct cover *cover, const struct rhythm *rhythm, int64_t arrival,
                int64_t own_time);
void cover_pack(struct buffer *out, const struct cover *cover);
void cover_unpack(struct reader *reader, struct cover *cover);

/* One device, for one contract, as of that contract's anchor. In a zeroed one the clock starts with
 * the first arrival. */
struct uptime {
    int64_t origin, end, gaps;
};

/* Applies the arrivals between two anchors. */
void uptime_apply(struct uptime *uptime, const struct cover *cover, int64_t from, int64_t until);
/* The time on its clock, as the count, and how much of that was not covered. */
struct sum uptime_read(struct uptime uptime, const struct cover *cover, const struct rhythm *rhythm,
                       int64_t anchor, int64_t now);
