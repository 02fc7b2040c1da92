#include "contract/quality/card.h"

#include "base/clock.h"
#include "contract/quality/meter.h"

#include <math.h>

#define GAUGE_FOLLOWS 0 /* in place of a row's slot, which is stored as one more */

enum {
    HAS_MINIMUM = 1,
    HAS_MAXIMUM = 2,
};

static const char *const measure_names[QUALITY_MEASURES] = {"completeness", "conformity",
                                                            "availability", "age", "currency"};

static void pack_bounds(struct buffer *card, double minimum, double maximum)
{
    buffer_append_byte(card, (isfinite(minimum) ? HAS_MINIMUM : 0) |
                                 (isfinite(maximum) ? HAS_MAXIMUM : 0));
    if (isfinite(minimum))
        buffer_append(card, &minimum, sizeof minimum);
    if (isfinite(maximum))
        buffer_append(card, &maximum, sizeof maximum);
}

void card_begin(struct buffer *card, const struct quality_terms *terms)
{
    buffer_append_varint(card, terms->metric_count);
    for (enum quality_measure measure = 0; measure < QUALITY_MEASURES; measure++) {
        double level = terms->is_promised[measure] ? terms->levels[measure] : HUGE_VAL;
        if (card_is_share(measure))
            pack_bounds(card, level, HUGE_VAL);
        else
            pack_bounds(card, -HUGE_VAL, level / MILLISECOND);
    }
    for (size_t i = 0; i < terms->metric_count; i++) {
        buffer_append_sized(card, slice_of(terms->metrics[i].name));
        pack_bounds(card, terms->metrics[i].minimum, terms->metrics[i].maximum);
    }
}

void card_begin_gauge(struct buffer *card, uint64_t gauge)
{
    buffer_append_varint(card, GAUGE_FOLLOWS);
    buffer_append_varint(card, gauge);
}

void card_add(struct buffer *card, size_t slot, const struct sum *sums, size_t width)
{
    buffer_append_varint(card, slot + 1);
    sums_pack(card, sums, width);
}

void card_open(struct card_reader *card, struct slice bytes)
{
    *card = (struct card_reader){.reader.rest = bytes};
    struct reader *reader = &card->reader;
    uint64_t metrics = reader_varint(reader);
    reader->failed |= metrics > CHARTER_METRICS_MAX;
    card->width = reader->failed ? 0 : QUALITY_MEASURES + metrics;
    for (size_t i = 0; i < card->width; i++) {
        struct promise *promise = &card->promises[i];
        struct slice name =
            i < QUALITY_MEASURES ? slice_of(measure_names[i]) : reader_sized(reader);
        *promise = (struct promise){name, -HUGE_VAL, HUGE_VAL};
        uint8_t bounds = reader_byte(reader);
        if (bounds & HAS_MINIMUM)
            reader_copy(reader, &promise->minimum, sizeof promise->minimum);
        if (bounds & HAS_MAXIMUM)
            reader_copy(reader, &promise->maximum, sizeof promise->maximum);
    }
}

bool card_next(struct card_reader *card)
{
    while (reader_has_more(&card->reader)) {
        uint64_t mark = reader_varint(&card->reader);
        if (mark != GAUGE_FOLLOWS) {
            card->slot = mark - 1;
            sums_unpack(&card->reader, card->sums, card->width);
            return !card->reader.failed;
        }
        card->gauge = reader_varint(&card->reader);
    }
    return false;
}

/* One division each, so that a level which is met exactly is not missed by a rounding. */
double card_mean(struct sum sum, size_t measure)
{
    if (sum.count == 0)
        return NAN;
    if (card_is_share(measure))
        return (double)((sum.count - sum.total) * 100) / (double)sum.count;
    wide unit = measure < QUALITY_MEASURES ? MILLISECOND : METER_SCALE;
    return (double)sum.total / (double)(sum.count * unit);
}

bool card_breaks(const struct promise *promise, double mean)
{
    return mean < promise->minimum || mean > promise->maximum;
}
