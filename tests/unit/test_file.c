/* From the text of a file to readings. */
#include "support/unit.h"

#include "base/gzip.h"
#include "refine/file/csv.h"
#include "refine/file/import.h"

#include <inttypes.h>
#include <zlib.h>

struct example {
    const char *file;
    const char *expected; /* as `summarise` writes it, or part of the error */
    enum import_option option;
    const char *value;
};

static void append_without(struct buffer *out, struct slice json)
{
    static const char *const noise[] = {
        "\"_ts\":", ",\"_device\":\"default\"", "\"_device\":", ":00Z", "\"", "{", "}"};
    while (json.length > 0) {
        size_t length = 0;
        for (size_t i = 0; i < COUNT_OF(noise) && !length; i++)
            length = slice_starts_with(json, slice_of(noise[i])) ? strlen(noise[i]) : 0;
        buffer_append(out, json.data, !length);
        json = slice_after(json, MAX(length, 1));
    }
}

/* Readings as short JSON, "!3" for an unreadable line 3, nothing for a remark. Free it. */
static char *summarise(struct slice file, enum import_option option, const char *value)
{
    struct import_options options = {0};
    struct error err;
    struct buffer out = {0};
    options.given[option] = value;
    SUCCEEDS(import_options_check(&options, &err));
    struct import *import = import_open((struct inlet_input){-1, file}, &options, NULL, &err);
    if (!import)
        return memory_printf("refused: %s", err.message);
    int result = 0;
    for (struct import_row row; (result = import_next(import, &row, &err)) > 0;) {
        buffer_append_text(&out, out.length && row.kind != IMPORT_REMARK ? " | " : "");
        if (row.kind == IMPORT_READING)
            append_without(&out, row.json);
        else if (row.kind == IMPORT_UNREADABLE)
            buffer_printf(&out, "!%" PRIu64, row.line);
    }
    SUCCEEDS(result);
    import_close(import);
    return buffer_text(&out);
}

static void check_examples(const struct example *examples, size_t count, bool are_refused)
{
    size_t failures = 0;
    for (const struct example *each = examples; each < examples + count; each++) {
        char *got = summarise(slice_of(each->file), each->option, each->value);
        if (are_refused ? strncmp(got, "refused", 7) != 0 || !strstr(got, each->expected)
                        : strcmp(got, each->expected) != 0) {
            print_error("%s\n     gave: %s\n  and not: %s\n\n", each->file, got, each->expected);
            failures++;
        }
        free(got);
    }
    assert_int_equal(failures, 0);
}

#define READS(examples) check_examples(examples, COUNT_OF(examples), false)
#define GIVES(file, expected)   \
    {                           \
        file, expected, 0, NULL \
    }
#define T1 "2026-01-31T09:30"
#define T2 "2026-01-31T10:30"

