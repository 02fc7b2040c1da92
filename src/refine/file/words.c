#include "refine/file/words.h"

#include "base/memory.h"
#include "refine/file/cell.h"

#include <ctype.h>

#define WORDS_MAX 8

#define TIME_WORDS                                                                              \
    "ts tst time timestamp datetime date epoch unix unixtime zeit zeitstempel zeitpunkt datum " \
    "yyyymmdd yyyymmddhh aaaammjj aaaammjjhh "                                                  \
    "uhrzeit tid tidspunkt dato tijd fecha hora heure horodatage horodate ora czas aika "       \
    "时间 日期 時間 時刻 日時 日付 время дата"
#define DEVICE_WORDS                                                                             \
    "device sensor station meter vehicle logger node detector probe entity machine tracker bus " \
    "truck buoy turbine inverter asset stn stasjon stations estacion estación gerät capteur "  \
    "messstelle zähler mote"
#define NAMING_WORDS "id code no nr num number name serial key uuid"

struct words {
    struct slice list[WORDS_MAX];
    size_t count;
};

struct slice words_before_brackets(struct slice heading, struct slice *inside)
{
    *inside = SLICE("");
    if (heading.length == 0 || !strchr(")]", heading.data[heading.length - 1]))
        return heading;
    const char *last = heading.data + heading.length - 1;
    const char *open = memrchr(heading.data, *last == ')' ? '(' : '[', heading.length);
    if (!open)
        return heading;
    *inside = slice_trim(slice_between(open + 1, last));
    return slice_trim(slice_between(heading.data, open));
}

/* Full-width brackets, which start with EF, part words as others do. */
static size_t gap_length(struct slice text)
{
    uint8_t byte = (uint8_t)text.data[0];
    return byte == 0xef ? MIN(3, text.length) : byte < 0x80 && !isalnum(byte);
}

/* At punctuation, and where a capital follows a small letter. */
static struct words split(struct slice text)
{
    struct words words = {0};
    while (text.length > 0 && words.count < WORDS_MAX) {
        size_t length = 0;
        while (length < text.length && !gap_length(slice_after(text, length)) &&
               !(length > 0 && isupper((uint8_t)text.data[length]) &&
                 islower((uint8_t)text.data[length - 1])))
            length++;
        if (length > 0)
            words.list[words.count++] = (struct slice){text.data, length};
        text = slice_after(text, length > 0 ? length : gap_length(text));
    }
    return words;
}

static size_t count_among(const struct words *words, const char *known)
{
    size_t count = 0;
    for (size_t i = 0; i < words->count; i++)
        count += cell_is_one_of(words->list[i], known);
    return count;
}

bool words_include(struct slice heading, const char *words)
{
    struct words split_up = split(heading);
    return count_among(&split_up, words) > 0;
}

/* "SystemCodeNumber" must mean the same as "systemcodenumber". */
static bool holds_any(struct slice heading, const char *parts)
{
    struct slice rest = slice_of(parts);
    for (struct slice part; slice_split(&rest, ' ', &part);)
        for (size_t at = 0; at + part.length <= heading.length; at++)
            if (strncasecmp(heading.data + at, part.data, part.length) == 0)
                return true;
    return false;
}

enum likeness words_like_time(struct slice heading)
{
    struct slice inside;
    struct words words = split(words_before_brackets(heading, &inside));
    size_t count = count_among(&words, TIME_WORDS);
    if (count_among(&words, "zone elapsed duration since run travel up"))
        return LIKENESS_NONE;
    if (count > 0 && count + count_among(&words, "utc gmt local stamp and iso s ms") == words.count)
        return LIKENESS_PLAIN;
    if (holds_any(heading, "updated received inserted modified changed install birth expir") ||
        count_among(&words, "end until to stop seen max peak tmx tmn"))
        return LIKENESS_SLIGHT;
    return count > 0 || count_among(&words, "at dt t utc when valid start from created day") ||
                   holds_any(heading, "timestamp datetime")
               ? LIKENESS_FAIR
               : LIKENESS_NONE;
}

