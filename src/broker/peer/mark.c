#include "broker/peer/mark.h"

#include "mqtt/property.h"

#define NUMBERS 4
#define DIGITS_MAX 16

enum {
    FLAG_QOS = 0x03,
    FLAG_GREETING = 0x04,
};

static const char digits[] = "0123456789abcdef";

static char *write_number(char *at, uint64_t number)
{
    int count = 1;
    while (count < DIGITS_MAX && number >> 4 * count)
        count++;
    while (count-- > 0)
        *at++ = digits[number >> 4 * count & 0xf];
    *at = ' ';
    return at + 1;
}

/* The news is not copied to be joined to the numbers: the property's length is corrected. */
void mark_append(struct buffer *properties, const struct mark *mark)
{
    const uint64_t numbers[NUMBERS] = {mark->origin, mark->sequence, (uint64_t)mark->time,
                                       mark->qos | (mark->is_greeting ? FLAG_GREETING : 0)};
    char text[NUMBERS * (DIGITS_MAX + 1)];
    char *end = text;
    for (int i = 0; i < NUMBERS; i++)
        end = write_number(end, numbers[i]);
    struct slice head = slice_between(text, end);
    mqtt_property_append(
        properties,
        (struct mqtt_property){MQTT_USER_PROPERTY, .name = SLICE(MARK_PROPERTY), .text = head});
    char *length = properties->data + properties->length - head.length - 2;
    length[0] = (char)((head.length + mark->news.length) >> 8);
    length[1] = (char)(head.length + mark->news.length);
    buffer_append_slice(properties, mark->news);
}

static bool take_number(struct slice *rest, uint64_t *number)
{
    struct slice word;
    if (!slice_split(rest, ' ', &word) || !rest->data || word.length == 0 ||
        word.length > DIGITS_MAX)
        return false;
    *number = 0;
    for (size_t i = 0; i < word.length; i++) {
        const char *digit = memchr(digits, word.data[i], sizeof digits - 1);
        if (!digit)
            return false;
        *number = *number << 4 | (uint64_t)(digit - digits);
    }
    return true;
}

bool mark_take(struct slice *properties, struct mark *mark)
{
    struct reader reader = {.rest = *properties};
    struct mqtt_property first;
    if (!mqtt_property_next(&reader, &first) || first.id != MQTT_USER_PROPERTY ||
        !slice_is(first.name, MARK_PROPERTY))
        return false;
    uint64_t numbers[NUMBERS];
    for (int i = 0; i < NUMBERS; i++)
        if (!take_number(&first.text, &numbers[i]))
            return false;
    if (numbers[2] > INT64_MAX || (numbers[3] & FLAG_QOS) > 2)
        return false;
    *mark = (struct mark){numbers[0],
                          numbers[1],
                          (int64_t)numbers[2],
                          numbers[3] & FLAG_QOS,
                          numbers[3] & FLAG_GREETING,
                          first.text};
    *properties = reader.rest;
    return true;
}