TEST(the_table_is_found_among_titles_units_and_footers)
{
    static const struct example examples[] = {
        GIVES("sep=;\nMy report;\n;\nStation:;Oslo\ntime;a\n[UTC];[°C]\n" T1 ";1,5\n\n;\nSum;1,5\n",
              T1 ",a:1.5"),
        GIVES("# made today\n# time,a\n" T1 ",1\n# pause\n" T2 ",2", T1 ",a:1 | " T2 ",a:2"),
        GIVES("\"TOA5\",\"Site\",\"CR1000\",\"1234\"\n\"TIMESTAMP\",\"RECORD\",\"V\"\n\"TS\","
              "\"RN\",\"Volts\"\n\"\",\"\",\"Avg\"\n\"" T1 "\",0,\"NAN\"\n\"" T2 "\",1,12.5\n",
              T1 ",RECORD:0 | " T2 ",RECORD:1,V:12.5"),
        GIVES("\"Plot Title: x\"\n\"#\",\"Date Time, GMT-05:00\",\"T\"\n1,01/31/26 04:30:00 AM,7\n",
              T1 ",T:7"),
        GIVES("latitude,longitude,elevation,timezone\n52.5,13.4,38.0,GMT\n\ntime,a\n" T1 ",1\n",
              T1 ",a:1"),
        GIVES("Start,2026-01-01\nName,Hall\nroom,time,a\nx," T1 ",1\n", T1 ",room:x,a:1"),
        GIVES(",time,a\n0," T1 ",1\n1," T2 ",2\n", T1 ",a:1 | " T2 ",a:2"),
        GIVES("Site,Lat,Lon,Alt,Zone\nx,1,2,3,4\nYear,Month,Day,a,b\n2026,1,31,1,2\n",
              "2026-01-31T00:00,a:1,b:2"),
        GIVES(",Hi,Low\ntime,Temp,Temp\n" T1 ",2,1\n", T1 ",Hi Temp:2,Low Temp:1"),
        GIVES(",Site,,,\ntime,a,unit,b,unit\n" T1 ",1,x,2,y\n", T1 ",a:1,unit:x,b:2,unit_2:y"),
        GIVES("time,a,b\n" T1 ",1,2\n2026-01-31 10:3", T1 ",a:1,b:2 | !3"),
        GIVES(",a\n" T1 ",1\n", T1 ",a:1"),
        GIVES("\"a\" \"time\"\n\"1\" 5 \"" T1 "\"\n", T1 ",a:5"),
        GIVES("a,b\n" T1 ",1,2\n" T2 ",3,4\n", T1 ",a:1,b:2 | " T2 ",a:3,b:4"),
        GIVES("time,10,20\n1769851800,1,2\n", T1 ",10:1,20:2"),
        GIVES(T1 ",1\n" T2 ",2\n", T1 ",column_2:1 | " T2 ",column_2:2"),
        GIVES("time,a,A\n" T1 ",1,2,\ntime,a,A\nTIME,a,a\n" T2 ",3\n",
              T1 ",a:1,a_2:2 | " T2 ",a:3"),
        GIVES("time,note\r" T1 ",\"a, \"\"b\"\"\nc\"\r" T2 ",5\" pipe\rsoon,x\r" T2 ",\"open\r",
              T1 ",note:a, \\b\\\\nc | " T2 ",note:5\\ pipe | !5 | !6"),
        GIVES("time,a\nsoon,1\n" T1 ",21,5\n" T2 ",2\n,3\n", "!2 | !3 | " T2 ",a:2 | !5"),
        GIVES("| time | a |\n|---|---|\n| " T1 " | 1 |\n", T1 ",a:1"),
        GIVES("time\t\xb0\x43\n" T1 "\t1\n", T1 ",°C:1"),
        {"x,y\n" T1 ",1\n", T1 ",a:1", IMPORT_COLUMNS, "time,a"},
        {"time,\xf2\xe5\xec\xef\n" T1 ",1\n", T1 ",темп:1", IMPORT_ENCODING, "Windows-1251"},
    };
    READS(examples);
}

TEST(text_that_is_aligned_with_spaces_is_read)
{
    static const struct example examples[] = {
        GIVES("#YY  MM DD hh mm WDIR WSPD\n#yr  mo dy hr mn degT m/s\n2026 01 31 09 30 050   "
              "MM\n2026 01 31 10 30 120  5.0\n",
              T1 ",WDIR:50 | " T2 ",WDIR:120,WSPD:5.0"),
        GIVES("time a b\n2026-01-31 09:30 1 2\n2026-01-31 10:30 33.5\n2026-01-31 10:30 3 4\n",
              T1 ",a:1,b:2 | !3 | " T2 ",a:3,b:4"),
        GIVES("Date        Time   a      b\n31.01.2026  09:30  1,5    4\n31.01.2026  10:30  -12,5  "
              "5\n",
              T1 ",a:1.5,b:4 | " T2 ",a:-12.5,b:5"),
        GIVES("2026-01-31 09:30:00,15\n2026-01-31 10:30:00,16\n",
              T1 ",column_2:15 | " T2 ",column_2:16"),
        GIVES("time a b\n" T1 " 1 2\n" T1 " 3 4\n" T2 "  5\n" T2 " 6\n" T2 " 7 8\n",
              T1 ",a:1,b:2 | " T1 ",a:3,b:4 | " T2 ",b:5 | !5 | " T2 ",a:7,b:8"),
        GIVES("date time a\n31/01/2026 9:30 AM 1,5\n", T1 ",a:1.5"),
        GIVES("Time              Air temp  Wind  Sky\n----------------  --------  ----  "
              "---\n2026-01-31 09:30       1.5        light rain\n2026-01-31 10:30              12 "
              " clear\n",
              T1 ",Air temp:1.5,Sky:light rain | " T2 ",Wind:12,Sky:clear"),
        GIVES(
            "                 time    a\n0 2026-01-31 09:30:00  1.5\n1 2026-01-31 10:30:00  NaN\n",
            T1 ",a:1.5 | " T2),
        GIVES("Oxford\n   yyyy  mm   tmax\n              degC\n   2026   1    8.4\n   2026   2    "
              "---\n",
              "2026-01-01T00:00,tmax:8.4 | 2026-02-01T00:00"),
    };
    READS(examples);
}

