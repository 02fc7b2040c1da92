/* Written times, with a format and without. */
#include "support/unit.h"

#include "base/time_format.h"
#include "base/timestamp.h"

/* `expected` ends in Z if the text names a zone, and is NULL if it must not be read. */
static void assert_read(const char *text, bool was_read, int64_t time, bool has_zone,
                        const char *expected)
{
    CHECK(was_read == (expected != NULL), "\"%s\" was %s", text, was_read ? "read" : "not read");
    if (!was_read)
        return;
    char written[TIMESTAMP_SIZE];
    written[timestamp_format(time, written) - !has_zone] = '\0';
    CHECK(strcmp(written, expected) == 0, "\"%s\" was read as %s", text, written);
}

TEST(times_that_can_mean_one_thing_are_recognised)
{
    static const char *const cases[][2] = {
        {"31.01.2026 09:30", "2026-01-31T09:30:00"},
        {"31. 1. 2026 9.30.05", "2026-01-31T09:30:05"},
        {"2026/1/31", "2026-01-31T00:00:00"},
        {"1/31/2026 12:05:09 AM", "2026-01-31T00:05:09"},
        {"1/31/26 12:05\u202fp.m.", "2026-01-31T12:05:00"},
        {"02/02/2026", "2026-02-02T00:00:00"},
        {"31-JAN-26 9 PM", "2026-01-31T21:00:00"},
        {"31JAN2026:09:30:00", "2026-01-31T09:30:00"},
        {"3. März 2026, 09:30 Uhr", "2026-03-03T09:30:00"},
        {"January 2nd, 2026 at 9:30pm", "2026-01-02T21:30:00"},
        {"Sat, 31 Jan 2026 09:30:00 +0100 (CET)", "2026-01-31T08:30:00Z"},
        {"Sat Jan  3 09:30:00 EST 2026", "2026-01-03T14:30:00Z"},
        {"Sat Jan 31 2026 09:30:00 GMT-0330", "2026-01-31T13:00:00Z"},
        {"31/Jan/2026:09:30:00 +0000", "2026-01-31T09:30:00Z"},
        {"20260131T093000.25Z", "2026-01-31T09:30:00.250Z"},
        {"202601310930", "2026-01-31T09:30:00"},
        {"2026-01-31_09-30-00", "2026-01-31T09:30:00"},
        {"2026-12-31 24:00", "2027-01-01T00:00:00"},
        {"09:30 31/01/2026", "2026-01-31T09:30:00"},
        {"2026年1月31日 9:30", "2026-01-31T09:30:00"},
        {"01/02/2026"},
        {"26-01-31"},
        {"30/02/2026"},
        {"2026-01-31 24:01"},
        {"1769851800"},
        {"2026-01-31 13:00 AM"},
        {"2026-01-31 09:30 CST"},
        {"2026-01-31 9.5"},
        {"1.2.3"},
        {"Jan 31 09:30:00"},
        {"12.5"},
        {"2026-01-31 00:00-00:30 x"},
        {""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        int64_t time = 0;
        bool has_zone = false;
        bool was_read = time_recognise(slice_of(cases[i][0]), &time, &has_zone);
        assert_read(cases[i][0], was_read, time, has_zone, cases[i][1]);
    }
}

TEST(a_format_reads_what_it_describes_and_nothing_else)
{
    static const char *const cases[][3] = {
        {"%d/%m/%Y %H:%M", "1/2/2026  9:30", "2026-02-01T09:30:00"},
        {"%D %I:%M:%S %p", "01/02/69 12:30:00.5 am", "1969-01-02T00:30:00.500"},
        {"%FT%T.%f%z", "2026-01-31T09:30:00.000001+01:00", "2026-01-31T08:30:00.000001Z"},
        {"%a %e %B %Y %R %Z", "Sat 3 January 2026 24:00 CET", "2026-01-03T23:00:00Z"},
        {"%Y%j%H", "202436623", "2024-12-31T23:00:00"},
        {"%Y-%m 100%%", "2026-02 100%", "2026-02-01T00:00:00"},
        {"%s", "1769851800.25", "2026-01-31T09:30:00.250Z"},
        {"%Y%j", "2026366"},
        {"%d/%m/%Y", "01/02/26"},
        {"%d/%m/%Y", "01/02/2026 09:30"},
        {"%s", "1769851800250"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        int64_t time = 0;
        bool has_zone = false;
        SUCCEEDS(time_format_check(cases[i][0], &err));
        bool was_read = time_format_parse(cases[i][0], slice_of(cases[i][1]), &time, &has_zone);
        assert_read(cases[i][1], was_read, time, has_zone, cases[i][2]);
    }
}

TEST(a_format_that_would_misread_is_refused)
{
    static const char *const cases[][2] = {
        {"dd/MM/yyyy", "no year"},   {"%d/%M/%Y", "no month"}, {"%F %H:%m", "month twice"},
        {"%F %I:%M", "no AM or PM"}, {"%F %q", "unknown %q"},  {"%F %", "unknown %"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        assert_int_equal(time_format_check(cases[i][0], &err), -1);
        assert_contains(err.message, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_that_can_mean_one_thing_are_recognised),
        cmocka_unit_test(a_format_reads_what_it_describes_and_nothing_else),
        cmocka_unit_test(a_format_that_would_misread_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
