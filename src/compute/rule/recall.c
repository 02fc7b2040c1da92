/* Keeps what terms remember, whichever kind it is. */
#include "compute/rule/term.h"

void recall_reset(union recall *recall, const struct term *term, int64_t time,
                  struct states *states)
{
    if (term->function->keeps == KEEPS_WINDOW)
        window_clear(&recall->window, states);
    else if (term->function->keeps == KEEPS_TRAIL)
        trail_clear(&recall->trail, states);
    else
        recall->mark = (struct mark){.at = time};
}

/* A mark is its time (see span_pack_time), and a byte: 1 if it is set. */
void recall_pack(const union recall *recall, const struct term *term, struct buffer *out)
{
    if (term->function->keeps == KEEPS_WINDOW) {
        window_pack(&recall->window, out);
    } else if (term->function->keeps == KEEPS_TRAIL) {
        trail_pack(&recall->trail, out);
    } else {
        span_pack_time(out, &(int64_t){TIMESTAMP_MIN}, recall->mark.at);
        buffer_append_byte(out, recall->mark.is_set);
    }
}

void recall_unpack(union recall *recall, const struct term *term, struct reader *reader,
                   struct states *states)
{
    if (term->function->keeps == KEEPS_WINDOW) {
        window_unpack(&recall->window, term->function->fold, reader, states);
    } else if (term->function->keeps == KEEPS_TRAIL) {
        trail_unpack(&recall->trail, reader, states);
    } else {
        recall->mark.at = span_unpack_time(reader, &(int64_t){TIMESTAMP_MIN});
        recall->mark.is_set = reader_byte(reader) != 0;
    }
}
