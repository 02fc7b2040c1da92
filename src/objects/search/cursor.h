/* Where a search has come to. It holds only what its caller may see, and every page is judged
 * afresh, so it needs to be neither secret nor signed. */
#pragma once

#include "objects/search/lookup.h"

/* A zeroed one is at the start. */
struct search_cursor {
    struct buffer source;  /* the bucket or the stream: see search_enter */
    struct buffer choices; /* that were made in planning, to be made again */
    struct buffer name;    /* of the range that `mark` is in */
    struct term_mark mark;
};

void search_cursor_free(struct search_cursor *cursor);

/* `question` stands for what was asked, and ties the text to that. */
void search_cursor_write(const struct search_cursor *cursor, uint64_t question, struct buffer *out);
int search_cursor_read(struct search_cursor *cursor, uint64_t question, const char *text,
                       struct error *err);
