/* Which devices, at which times, and with which optional fields: all that a view needs to know of
 * people and their consents. It is one block of memory with no pointers, so that a SQL worker can
 * use the hub's bytes as they come. Immutable. */
#pragma once

#include "base/buffer.h"

struct grant {
    int64_t from, until; /* by ts, without `until` */
    uint64_t agreed;     /* a bit for each optional field */
};

/* One device's, oldest first. None overlaps another, and none that touches another is alike. */
struct grant_list {
    const struct grant *each;
    size_t count;
};

struct grants;

/* A zeroed one is empty. */
struct grants_draft {
    struct grants_entry *entries;
    size_t count, capacity;
    struct buffer names;
};

/* Where two of a device's overlap, the one that starts first holds. */
void grants_draft_add(struct grants_draft *draft, struct slice device, struct grant grant);
/* Empties the draft. */
struct grants *grants_make(struct grants_draft *draft);

struct grants *grants_retain(const struct grants *grants);
void grants_release(struct grants *grants);

/* By its real name. Allocates nothing. */
struct grant_list grants_find(const struct grants *grants, struct slice device);

/* The one that holds at that time, or else the first that will; or NULL. */
static inline const struct grant *grant_from(struct grant_list list, int64_t time)
{
    for (size_t i = 0; i < list.count; i++)
        if (time < list.each[i].until)
            return &list.each[i];
    return NULL;
}

/* NULL if none holds at that time. */
static inline const struct grant *grant_at(struct grant_list list, int64_t time)
{
    const struct grant *grant = grant_from(list, time);
    return grant && time >= grant->from ? grant : NULL;
}

/* Devices are numbered in the order of their names. */
size_t grants_device_count(const struct grants *grants);
struct slice grants_device_name(const struct grants *grants, size_t index);
struct grant_list grants_device_list(const struct grants *grants, size_t index);

/* Grants with the same one are the same. */
uint64_t grants_identity(const struct grants *grants);
/* Whether `wide` allows all that `narrow` does. */
bool grants_cover(const struct grants *wide, const struct grants *narrow);

/* For another process of the same program. The bytes are not checked, and must not be stored. */
struct slice grants_pack(const struct grants *grants);
struct grants *grants_unpack(struct slice packed);