static void check_late_row(const char *header, const char *row, const char *late,
                           const char *ending)
{
    struct buffer text = {0};
    buffer_append_text(&text, header);
    for (int i = 0; i < 1000; i++)
        buffer_append_text(&text, row);
    buffer_append_text(&text, late);
    char *got = summarise(buffer_slice(&text), 0, NULL);
    assert_string_equal(strrchr(got, '|') + 2, ending);
    free(got);
    buffer_free(&text);
}

TEST(a_gap_or_a_space_in_a_text_may_first_come_late_in_a_file)
{
    const char *header = "            time      sky      a      b\n";
    const char *row = T1 "    clear      1      2\n";
    check_late_row(header, row, T2 "  wet fog      3      4\n", T2 ",sky:wet fog,a:3,b:4");
    check_late_row(header, row, T2 "    clear             4\n", T2 ",sky:clear,b:4");
    check_late_row(header, row, T2 "    clear      4\n", "!1002");
    check_late_row(header, row, T2 "    clear      3      4    567\n", "!1002");
    check_late_row("time a b\n", "\"2026-01-31 09:30\" 1 2\n", "\"2026-01-31 10:30\"  4\n",
                   T2 ",b:4");
}

TEST(times_are_read_however_they_are_spread_and_spelt)
{
    static const struct example examples[] = {
        GIVES("Date;Time;a\n31/01/2026;09.30.00;1\n31/01/2026;24:00;2\n",
              T1 ",a:1 | 2026-02-01T00:00,a:2"),
        GIVES("date,hour,min,a\n2026-01-31,9,30,1\n", T1 ",a:1"),
        GIVES("date,time,a\n20260131,930,1\n20260131,0,2\n", T1 ",a:1 | 2026-01-31T00:00,a:2"),
        GIVES("Date,Time,AM/PM,a\n1/31/2026,12:15,AM,1\n", "2026-01-31T00:15,a:1"),
        GIVES("date,time,a\n2026-01-31,09:30-10:00,1\n", T1 ",a:1"),
        GIVES("n,date,hour\n1,2026-01-31,1\n2,2026-01-31,2\n3,2026-01-31,3\n4,2026-01-31,20\nSum,,"
              "26\n",
              "2026-01-31T01:00,n:1 | 2026-01-31T02:00,n:2 | 2026-01-31T03:00,n:3 | "
              "2026-01-31T20:00,n:4"),
        GIVES("MTU,a\n31.01.2026 09:30 - 31.01.2026 10:30,1\n", T1 ",a:1"),
        GIVES("Month,a\n2026-02,1\n", "2026-02-01T00:00,a:1"),
        GIVES("YEAR,DOY,min,max\n2026,31,1,2\n", "2026-01-31T00:00,min:1,max:2"),
        GIVES("year,month,day,hour,a,min\n2026,Jan,31,9,1,2\n", "2026-01-31T09:00,a:1,min:2"),
        GIVES("datetime\ttz_cd\ta\n20d\t6s\t14n\n2026-01-31 04:30\tEST\t1\n", T1 ",a:1"),
        GIVES("ts,a\n1769851800000,1\n1769855400,2\n0,3\n", T1 ",a:1 | " T2 ",a:2 | !4"),
        GIVES("Date,a\n46053.39583,1\n", T1 ",a:1"),
        GIVES("Date,a\n46053.355,1\n46053.3958333333,2\n", "2026-01-31T08:31:12Z,a:1 | " T1 ",a:2"),
        GIVES("Date,a\n46053.355,1\n46053.396,2\n", "2026-01-31T08:31,a:1 | " T1 ",a:2"),
        GIVES("STATIONS_ID;MESS_DATUM;a\n44;2026013109;1\n", "2026-01-31T09:00,44,a:1"),
        GIVES("installed,sampled_at,a\n2020-01-01," T1 ",1\n", T1 ",installed:2020-01-01,a:1"),
        GIVES("date,a\n01/02/26,1\n01/13/26,2\n", "2026-01-02T00:00,a:1 | 2026-01-13T00:00,a:2"),
        {"date,a\n01/02/2026,1\n", "2026-01-02T00:00,a:1", IMPORT_DATE_ORDER, "mdy"},
        {"date,time,a\n01/02/2026,9:30,1\n", "2026-02-01T09:30,a:1", IMPORT_TIME_FORMAT,
         "%d/%m/%Y %H:%M"},
        {"date,time,a\n01/02/2026,9:30,1\n", "2026-02-01T09:30,a:1", IMPORT_TIME_FORMAT,
         "%d/%m/%Y"},
        {"p,q,r,s,a\n2026,1,31,9,1\n", "2026-01-31T09:00,a:1", IMPORT_TIME_COLUMN, "P,q,r,4"},
        {"time,a\n60,1\n", "1970-01-01T00:01,a:1", IMPORT_TIME_FORMAT, "s"},
        {"a,b\n1,2\n", "default,a:1,b:2", IMPORT_TIME_COLUMN, "none"},
    };
    READS(examples);
}

