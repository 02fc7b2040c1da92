/* Tells the device and time of each reading in a message, as refining would, and also of those that
 * it would reject. It touches no table. One thread, which need not be the refinery's. */
#pragma once

#include "refine/payload/payload.h"
#include "refine/row.h"

struct dissected {
    struct slice device; /* empty if it cannot be told */
    int64_t time;        /* its own if that can be read, else its first arrival */
    bool is_doubtful;    /* its text was to name the device, and is broken or names none */
    struct slice source; /* what a reject shows of it */
    struct slice place;  /* its part of the payload, or empty if it is no single part */
};

struct dissector {
    struct stream_spec spec;
    struct stream as_declared, stand_in;
    struct paths format_paths, row_paths;
    struct payload_reader reader;
    struct row_builder builder;
    struct batch row;
    struct buffer names;

    /* Of the message that is being read. */
    struct slice payload, text;
    struct row_origin origin;
    bool is_translated;
};

/* It must not move. */
void dissector_open(struct dissector *dissector, const struct document *stream);
void dissector_close(struct dissector *dissector);

/* Begins on a LOG_MESSAGE or a posted record, and returns how many readings it has. One that is
 * empty, or cannot be read at all, has one. */
size_t dissector_read(struct dissector *dissector, const struct log_record *record);
/* Its device is valid until the next call, and the rest until the next message. */
struct dissected dissector_get(struct dissector *dissector, size_t index);
