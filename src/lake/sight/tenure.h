/* What one device's grants mean for its buckets. Private to src/lake/sight. */
#pragma once

#include "lake/sight/scene.h"

/* By its real name. A view that is not under consent has one grant, of everything. */
struct grant_list tenure_find(const struct view *view, struct slice device);

/* The bits that a grant must have agreed to for the column to have values. */
static inline uint64_t tenure_needs(const struct view *view, size_t column)
{
    return view->masks ? view->masks[column].needs : 0;
}

/* The first time at which the grants meet the needs, or NEVER. */
int64_t tenure_first_meeting(struct grant_list grants, uint64_t needs);
/* Since when they have met them with no break, or NEVER if they do not at that time. */
int64_t tenure_meeting_since(struct grant_list grants, uint64_t needs, int64_t time);

/* Draws in the ends of [*from, *until) to where there are grants. There must be some. */
void tenure_trim(struct grant_list grants, int64_t *from, int64_t *until);

enum tenure_cover {
    TENURE_NONE,
    TENURE_PART, /* a grant's edge cuts it, and changes what the view shows */
    TENURE_WHOLE,
};

/* How much they show of the scene's bucket that begins at `start`. With TENURE_WHOLE, *agreed
 * tells which of the view's fields. */
enum tenure_cover tenure_cover(const struct scene *scene, struct grant_list grants, int64_t start,
                               uint64_t *agreed);