TEST(of_several_times_the_readings_own_is_taken)
{
    static const struct example examples[] = {
        GIVES("Date Local,Time Local,Date GMT,Time GMT\n2026-01-31,03:30,2026-01-31,09:30\n",
              T1 ",Date Local:2026-01-31,Time Local:03:30"),
        GIVES("TIMESTAMP,AirT_TMx\n2026-02-01 00:00:00," T1 "\n", "2026-02-01T00:00,AirT_TMx:" T1),
        GIVES("Start,End\n2026-01-31 00:00," T1 "\n", "2026-01-31T00:00,End:" T1),
        GIVES("Date,Time,a\n2026-01-31 00:00:00,1899-12-30 09:30:00,1\n", T1 ",a:1"),
        {"d,t,a\n2026-01-31,1900-01-01 09:30:00,1\n", T1 ",a:1", IMPORT_TIME_COLUMN, "d,t"},
        GIVES("time,a\n1900-01-01 09:30,1\n", "1900-01-01T09:30,a:1"),
        GIVES("date,time\n20260131,0005\n20260131,0010\n", "2026-01-31T00:05 | 2026-01-31T00:10"),
        GIVES("YYYYMMDD,H\n20260131,9\n20260131,24\n", "2026-01-31T09:00 | 2026-02-01T00:00"),
        GIVES("date,H\n2026-01-30,9\n2026-01-31,8\n",
              "2026-01-30T00:00,H:9 | 2026-01-31T00:00,H:8"),
    };
    READS(examples);
}

TEST(what_a_file_says_of_its_zone_and_its_dates_is_heeded)
{
    static const struct example examples[] = {
        GIVES("Time (Europe/Oslo),a\n" T2 ",1\n", T1 ",a:1"),
        GIVES("latitude,utc_offset_seconds\n52.5,-3600\n\ntime,a\n" T1 ",1\n", T2 ",a:1"),
        GIVES("Date (mm/dd/yy),a\n01/02/26,1\n", "2026-01-02T00:00,a:1"),
        GIVES("Datum;a\nTT.MM.JJJJ;°C\n01.02.2026;1\n", "2026-02-01T00:00,a:1"),
        GIVES("Date (mm/dd/yyyy),a\n31/01/2026,1\n", "2026-01-31T00:00,a:1"),
    };
    READS(examples);
}

