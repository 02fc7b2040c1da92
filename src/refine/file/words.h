/* What a column's heading says about it. */
#pragma once

#include "base/time_format.h"

/* Of a time that is spread over columns. */
enum time_role {
    ROLE_MOMENT, /* a date, perhaps with all the rest */
    ROLE_YEAR,
    ROLE_MONTH,
    ROLE_DAY,
    ROLE_DAY_OF_YEAR,
    ROLE_CLOCK,
    ROLE_HOUR,
    ROLE_MINUTE,
    ROLE_SECOND,
    ROLE_MERIDIEM,
    ROLE_ZONE,
    ROLES,
};

enum likeness {
    LIKENESS_NONE,
    LIKENESS_SLIGHT,
    LIKENESS_FAIR,
    LIKENESS_PLAIN,
};

/* Plain for "Time (UTC)", fair for "sample_time", slight for "LastUpdated" or "end_time". */
enum likeness words_like_time(struct slice heading);
/* The part of a time that it names, or ROLES. "mm" is the month. */
enum time_role words_time_role(struct slice heading);
/* Plain for "device", fair for "meter_id" or "station", slight for "id" or "room". */
enum likeness words_like_device(struct slice heading);
/* Whether it ends as "meter_id" and "StationName" do. */
bool words_name_identifier(struct slice heading);
/* Whether it suggests codes, and not quantities: "route", "zip", "SystemCodeNumber". */
bool words_like_code(struct slice heading);
/* Whether it suggests something that is measured or counted. */
bool words_like_quantity(struct slice heading);
/* Whether a cell such as "Total:" starts a row that sums up others. */
bool words_like_summary(struct slice text);
/* Whether one of its words is among `words`, which stand between spaces. */
bool words_include(struct slice heading, const char *words);

/* The order that it spells out, as "Date (dd/mm/yyyy)" does; or DATE_ORDERS. */
enum date_order words_date_order(struct slice heading);

/* Cuts "Temp (°C)" or "Temp [°C]" in two. With no brackets, *inside is empty. */
struct slice words_before_brackets(struct slice heading, struct slice *inside);
