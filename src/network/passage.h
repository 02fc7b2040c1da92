/* One filter of a link, and what its topics are called on the other side. */
#pragma once

#include "base/buffer.h"

struct passage {
    char *filter, *image; /* where its messages are sent from, and where they arrive */
    size_t from, to;      /* the lengths of the prefixes that those begin with */
};

/* Those of one direction. Zeroed, it is empty. */
struct passages {
    struct passage *each;
    size_t count, capacity;
};

/* `filter` begins with `from`, which gives way to `to`. Each is empty, or ends with a slash. */
void passages_add(struct passages *passages, struct slice filter, struct slice from,
                  struct slice to);
void passages_free(struct passages *passages);

/* Both take a valid topic or filter, and set *out to the part of it that can cross, as the other
 * side has it. False if there is none. */
bool passage_carry(const struct passage *passage, struct slice filter, struct buffer *out);
bool passage_carry_back(const struct passage *passage, struct slice filter, struct buffer *out);
/* For a topic, by the first that takes it. */
bool passages_carry(const struct passages *passages, struct slice topic, struct buffer *out);