enum time_role words_time_role(struct slice heading)
{
    static const char *const names[ROLES] = {
        [ROLE_MOMENT] = "",
        [ROLE_YEAR] = "year yr yy yyyy jahr år année annee año ano anno jaar 年",
        [ROLE_MONTH] = "month mo mon mm monat måned månad mois mes mese maand 月",
        [ROLE_DAY] = "day dd dy da tag dag jour día dia giorno 日",
        [ROLE_DAY_OF_YEAR] = "doy jday yday dayofyear julian",
        [ROLE_CLOCK] =
            "time clock hhmm hrmn uhrzeit zeit tid tijd heure hora ora klokken 时间 時刻",
        [ROLE_HOUR] = "hour hh hr stunde uur timme 时 時",
        [ROLE_MINUTE] = "minute min mn mi minutes minuto minuut 分",
        [ROLE_SECOND] = "second sec ss seconds sekunde 秒",
        [ROLE_MERIDIEM] = "ampm am",
        [ROLE_ZONE] = "tz timezone",
    };
    struct slice inside;
    struct words words = split(words_before_brackets(heading, &inside));
    if (count_among(&words, "day of year") == 3)
        return ROLE_DAY_OF_YEAR;
    if (words.count == 2 && count_among(&words, "time zone utc offset") == 2 &&
        count_among(&words, "zone offset"))
        return ROLE_ZONE;
    size_t others = count_among(&words, "utc gmt local lst ending beginning cd pm of");
    for (enum time_role role = 0; role < ROLES; role++)
        if (others + 1 == words.count && count_among(&words, names[role]) == 1)
            return role;
    return ROLES;
}

enum date_order words_date_order(struct slice heading)
{
    static const char *const day = "d dd tt jj";
    struct words words = split(heading);
    for (const struct slice *word = words.list; word + 2 < words.list + words.count; word++) {
        if (!cell_is_one_of(word[2], "yy yyyy jj jjjj aa aaaa"))
            continue;
        if (cell_is_one_of(word[0], day) && cell_is_one_of(word[1], "m mm"))
            return DATE_DAY_FIRST;
        if (cell_is_one_of(word[0], "m mm") && cell_is_one_of(word[1], day))
            return DATE_MONTH_FIRST;
    }
    return DATE_ORDERS;
}

/* As in "deviceid", where nothing parts the two words. */
static void part_ending(struct words *words)
{
    static const char *const endings[] = {"id", "name", "code", "number"};
    for (size_t i = 0; words->count == 1 && i < COUNT_OF(endings); i++) {
        struct slice word = words->list[0];
        size_t stem = word.length - MIN(word.length, strlen(endings[i]));
        if (slice_is_any_case(slice_after(word, stem), endings[i]) &&
            cell_is_one_of((struct slice){word.data, stem}, DEVICE_WORDS " dev site host"))
            *words = (struct words){{{word.data, stem}, slice_after(word, stem)}, 2};
    }
}

enum likeness words_like_device(struct slice heading)
{
    /* Of a nested key, such as tags.device, the last one counts. */
    const char *dot = heading.length > 1 ? memrchr(heading.data, '.', heading.length - 1) : NULL;
    struct words words = split(heading);
    part_ending(&words);
    size_t naming = count_among(&words, NAMING_WORDS);
    bool is_one_thing = naming + 1 == words.count;
    if (is_one_thing && count_among(&words, "device dev"))
        return naming || count_among(&words, "device") ? LIKENESS_PLAIN : LIKENESS_SLIGHT;
    if (is_one_thing && count_among(&words, DEVICE_WORDS " deveui imei mpan mmsi"))
        return LIKENESS_FAIR;
    if (dot &&
        words_like_device(slice_between(dot + 1, heading.data + heading.length)) >= LIKENESS_FAIR)
        return LIKENESS_FAIR;
    size_t places = count_among(&words, "site location room host tag source mac eui dev city unit");
    return words.count > 0 && naming + places == words.count ? LIKENESS_SLIGHT : LIKENESS_NONE;
}

bool words_name_identifier(struct slice heading)
{
    struct words words = split(heading);
    part_ending(&words);
    return count_among(&words, NAMING_WORDS " deveui imei mpan mmsi") > 0;
}

bool words_like_code(struct slice heading)
{
    return words_like_device(heading) != LIKENESS_NONE || words_name_identifier(heading) ||
           words_include(heading, "zip route line version firmware model") ||
           holds_any(heading, "code serial");
}

bool words_like_quantity(struct slice heading)
{
    return !words_like_code(heading) &&
           (words_time_role(heading) != ROLES ||
            words_include(heading, "dir wdir mwd deg count value reading rain level power rh") ||
            holds_any(heading,
                      "temp humid press speed wind volt energy direction bearing heading"));
}

bool words_like_summary(struct slice text)
{
    struct words words = split(text);
    words.count = MIN(words.count, 2);
    return count_among(&words, "total totals subtotal sum summary mean average avg median min max "
                               "minimum maximum count rows records summe gesamt mittelwert totaal "
                               "totalt totale somme moyenne 合计 合計") > 0;
}