TEST(an_hour_that_comes_twice_follows_the_order_of_each_device)
{
#define D "2025-10-26"
    static const struct example examples[] = {
        {"time\n" D " 01:00\n" D " 02:00\n" D " 02:00\n" D " 03:00\n",
         "2025-10-25T23:00 | " D "T00:00 | " D "T01:00 | " D "T02:00", IMPORT_ZONE, "Europe/Oslo"},
        {"time\n" D " 03:00\n" D " 02:30\n" D " 02:00\n" D " 02:30\n",
         D "T02:00 | " D "T01:30 | " D "T01:00 | " D "T00:30", IMPORT_ZONE, "Europe/Oslo"},
        {"time,device\n" D " 02:30,a\n" D " 02:10,b\n" D " 02:00,a\n" D " 02:40,b\n" D " 03:00,a\n",
         D "T00:30,a | " D "T00:10,b | " D "T01:00,a | " D "T00:40,b | " D "T02:00,a", IMPORT_ZONE,
         "Europe/Oslo"},
    };
    READS(examples);
}

TEST(a_column_has_one_type_and_one_decimal_mark)
{
    static const struct example examples[] = {
        GIVES("time;a;b\n" T1 ";1.234;1.234,5\n" T2 ";\u22121\u00a0000;(2)\n",
              T1 ",a:1234,b:1234.5 | " T2 ",a:-1000,b:-2"),
        GIVES("time,a,b\n" T1 ",\"1,234\",.5\n", T1 ",a:1234,b:0.5"),
        GIVES("time,a\n" T1 ",1.234\n", T1 ",a:1.234"),
        GIVES("time,a\n" T1 ",\"1,234\"\n" T2 ",987\n", T1 ",a:1234 | " T2 ",a:987"),
        GIVES("time;a\n" T1 ";<0,5\n" T1 ";ERR\n" T2 ";1,5\n",
              T1 ",a:<0,5 | " T1 ",a:ERR | " T2 ",a:1.5"),
        GIVES("time,a,b\n" T1 ",21.5 °C,5 kW\n" T2 ",-,9 W\n", T1 ",a:21.5,b:5 kW | " T2 ",b:9 W"),
        GIVES("time,a,b,c\n" T1 ",None,none,TRUE\n" T2 ",fire,9007199254740993,NA\n",
              T1 ",a:None,c:true | " T2 ",a:fire,b:9007199254740993"),
        {"time;a\n" T1 ";1,234\n", T1 ",a:1.234", IMPORT_DECIMAL, "comma"},
        {"time,a,b,c\n" T1 ",-999.0,x,9\n", T1 ",c:9", IMPORT_MISSING, "-999,x"},
        {"time;a;b\n" T1 ";-99,9;9\n", T1 ",b:9", IMPORT_MISSING, "-99,9"},
    };
    READS(examples);
}

TEST(a_device_column_is_guessed_only_on_good_evidence)
{
    static const struct example examples[] = {
        GIVES("time,customer_id,DeviceID\n" T1 ",1,2\n", T1 ",2,customer_id:1"),
        GIVES("time,hall\n" T1 ",x\n" T1 ",y\n" T2 ",x\n" T2 ",y\n",
              T1 ",x | " T1 ",y | " T2 ",x | " T2 ",y"),
        GIVES("date,hall\n01/12/2026,x\n01/13/2026,x\n01/12/2026,y\n01/13/2026,y\n",
              "2026-01-12T00:00,x | 2026-01-13T00:00,x | 2026-01-12T00:00,y | 2026-01-13T00:00,y"),
        GIVES("time,state\n" T1 ",x\n" T2 ",y\n", T1 ",state:x | " T2 ",state:y"),
        GIVES("time,id,sensor\n" T1 ",1,7\n" T2 ",2,7\n",
              T1 ",id:1,sensor:7 | " T2 ",id:2,sensor:7"),
        GIVES("time,device\n" T1 ",NA\n" T2 ",b\n" T2 ",\n", T1 ",NA | " T2 ",b | !4"),
    };
    READS(examples);
}

