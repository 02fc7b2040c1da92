/* Readings as the records that subscribers get, whether live or from the lake. Private to the
 * supplier. */
#pragma once

#include "reading/sequence.h"
#include "refine/refinery.h"

/* The room in which one is made. A zeroed notice is ready for use. */
struct notice {
    struct log_record record;
    struct buffer topic, payload;
};

void notice_free(struct notice *notice);

/* Fills in all of the record but its payload, which is enough to tell who wants it. */
void notice_address(struct notice *notice, const struct stream_readings *readings, size_t row);
/* Then adds the payload, and appends the record as log_record_pack does. */
void notice_pack(struct notice *notice, const struct stream_readings *readings, size_t row,
                 struct buffer *out);
