/* Reads TZif files (RFC 8536). */
#include "base/zone.h"

#include "base/fs.h"
#include "base/memory.h"
#include "base/reader.h"
#include "base/timestamp.h"

#include <ctype.h>

#define ZONE_DIRECTORY "/usr/share/zoneinfo"

struct transition {
    int64_t second;
    int64_t offset;
};

/* The `week`th `weekday` of `month`, where 5 is the last, at `clock` local time. */
struct yearly_change {
    int month, week, weekday;
    int64_t clock;
};

struct zone {
    struct transition *transitions; /* the first is at the beginning of time */
    size_t count;
    /* After the last transition, a rule may go on for ever. */
    bool has_summer;
    int64_t winter_offset, summer_offset;
    struct yearly_change summer_start, summer_end;
};

struct counts {
    uint64_t utc_flags, standard_flags, leaps, transitions, types, name_bytes;
};

static struct counts read_counts(struct reader *reader)
{
    if (!slice_is(reader_take(reader, 4), "TZif") || reader_byte(reader) < '2')
        reader->failed = true;
    reader_take(reader, 15);
    uint64_t counts[6];
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        counts[i] = reader_big_endian(reader, 4);
    return (struct counts){counts[0], counts[1], counts[2], counts[3], counts[4], counts[5]};
}

static void skip_after_types(struct reader *reader, struct counts counts, uint64_t time_width)
{
    reader_take(reader, counts.name_bytes + counts.leaps * (time_width + 4) +
                            counts.standard_flags + counts.utc_flags);
}

static int64_t offset_of_type(struct slice types, size_t index)
{
    struct reader reader = {.rest = types};
    reader_take(&reader, index * 6);
    return (int32_t)reader_big_endian(&reader, 4) * SECOND;
}

static void read_transitions(struct zone *zone, struct reader *reader)
{
    /* The data comes twice: with 32-bit times, then with 64-bit ones. */
    struct counts counts = read_counts(reader);
    reader_take(reader, counts.transitions * 5 + counts.types * 6);
    skip_after_types(reader, counts, 4);

    counts = read_counts(reader);
    struct reader times = {.rest = reader_take(reader, counts.transitions * 8)};
    struct reader indexes = {.rest = reader_take(reader, counts.transitions)};
    struct slice types = reader_take(reader, counts.types * 6);
    skip_after_types(reader, counts, 8);

    zone->count = indexes.rest.length + 1;
    zone->transitions = memory_new(zone->count, sizeof *zone->transitions);
    zone->transitions[0] = (struct transition){INT64_MIN, offset_of_type(types, 0)};
    for (size_t i = 1; i < zone->count; i++) {
        uint64_t high = reader_big_endian(&times, 4);
        zone->transitions[i].second = (int64_t)(high << 32 | reader_big_endian(&times, 4));
        zone->transitions[i].offset = offset_of_type(types, reader_byte(&indexes));
    }
}

static void skip_abbreviation(char **at)
{
    if (**at == '<') {
        *at += strcspn(*at, ">");
        *at += **at == '>';
        return;
    }
    while (isalpha((unsigned char)**at))
        ++*at;
}

/* [+-]hh[:mm[:ss]] */
static int64_t take_clock(char **at)
{
    bool negative = **at == '-';
    int64_t clock = labs(strtol(*at, at, 10)) * HOUR;
    for (int64_t unit = MINUTE; **at == ':'; unit /= 60)
        clock += strtol(*at + 1, at, 10) * unit;
    return negative ? -clock : clock;
}

/* ,Mm.w.d[/clock] */
static bool take_change(char **at, struct yearly_change *change)
{
    if (strncmp(*at, ",M", 2) != 0)
        return false;
    change->month = (int)strtol(*at + 2, at, 10);
    change->week = **at == '.' ? (int)strtol(*at + 1, at, 10) : 0;
    change->weekday = **at == '.' ? (int)strtol(*at + 1, at, 10) : 0;
    change->clock = 2 * HOUR;
    if (**at == '/') {
        ++*at;
        change->clock = take_clock(at);
    }
    return change->month >= 1 && change->month <= 12;
}

/* Such as GMT0BST,M3.5.0/1,M10.5.0. Its offsets count westwards. */
static void read_rule(struct zone *zone, struct slice footer)
{
    char *text = slice_copy(slice_trim(footer));
    char *at = text;
    skip_abbreviation(&at);
    zone->winter_offset = -take_clock(&at);
    skip_abbreviation(&at);
    zone->summer_offset = *at == ',' ? zone->winter_offset + HOUR : -take_clock(&at);
    zone->has_summer = take_change(&at, &zone->summer_start) && take_change(&at, &zone->summer_end);
    free(text);
}

static bool name_is_plain(const char *name)
{
    for (const char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at) && !strchr("/_+-", *at))
            return false;
    return isalpha((unsigned char)*name);
}

struct zone *zone_load(const char *name, struct error *err)
{
    struct zone *zone = memory_new(1, sizeof *zone);
    struct buffer file = {0};
    struct reader reader = {.failed = true};
    if (name_is_plain(name) &&
        fs_read_file(fs_system(), PATH_JOIN(ZONE_DIRECTORY, name), MIB, &file, err) == 0) {
        reader = (struct reader){.rest = buffer_slice(&file)};
        read_transitions(zone, &reader);
        read_rule(zone, reader.rest);
    }
    buffer_free(&file);
    if (!reader.failed)
        return zone;
    zone_free(zone);
    error_format(err, ERROR_INVALID,
                 "unknown time zone \"%s\" (use a name such as Europe/London or UTC)", name);
    return NULL;
}

void zone_free(struct zone *zone)
{
    if (zone)
        free(zone->transitions);
    free(zone);
}

static int64_t local_time_of(const struct yearly_change *change, int year)
{
    enum {
        THURSDAY = 4
    }; /* 1970-01-01 */
    int64_t first = date_to_days((struct date){year, change->month, 1});
    int64_t day = ((change->weekday - THURSDAY - first) % 7 + 7) % 7 + (change->week - 1) * 7L;
    if (day >= date_month_length(year, change->month))
        day -= 7;
    return (first + day) * DAY + change->clock;
}

static int64_t offset_by_rule(const struct zone *zone, int64_t time)
{
    int year = date_of_time(time).year;
    int64_t start = local_time_of(&zone->summer_start, year) - zone->winter_offset;
    int64_t end = local_time_of(&zone->summer_end, year) - zone->summer_offset;
    bool summer = start < end ? time >= start && time < end : time >= start || time < end;
    return summer ? zone->summer_offset : zone->winter_offset;
}

int64_t zone_offset(const struct zone *zone, int64_t time)
{
    int64_t second = time / SECOND - (time % SECOND < 0);
    size_t low = 0;
    for (size_t high = zone->count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (zone->transitions[middle].second <= second)
            low = middle;
        else
            high = middle;
    }
    if (low == zone->count - 1 && zone->has_summer)
        return offset_by_rule(zone, time);
    return zone->transitions[low].offset;
}

int64_t zone_to_utc(const struct zone *zone, int64_t local)
{
    int64_t before = zone_offset(zone, local - DAY);
    if (zone_offset(zone, local - before) == before)
        return local - before;
    int64_t after = zone_offset(zone, local + DAY);
    return zone_offset(zone, local - after) == after ? local - after : local - before;
}
