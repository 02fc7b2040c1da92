#include "broker/forgetting.h"

#include "base/clock.h"

bool forgetting_covers(const struct forgetting *forgetting, const struct log_record *record)
{
    struct log_record message = *record;
    if (record->type == LOG_RETAINED) {
        message.position = record->reference;
    } else if (record->type == LOG_WILL && !record->ended) {
        struct reader reader = {.rest = record->payload};
        reader_sized(&reader); /* the name of its credential */
        message.payload = reader.rest;
        message.party = forgetting->party; /* it was its client's */
        message.position = LOG_START;
        message.time = clock_now();
    } else if (record->type != LOG_MESSAGE) {
        return false;
    }
    message.type = LOG_MESSAGE;
    return message.party == forgetting->party && message.position < forgetting->until &&
           forgetting->picks(forgetting->context, &message);
}
