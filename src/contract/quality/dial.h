/* What one meter has counted of one device. */
#pragma once

#include "contract/quality/meter.h"

/* The times at which views begin and end cut the readings' own times into eras, so that each view
 * shows all of an era or none of it. Nearly every reading is in the era that they all show. */
struct eras {
    struct edges {
        int64_t *each; /* in order, with repeats */
        size_t count, capacity;
    } froms, untils;
};

#define ERA_COMMON NEVER

void eras_add(struct eras *eras, const struct view *view);
void eras_remove(struct eras *eras, const struct view *view);
void eras_free(struct eras *eras);
/* ERA_COMMON, or else the edge at which the era of `time` begins. It must have a view. */
int64_t eras_find(const struct eras *eras, int64_t time);

struct stray {
    int64_t era;
    struct sum sum;
};

struct dial {
    struct meter *meter;
    size_t users; /* that name the device */
    union {
        struct {
            int64_t incomplete, nonconforming;
        };
        struct cover cover;
        struct {
            struct sum common;
            struct stray *strays; /* in the order of their eras */
            size_t stray_count;
        };
    };
};

void dial_free(struct dial *dial);
/* As if it had counted nothing. */
void dial_clear(struct dial *dial);

/* For METER_ROWS and METER_POOL. */
void dial_note_stray(struct dial *dial, const struct eras *eras, int64_t era, wide value);
/* Of the readings whose times the view shows. It must be among the eras' views; what was counted
 * before it was may be included or not, but always in the same way. */
struct sum dial_read_rows(const struct dial *dial, const struct view *view);

bool dial_is_zero(const struct dial *dial);
void dial_pack(struct buffer *out, const struct dial *dial);
void dial_unpack(struct reader *reader, struct dial *dial);