TEST(json_is_read_in_its_usual_shapes)
{
#define RECORD "{\"ts\":\"" T1 "\",\"a\":1}"
    static const struct example examples[] = {
        GIVES("// note\n[" RECORD ",\n" RECORD ",]", T1 ",a:1 | " T1 ",a:1"),
        GIVES("{\"device\":\"d\",\"units\":[{\"a\":\"m\"}],\"r\":{\"list\":[" RECORD "]}}",
              T1 ",d,a:1"),
        GIVES("1}\n" RECORD "\n{\"ts\":\n\n" RECORD, "!1 | " T1 ",a:1 | !3 | " T1 ",a:1"),
        GIVES("{\n\"ts\":1769851800,\"a\":{\"b\":\"2\"},\"c\":[{\"d\":1}],\"e\":NaN\n}",
              T1 ",a.b:2,c:[d:1]"),
        GIVES("[[1769851800,1],[1769855400,2]]", T1 ",column_2:1 | " T2 ",column_2:2"),
        GIVES("[[\"ts\",\"a\"],[1769851800,1]]", T1 ",a:1"),
        GIVES("[[" RECORD "],[],[" RECORD "]]", T1 ",a:1 | " T1 ",a:1"),
        {"{\"x\":[" RECORD "],\"y\":[" RECORD "]}", T1 ",a:1", IMPORT_RECORDS, "y"},
    };
    READS(examples);
}

TEST(a_table_in_json_is_read_by_column_or_by_key)
{
#define BOTH T1 ",a:1 | " T2 ",a:2"
#define LISTS "{\"time\":[\"" T1 "\",\"" T2 "\"],\"a\":[1,2]}"
    static const struct example examples[] = {
        GIVES(LISTS, BOTH),
        GIVES("{\"0\":{\"updated\":\"" T1 "\",\"a\":1}}", T1 ",a:1"),
        GIVES("{\"utc_offset_seconds\":3600,\"station\":\"s\",\"hourly\":" LISTS "}",
              "2026-01-31T08:30,s,a:1 | " T1 ",s,a:2"),
        {"{\"hourly\":" LISTS ",\"daily\":" LISTS "}", BOTH, IMPORT_RECORDS, "daily"},
        GIVES("{\"ts\":{\"0\":1769851800,\"1\":1769855400},\"a\":{\"0\":1,\"1\":2}}", BOTH),
        GIVES("{\"a\":{\"1769851800000\":1,\"1769855400000\":2}}", BOTH),
        GIVES("{\"" T1 "\":{\"a\":1},\"" T2 "\":{\"a\":2}}", BOTH),
        GIVES("{\"columns\":[\"a\"],\"index\":[1769851800,1769855400],\"data\":[[1],[2]]}", BOTH),
        GIVES("{\"columns\":[{\"name\":\"ts\"},{\"name\":\"a\"}],\"rows\":[[1769851800,1]]}",
              T1 ",a:1"),
        GIVES("{\"series\":[{\"tags\":{\"device\":\"d\"},\"columns\":[\"time\",5],\"values\":[["
              "1769851800,1]]}]}",
              T1 ",d,5:1"),
        GIVES("{\"ts\":1769851800,\"t\":[1,2],\"a\":[3,4]}", T1 ",t:[1,2],a:[3,4]"),
    };
    READS(examples);

    char *file = memory_printf("{\"ts\":[1769851800],\"%02000d\":[1]}", 0);
    check_examples(&(struct example)GIVES(file, "name has more than"), 1, true);
    free(file);
}

