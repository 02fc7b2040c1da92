/* A second way to cut text that is separated by blanks. It is for the row with an empty cell, or a
 * space in a text, where the first rows had none to show how the file writes those. */
#pragma once

#include "refine/file/layout.h"

struct spacing {
    size_t width;           /* in cells; 0 if there is no second way */
    struct dialect dialect; /* with cuts if the first rows line up; else one space parts cells */
    struct buffer line;
    struct cells cells;
};

void spacing_find(struct spacing *spacing, const struct layout *layout);
void spacing_free(struct spacing *spacing);

/* Replaces `cells` if that gives the line its full width. They are valid until the next call. */
void spacing_cut_again(struct spacing *spacing, struct slice line, struct cells *cells);