TEST(what_is_ambiguous_or_unreadable_is_refused_with_its_cause)
{
    static const struct example examples[] = {
        GIVES("date,a\n01.02.2026 09:30,1\n", "--time-format such as \"%d.%m.%Y %H:%M\""),
        GIVES("date,a\n13/02/2026,1\n02/14/2026,1\n", "two orders"),
        GIVES("date,a\n24-01-13,1\n", "dmy, mdy or ymd"),
        GIVES("time,a\n" T1 ",\"1,234\"\n", "line 2: \"1,234\""),
        GIVES("time;a\n" T1 ";1.234\n", "--decimal"),
        GIVES("a,b\n1,2\n", "--time-column"),
        GIVES("time,a\n0.5,1\n1.0,2\n", "--time-format"),
        GIVES("time,a\n09:30,1\n", "--time-column"),
        GIVES("time,built,a\n" T1 " CST,2020-01-01,1\n", "CST"),
        GIVES("date,time,a\n2026-01-31,noon,1\n", "noon"),
        GIVES("time,a\n" T1 ",21,5\n" T2 ",22,5\n", "3 cells for 2 columns"),
        GIVES("time,a,b\n" T1 ",1,2\ntime,b,a\n" T2 ",2,1\n", "line 3 is a header"),
        GIVES("time air temp\n" T1 " 1\n" T2 " 22\n", "--columns"),
        GIVES("time,\xf2\xe5\xec\xef\n" T1 ",1\n", "--encoding"),
        GIVES("time,a\n", "no rows"),
        GIVES("\n", "empty"),
        GIVES("PK\x03\x04xl/workbook.xml", ".xlsx"),
        GIVES("[" RECORD ",\n{\"ts\":", "line 2"),
        GIVES("{\"x\":[" RECORD "],\"y\":[" RECORD "]}", "--records"),
        GIVES("{\"a\":{\"b\":1}}", "no array of records"),
        GIVES("{\"ts\":{\"0\":1769851800},\"a\":{\"1\":1}}", "record 1: \"a\" does not line up"),
        GIVES("{\"ts\":[1769851800],\"a\":[1,2]}", "record 2: \"a\" does not line up"),
        GIVES("{\"columns\":[\"ts\"],\"data\":[[1769851800,1]]}", "does not line up"),
        GIVES("{\"hourly\":" LISTS ",\"daily\":" LISTS "}", "--records"),
        {"time,a\n" T1 ",1\n", "only \"time\", \"a\"", IMPORT_DEVICE_COLUMN, "b"},
    };
    check_examples(examples, COUNT_OF(examples), true);
}

static void append_gzip(struct buffer *out, struct slice text)
{
    z_stream stream = {.next_in = (Bytef *)text.data, .avail_in = (uInt)text.length};
    assert_int_equal(deflateInit2(&stream, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, 0), Z_OK);
    stream.avail_out = (uInt)deflateBound(&stream, text.length);
    stream.next_out = (Bytef *)buffer_reserve(out, stream.avail_out);
    assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
    out->length += stream.total_out;
    deflateEnd(&stream);
}

TEST(a_file_of_many_windows_is_read_whole_and_settled_by_its_last_row)
{
    enum {
        ROWS = 40000
    };
    struct buffer text = {0};
    struct buffer packed = {0};
    buffer_append_text(&text, "time,note\r\n");
    for (int i = 0; i < ROWS; i++)
        buffer_printf(&text, "01/02/2026,\"%0*d€€€€€€€€\r\n€€€€€€€€€€€€\"\r\n", i % 7, 0);
    buffer_append_text(&text, "01/13/2026,x\r\n01/32/2026,x\r\n");
    append_gzip(&packed, (struct slice){text.data, text.length / 3});
    append_gzip(&packed, slice_after(buffer_slice(&text), text.length / 3));
    char *plain = summarise(buffer_slice(&text), 0, NULL);
    char *unpacked = summarise(buffer_slice(&packed), 0, NULL);
    assert_int_equal(strcmp(plain, unpacked), 0);
    assert_memory_equal(plain, "2026-01-02T", 11);
    assert_string_equal(strrchr(plain, '!'), "!80003");

    struct error err;
    size_t length = text.length;
    assert_int_equal(gzip_inflate_all(buffer_slice(&packed), length - 1, &text, &err), -1);
    assert_int_equal(err.code, ERROR_TOO_LARGE);
    SUCCEEDS(gzip_inflate_all(buffer_slice(&packed), length, &text, &err));
    free(plain);
    free(unpacked);
    buffer_free(&text);
    buffer_free(&packed);
}

TEST(any_cells_that_are_quoted_properly_come_back)
{
    uint64_t random = 4;
    struct buffer text = {0};
    struct buffer scratch = {0};
    for (int round = 0; round < 20000; round++) {
        char cells[3][8] = {0};
        text.length = 0;
        for (size_t i = 0; i < COUNT_OF(cells); i++) {
            for (size_t j = random_below(&random, sizeof cells[i]); j-- > 0;)
                cells[i][j] = "a ,\"\n\r\\"[random_below(&random, 7)];
            buffer_append_quoted(&text, slice_of(cells[i]), '"');
            buffer_append_byte(&text, i + 1 < COUNT_OF(cells) ? ',' : '\n');
        }
        struct csv csv = csv_begin(buffer_slice(&text), ',');
        for (size_t i = 0; i < COUNT_OF(cells); i++) {
            struct csv_cell cell;
            scratch.length = 0;
            assert_true(csv_next_cell(&csv, &cell));
            assert_slice_equal(csv_cell_text(&cell, &scratch), cells[i]);
        }
        assert_true(csv.has_ended && csv.rest.length == 0);
    }
    buffer_free(&text);
    buffer_free(&scratch);
}

/* Under the sanitizers, this also looks for reads past the end. */
TEST(a_damaged_file_is_refused_or_gives_readings_that_are_json)
{
    static const char *const files[] = {
        "Title\ntime;a;device\n;°C;\n31.01.2026 09:30;1,5;\"x\"\n31.01.2026 10:30;2;y\nSum;3,5;\n",
        "#YY MM DD hh a\n#yr mo dy hr m\n2026 01 31 09 MM\n2026 01 31 10 5.0\n",
        "Time              Air temp  b\n2026-01-31 09:30       1.5\n2026-01-31 10:30            "
        "2\n",
        "{\"device\":\"d\",\"r\":[" RECORD ",{\"ts\":1769851800,\"b\":{\"c\":[1,\"\\u00e9\"]}}]}",
        RECORD "\n" RECORD "\n",
        "{\"h\":" LISTS "}",
        "{\"columns\":[\"a\"],\"index\":[1769851800,1769855400],\"data\":[[1],[2]]}",
        "{\"" T1 "\":{\"a\":1},\"" T2 "\":{\"a\":2}}",
    };
    static const char bytes[] = "\0\n\r\t ,;\"\\#{}[]:.-/09eZ\xc3\xff";
    uint64_t random = 7;
    struct import_options options = {0};
    struct error err;
    SUCCEEDS(import_options_check(&options, &err));
    for (size_t round = 0; round < 8000; round++) {
        char *file = memory_copy_text(files[round % COUNT_OF(files)]);
        size_t length = round % 7 ? strlen(file) : 1 + random_below(&random, strlen(file));
        for (size_t left = 1 + random_below(&random, 4); left > 0; left--)
            file[random_below(&random, length)] = bytes[random_below(&random, sizeof bytes - 1)];
        struct import *import =
            import_open((struct inlet_input){-1, {file, length}}, &options, NULL, &err);
        for (struct import_row row; import && import_next(import, &row, &err) > 0;) {
            json_t *json = json_loadb(row.json.data, row.json.length,
                                      JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, NULL);
            CHECK(json || row.kind != IMPORT_READING, "%.*s", SLICE_ARGS(row.json));
            json_decref(json);
        }
        import_close(import);
        free(file);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_table_is_found_among_titles_units_and_footers),
        cmocka_unit_test(text_that_is_aligned_with_spaces_is_read),
        cmocka_unit_test(a_gap_or_a_space_in_a_text_may_first_come_late_in_a_file),
        cmocka_unit_test(times_are_read_however_they_are_spread_and_spelt),
        cmocka_unit_test(of_several_times_the_readings_own_is_taken),
        cmocka_unit_test(what_a_file_says_of_its_zone_and_its_dates_is_heeded),
        cmocka_unit_test(an_hour_that_comes_twice_follows_the_order_of_each_device),
        cmocka_unit_test(a_column_has_one_type_and_one_decimal_mark),
        cmocka_unit_test(a_device_column_is_guessed_only_on_good_evidence),
        cmocka_unit_test(json_is_read_in_its_usual_shapes),
        cmocka_unit_test(a_table_in_json_is_read_by_column_or_by_key),
        cmocka_unit_test(what_is_ambiguous_or_unreadable_is_refused_with_its_cause),
        cmocka_unit_test(a_file_of_many_windows_is_read_whole_and_settled_by_its_last_row),
        cmocka_unit_test(any_cells_that_are_quoted_properly_come_back),
        cmocka_unit_test(a_damaged_file_is_refused_or_gives_readings_that_are_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
