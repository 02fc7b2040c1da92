/* What becomes of each format of payload. */
#include "refine/payload/translation.h"
#include "support/refining.h"

#define AT(time, fields) "{`ts`:`" time "`,`device`:`d`" fields "}"
#define AT_2023(fields) AT("2023-11-14T22:13:20Z", fields)

static const char *const json_cases[][2] = {
    {"{`a`:`-18.50`,`b`:` 64`,`c`:`0042`,`d`:`12E4`,`e`:`+4512`,`f`:`1e-3`,`g`:`9007199254740993`}",
     ROW(",`a`:-18.5,`b`:64,`c`:`0042`,`d`:`12E4`,`e`:`+4512`,`f`:0.001,`g`:`9007199254740993`")},
    {"{`a`:`007`,`c`:1.50,`d`:true,`e`:`nan`}",
     ROW(",`a`:7,`c`:`1.50`,`d`:`true`,`e`:`nan`,`c_as_number`:1.5") " + {`a`:`007`}"},
    {"{`unitId`:`4`,`version`:`1.10`,`humid`:`4`}",
     ROW(",`unitid`:`4`,`version`:`1.10`,`humid`:4")},
    {"{`n`:NaN,`q`:`nan`,`r`:``,`i`:-inf}", ROW("") " + {`r`:``}"},
    {"{`n`:`x`,`q`:1,`r`:`2`,`a`:`Infinity`}", ROW(",`q`:1,`r`:2") " + {`n`:`x`}"},
    {"{`level`:`INF`}", ROW(",`level`:`INF`")},
    {"{`l`:[1,null,{`x`:2}],`m`:[]}", ROW(",`l_0`:1,`l_2_x`:2") " + {`m`:[]}"},
    {"{`l`:[`a`,2]}", ROW(",`l_1`:2") " + {`l`:[`a`,2]}"},
    {"{`l`:[1,2,3,4,5,6,7,8,9,0,1,2,3,4,5,6,7]}",
     ROW("") " + {`l`:[1,2,3,4,5,6,7,8,9,0,1,2,3,4,5,6,7]}"},
    {"{`l`:[1,2,3,4,{`x`:nan}]}", ROW("") " + {`l`:[1,2,3,4,{`x`:null}]}"},
    {"[{`a`:1},{`a`:2}]", ROW(",`a`:1") "\n" ROW(",`a`:2")},
    {"{`a`:1}\r\n\r\n{`a`\n{`a`:2}\n",
     ROW(",`a`:1") "\n" ROW(",`a`:2") "\nthe payload is not JSON: it ends too soon at byte 4"},
    {"{ `metrics`: [{`a`:1,`timestamp`:1700000000000},{`a`:2}]}",
     AT_2023(",`a`:1") "\n" ROW(",`a`:2")},
    {"{`metrics`:[{`a`:1}],`seq`:2}", ROW(",`metrics_0_a`:1,`seq`:2")},
    {"{`metrics`:{`a`:1}}", ROW(",`metrics_a`:1")},
};

TEST(json_keeps_every_value_and_misreads_none)
{
    check_cases(json_cases, COUNT_OF(json_cases));
}

TEST(numbers_stay_numbers_whatever_came_first)
{
    static const char *const cases[][2] = {
        {"online", ROW(",`value`:`online`")},
        {"21.5", ROW(",`value`:`21.5`,`value_as_number`:21.5")},
        {"`05`", ROW(",`value`:`05`,`value_as_number`:5")},
        {"{`t`:`unavailable`,`on`:false,`id`:`a`}",
         ROW(",`on`:false,`id`:`a`") " + {`t`:`unavailable`}"},
        {"{`t`:1,`on`:2,`id`:3}", ROW(",`id`:`3`,`t`:1,`on_as_number`:2") " + {`on`:2}"},
        {"{`t`:`12E4`}", ROW("") " + {`t`:`12E4`}"},
    };
    check_cases(cases, COUNT_OF(cases));
    refining_declare("s", "{topic: s/+, fields: {a: text, b: text, n: {from: b.as_number}}}");
    static const char *const declared[][2] = {{"{`a`:1,`b`:2}", ROW(",`a`:`1`,`b`:`2`,`n`:2")}};
    check_cases(declared, 1);
}

static const char *const bundle_cases[][2] = {
    {"{`id`:`a`, `Readings`: [ {`ts`:1700000000,`t`:1}, { }, 3 ] ,`v`:2}",
     AT_2023(",`t`:1,`id`:`a`,`v`:2") "\n" ROW(",`id`:`a`,`v`:2") "\n" ROW(",`value`:3")},
    {"{`t`:9,`data`:[{`t`:1,`time`:1700000000}]}", AT_2023(",`t`:1") " + {`t`:9}"},
    {"{`data`:[{`t`:1},{`t`:2}]}", ROW(",`t`:1") "\n" ROW(",`t`:2")},
    {"{`rx`:[{`time`:1}]}", ROW(",`rx_0_time`:1")},
    {"[{`id`:`a`,`is`:`b`,`x`:{`y`:{`t`:1}}}]", ROW(",`id`:`a`,`is`:`b`,`x_y_t`:1")},
};

TEST(an_envelope_gives_its_members_to_each_reading)
{
    check_cases(bundle_cases, COUNT_OF(bundle_cases));
    refining_declare("s", "{topic: s/+, device: id, fields: {t: float, x: {from: data.0.x}}}");
    static const char *const declared[][2] = {
        {"{`id`:`d`,`values`:[{`ts`:1700000000,`t`:1}]}", AT_2023(",`t`:1")},
        {"{`id`:`d`,`data`:[{`ts`:1,`x`:1}]}", ROW(",`x`:1") " + {`data`:[{`ts`:1,`x`:1}]}"},
        {"{`id`:`d`,`t`:1,`values`:[{`ts`:1}]}", ROW(",`t`:1") " + {`values`:[{`ts`:1}]}"},
    };
    check_cases(declared, COUNT_OF(declared));
}

TEST(fields_are_found_among_paths_that_start_alike)
{
    refining_declare("s", "{topic: s/+, fields: {p: {from: [a-b, 'a[1]']}, q: {from: a.b.c}, "
                          "r: {from: é}, a_b: float, ab_c: float}}");
    static const char *const cases[][2] = {
        {"{`a-b`:1,`a`:{`b`:{`c`:2}},`é`:3,`A B`:4,`AB`:{`c`:5},`abc`:6}",
         ROW(",`p`:1,`q`:2,`r`:3,`a_b`:4,`ab_c`:5") " + {`abc`:6}"},
        {"{`a`:[null,7],`a-`:8}", ROW(",`p`:7") " + {`a-`:8}"},
    };
    check_cases(cases, COUNT_OF(cases));
}

TEST(an_int_that_converts_is_sent_whole_and_stored_as_a_float)
{
    refining_declare("s", "{topic: s/+, fields: {e: {type: int, unit: Wh, convert: kWh}}}");
    static const char *const cases[][2] = {
        {"{`e`:1500}", ROW(",`e`:1.5")},
        {"{`e`:1.5}", "field `e`: 1.5 is not a whole number (type int)"},
    };
    check_cases(cases, COUNT_OF(cases));
}

TEST(a_first_nan_leaves_a_bare_value_numeric)
{
    static const char *const cases[][2] = {
        {"nan", ROW("")},
        {"OFF", ROW("") " + {`value`:`OFF`}"},
        {" +037.50\r\n", ROW(",`value`:37.5")},
        {"21,5", ROW("") " + {`value`:`21,5`}"},
        {"\x01\x02",
         "the payload is in no format that is known; it is binary, and is kept with \\xNN escapes"},
    };
    check_cases(cases, COUNT_OF(cases));
}

TEST(text_that_only_looks_like_a_format_stays_text)
{
    static const char *const texts[] = {
        "Offline", "21,5", "-1.234,5", "1,234,567.5", "21,5 °C",   "Jan 5, 2026",    "t=21 h=40",
        "<0.5",    "a,b",  "0042",     "info",        "two words", "[INFO] started",
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        char *expected = memory_printf(AT_ARRIVAL "\"device\":\"d\",\"value\":\"%s\"}", texts[i]);
        assert_string_equal(refine_published(texts[i]), expected);
        free(expected);
    }
}

#define NOT_SENML "the payload cannot be read as SenML: "

static const char *const senml_cases[][2] = {
    {"[{`bn`:`a:`,`bt`:1.7e9,`bu`:`Cel`,`n`:`t`,`v`:1},{`n`:`t`,`t`:-20,`v`:2},"
     "{`n`:`on`,`vb`:true},{`n`:`f`,`u`:`l/s`,`v`:3,`s`:4},{`bn`:`b/`,`n`:`m`,`vs`:`7`}]",
     AT("2023-11-14T22:13:00Z", ",`bn`:`a`,`t`:2") " + {`senml`:{`t`:{`u`:`Cel`}}}\n" AT_2023(
         ",`bn`:`a`,`t`:1,`on`:true,`f`:3,`f_sum`:4") " + "
                                                      "{`senml`:{`t`:{`u`:`Cel`},`f`:{`u`:`l/"
                                                      "s`}}}\n" AT_2023(",`bn`:`b`,`m`:`7`")},
    {"[{`bv`:10,`bver`:10},{`n`:`t`,`t`:-60,`v`:0.5,`x`:1}]",
     AT("2025-03-14T09:29:00Z", ",`t`:10.5") " + {`senml`:{`t`:{`x`:1}}}"},
    {"[{`n`:`urn:dev:ow:10e2:t`,`v`:1,`t`:1700000000000}]",
     AT_2023(",`bn`:`urn:dev:ow:10e2`,`t`:1")},
    {"[{`bn`:`a`,`v`:1}]", ROW(",`bn`:`a`,`value`:1")},
    {"[{`n`:`t`,`v`:1,`must_`:1}]",
     NOT_SENML "a key that ends in _ must be understood, and is not"},
    {"[{`bver`:11,`n`:`t`,`v`:1}]", NOT_SENML "its version is newer than 10"},
    {"[{`n`:`t`,`v`:1,`room`:`x`}]", ROW(",`n`:`t`,`v`:1,`room`:`x`")},
    {"[{`t`:1,`v`:2}]", ROW(",`t`:1,`v`:2")},
};

TEST(senml_is_resolved_and_grouped)
{
    check_cases(senml_cases, COUNT_OF(senml_cases));
}

#define TIMES_4(text) text text text text

static const char *const xml_cases[][2] = {
    {"<?xml version='1.0'?>\n<r xmlns='urn:x' id='07'><ts>1700000000</ts>\n"
     "<t unit='C'> 21.5 </t><a><ok>true</ok></a><n>a &amp; <![CDATA[<b>]]></n></r>",
     AT_2023(",`id`:`07`,`t_unit`:`C`,`t`:21.5,`a_ok`:true,`n`:`a & <b>`")},
    {"<t>3</t>", ROW(",`t`:3")},
    {"<r><t>1</t><t>2</t></r>", ROW(",`t`:1,`t_1`:2")},
    {"<rs id='x'><r t='1'/></rs>", ROW(",`id`:`x`,`t`:1")},
    {"<all><r><t>1</t></r><r><t>2</t></r></all>", ROW(",`t`:1") "\n" ROW(",`t`:2")},
    {"<r>" TIMES_4(TIMES_4("<t>nan</t>")) "<t>5</t></r>", ROW("") " + {`t.16`:`5`}"},
    {"<?xml version='1.0' encoding='ISO-8859-1'?><n>\xe5</n>", ROW(",`n`:`å`")},
    {"<!DOCTYPE r [<!ENTITY e 'x'>]><r>&e;</r>", "the XML is not taken: it has a DOCTYPE"},
    {"<r><t>1</r>", "the payload is not XML: mismatched tag at byte 9"},
    {TIMES_4(TIMES_4("<a><b><c>")), "the XML is not taken: it is nested more than 32 deep"},
};

TEST(xml_is_read_as_paths)
{
    check_cases(xml_cases, COUNT_OF(xml_cases));
}

static const char *const csv_cases[][2] = {
    {"time,t,n\r\n1700000000,1.5,`a,b`\r\n\r\n,,c\r\n1,2\r\n",
     AT_2023(",`t`:1.5,`n`:`a,b`") "\n" ROW(
         ",`n`:`c`") "\nthe line of CSV has 2 values, and its header 3"},
    {"t;n\n1,5;a,b", ROW(",`t`:1.5,`n`:`a,b`")},
    {"255,128,0", ROW(",`value_0`:255,`value_1`:128,`value_2`:0")},
    {"21.5,40,ok", ROW(",`value_0`:21.5,`value_1`:40") " + {`value`:[`21.5`,`40`,`ok`]}"},
    {"\t1\t2\n3\tnan\t4", ROW(",`value_1`:1,`value_2`:2") "\n" ROW(",`value_0`:3,`value_2`:4")},
};

TEST(a_line_that_starts_with_a_time_is_csv)
{
    assert_contains(refine_published("2025-01-31 10:00:00,21.5"), "\"value_1\":21.5");
}

TEST(csv_is_named_by_its_header_or_positions)
{
    check_cases(csv_cases, COUNT_OF(csv_cases));
}

TEST(csv_follows_the_declared_fields)
{
    refining_declare("s", "{topic: s/+, time: at, device: id, fields: "
                          "{t: {from: a.t}, on: bool, note: {type: text, optional: true}}}");
    static const char *const cases[][2] = {
        {"1700000000,d,1.5,ON,007", AT_2023(",`t`:1.5,`on`:true,`note`:`007`")},
        {";d;1,5;0", ROW(",`t`:1.5,`on`:false")},
        {"on,id,x\n1,d,2", ROW(",`on`:true") " + {`x`:`2`}"},
        {"1700000000,d,1.5",
         "the line of CSV has 3 values, and the stream takes 5: at, id, a.t, on, note"},
        {",d,1,0,`a", "the line of CSV has a quote that is never closed"},
    };
    check_cases(cases, COUNT_OF(cases));
    refining_declare("s", "{topic: s/+, fields: {h: {from: 'value[1]'}}}");
    static const char *const by_position[][2] = {{",40", ROW(",`h`:40")}};
    check_cases(by_position, COUNT_OF(by_position));
}

#define NOT_A_LINE "the line is not line protocol: "

static const char *const influx_cases[][2] = {
    {"# hello\nair\\ 1,room=a\\,b,floor=4 t=1.5,n=2i,u=3u,on=T,s=`a \\`b\\`,\nc` "
     "1700000000000000000\r\n",
     AT_2023(",`measurement`:`air 1`,`room`:`a,b`,`floor`:`4`,`t`:1.5,`n`:2,`u`:3,`on`:true,`s`:`a "
             "\\`b\\`,\\nc`")},
    {"m n=9007199254740993i,t=.5 1700000000",
     AT_2023(",`measurement`:`m`,`t`:0.5") " + {`n`:9007199254740993}"},
    {"m t=9007199254740993,n=NaN 41", ROW(",`measurement`:`m`,`t`:9007199254740992,`time`:41")},
    {"m s=`a\nm t=1\nm t=warm\nm,a t=1\nm t=1 noon\nm t=1.5i",
     ROW(",`measurement`:`m`,`t`:1") "\n" NOT_A_LINE
                                     "a field has no value, or its string no end\n" NOT_A_LINE
                                     "a field is no number, boolean or string in double "
                                     "quotes\n" NOT_A_LINE
                                     "a tag such as room=hall was expected\n" NOT_A_LINE
                                     "what follows the fields is not a time in whole "
                                     "units\n" NOT_A_LINE
                                     "a field is no number, boolean or string in double quotes"},
};

TEST(line_protocol_is_read_line_by_line)
{
    check_cases(influx_cases, COUNT_OF(influx_cases));
}

TEST(a_time_that_a_format_defines_stands_in_for_the_declared_one)
{
    refining_declare("s", "{topic: s/+, time: at, fields: {t: float, measurement: text}}");
    static const char *const cases[][2] = {
        {"[{`n`:`t`,`v`:1,`t`:1700000000}]", AT_2023(",`t`:1")},
        {"m t=1 1700000000", AT_2023(",`t`:1,`measurement`:`m`")},
        {"m t=1,at=1700000000i 5", AT_2023(",`t`:1,`measurement`:`m`") " + {`point_time`:5}"},
    };
    check_cases(cases, COUNT_OF(cases));
}

#define NOT_AN_EVENT "the line is not a DOLCE event: "

static const char *const dolce_cases[][2] = {
    {"1 Temp int id 12 float v 8.5", ROW(",`event`:`Temp`,`id`:12,`v`:8.5")},
    {"1 A string s cold  store char c x\r\n\r\n2 B string s `int, a` duration d 90\n3 Ping",
     ROW(",`event`:`A`,`s`:`cold  store`,`c`:`x`") "\n" ROW(
         ",`event`:`B`,`s`:`int, a`,`d`:90") "\n" ROW(",`event`:`Ping`")},
    {"1 A pos p 53.4\\-2.9 area a 1\\2\\3 area b 1\\2\\3\\4 float v nan",
     ROW(",`event`:`A`,`p_lat`:53.4,`p_lon`:-2.9,`a_lat`:1,`a_lon`:2,`a_radius`:3,"
         "`b_lat`:1,`b_lon`:2,`b_lat2`:3,`b_lon2`:4")},
    {"1 A time ts 2023-11-14T22:13:20Z", AT_2023(",`event`:`A`")},
    {"1 A int id 1\n1 A int id 1.5\n1 A long id 1\nA int id 1\n1 A pos p 1\\2\\3",
     ROW(",`event`:`A`,`id`:1") "\n" NOT_AN_EVENT "`id`: an int is a whole number\n" NOT_AN_EVENT
                                "an attribute is a type, a name and a value, as in float v "
                                "8.5\n" NOT_AN_EVENT "it must begin with a number and a name, as "
                                "in 1 Temp\n" NOT_AN_EVENT "`p`: a pos is like 53.4\\-2.9"},
};

TEST(dolce_is_read_line_by_line)
{
    check_cases(dolce_cases, COUNT_OF(dolce_cases));
}

TEST(what_only_starts_as_dolce_does_is_read_as_before)
{
    static const char *const cases[][2] = {
        {"1 A string s a,2,3\n4,5,6",
         ROW(",`value_0`:`1 A string s a`,`value_1`:2,`value_2`:3") "\n" ROW(
             ",`value_0`:`4`,`value_1`:5,`value_2`:6,`value_0_as_number`:4")},
        {"3 apples", ROW(",`value`:`3 apples`")},
        {"2 days time to go", ROW(",`value`:`2 days time to go`")},
    };
    check_cases(cases, COUNT_OF(cases));
    refining_declare("s", "{topic: s/+, fields: {value: text}}");
    check_cases((const char *const[][2]){{"1 A int n 1", ROW(",`value`:`1 A int n 1`")}}, 1);
}

TEST(a_format_can_be_fixed)
{
    static const char *const cases[][3] = {
        {"json", "[{`n`:`t`,`v`:1}]", ROW(",`n`:`t`,`v`:1")},
        {"json", "ON", "the payload is not JSON: a value was expected at byte 0"},
        {"senml", "{`v`:1}", NOT_SENML "it is not an array"},
        {"xml", "1", "the payload is not XML: syntax error at byte 0"},
        {"csv", "21,5", ROW(",`value_0`:21,`value_1`:5")},
        {"influx", "ON", NOT_A_LINE "a field such as value=1 was expected"},
        {"dolce", "1 Ping", ROW(",`event`:`Ping`")},
        {"text", "{a", ROW(",`value`:`{a`")},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *yaml = memory_printf("{topic: s/+, format: %s}", cases[i][0]);
        refining_declare("s", yaml);
        check_cases((const char *const[][2]){{cases[i][1], cases[i][2]}}, 1);
        free(yaml);
    }
}

static size_t field_count(void)
{
    const struct stream *stream = streams_match(refining.streams, PARTY_ADMIN_ID, SLICE("s"));
    return lake_table_schema(stream->readings)->count - READING_FIRST_FIELD;
}

TEST(descriptions_make_and_fill_no_columns)
{
    refine_published("{\"level\":1}");
    struct buffer large = {0};
    buffer_append_text(&large, "{\"level\":2");
    for (int i = 0; i < STREAM_FIELDS_MAX; i++)
        buffer_printf(&large, ",\"k%d\":{\"schema\":{\"type\":\"string\"}}", i);
    buffer_append_byte(&large, '}');
    const char *const descriptions[][2] = {
        {"s/bridge/logging", "{\"level\":3,\"message\":\"a\",\"from\":\"b\"}"},
        {"s/bridge/health", "{\"level\":4,\"devices\":{\"0x1\":{\"leaves\":1}}}"},
        {"s/sensor/d/config", "{\"name\":\"a\",\"unit\":\"b\",\"level\":5}"},
        {"s/d", buffer_text(&large)},
    };
    for (size_t i = 0; i < COUNT_OF(descriptions); i++) {
        const char *seen = refine_as(PARTY_ADMIN_ID, descriptions[i][0], descriptions[i][1]);
        assert_contains(seen, "\"} + {");
        assert_contains(seen, descriptions[i][1]);
    }
    assert_contains(refine_as(PARTY_ADMIN_ID, "s/d/debug", "\x1b[0m[D] a, 1"), "+ {\"value\":");
    assert_contains(
        refine_as(PARTY_ADMIN_ID, "s/z2m/bridge/devices", "[{\"a\":\"x\"},{\"a\":\"y\"}]"),
        "+ {\"value\":[{");
    assert_int_equal(field_count(), 1);

    const char *const topics[] = {"s/bridge/pier", "s/d/info", "s/d/log"};
    for (size_t i = 0; i < COUNT_OF(topics); i++)
        assert_contains(refine_as(PARTY_ADMIN_ID, topics[i], "{\"t\":1,\"a\":\"x\",\"b\":\"y\"}"),
                        ",\"t\":1,");
    assert_contains(refine_as(PARTY_ADMIN_ID, "s/bridge/health", "{\"t\":1}"), ",\"t\":1}");
    buffer_free(&large);
}

TEST(a_message_is_bounded_in_readings_and_in_what_it_grows_to)
{
    struct buffer text = {0};
    for (int i = 0; i <= TRANSLATION_READINGS_MAX; i++)
        buffer_append_text(&text, "m t=1\n");
    assert_string_equal(refine_published(buffer_text(&text)),
                        "the message holds more than the limit of 10000 readings");
    text.length = 0;
    buffer_printf(&text, "<all a='%0*d'>", 1000000, 1);
    for (int i = 0; i < 100; i++)
        buffer_append_text(&text, "<r t='1'/>");
    buffer_append_text(&text, "</all>");
    assert_contains(refine_published(buffer_text(&text)), "more than 32 MB");
    buffer_free(&text);
}

static void damage_each(const char *const cases[][2], size_t count, uint64_t *seed)
{
    static const char damage[] = "\"\\{}[]<>/,;:=.-e0 n\n\t\x01\xc3";
    for (size_t i = 0; i < count * 400; i++) {
        const char *sound = cases[i % count][0];
        size_t length = strlen(sound) - (i % 5 ? 0 : random_below(seed, (uint32_t)strlen(sound)));
        /* Of the exact size, so that the sanitizer sees any read past the end. */
        char *text = memory_resize(NULL, length, 1);
        for (size_t at = 0; at < length; at++)
            text[at] = (char)(sound[at] == '`' ? '"' : sound[at]);
        for (uint32_t left = random_below(seed, 3); left > 0; left--)
            text[random_below(seed, (uint32_t)length)] =
                damage[random_below(seed, sizeof damage - 1)];
        struct log_record record = refining_message(PARTY_ADMIN_ID, "s/d", "");
        record.payload = (struct slice){text, length};
        const char *seen = refine_all(&record, 1);
        /* Only what was sent as JSON can be broken JSON. */
        CHECK(*seen && (!strstr(seen, "not JSON") || memchr(text, '{', length) ||
                        memchr(text, '[', length)),
              "%.*s: %s", (int)length, text, seen);
        free(text);
    }
}

TEST(a_damaged_payload_is_a_reading_or_a_reject)
{
    uint64_t seed = 1;
    damage_each(json_cases, COUNT_OF(json_cases), &seed);
    damage_each(bundle_cases, COUNT_OF(bundle_cases), &seed);
    damage_each(senml_cases, COUNT_OF(senml_cases), &seed);
    damage_each(xml_cases, COUNT_OF(xml_cases), &seed);
    damage_each(csv_cases, COUNT_OF(csv_cases), &seed);
    damage_each(influx_cases, COUNT_OF(influx_cases), &seed);
    damage_each(dolce_cases, COUNT_OF(dolce_cases), &seed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        REFINING_TEST(json_keeps_every_value_and_misreads_none),
        REFINING_TEST(numbers_stay_numbers_whatever_came_first),
        REFINING_TEST(an_envelope_gives_its_members_to_each_reading),
        REFINING_TEST(fields_are_found_among_paths_that_start_alike),
        REFINING_TEST(an_int_that_converts_is_sent_whole_and_stored_as_a_float),
        REFINING_TEST(a_first_nan_leaves_a_bare_value_numeric),
        REFINING_TEST(text_that_only_looks_like_a_format_stays_text),
        REFINING_TEST(senml_is_resolved_and_grouped),
        REFINING_TEST(xml_is_read_as_paths),
        REFINING_TEST(a_line_that_starts_with_a_time_is_csv),
        REFINING_TEST(csv_is_named_by_its_header_or_positions),
        REFINING_TEST(csv_follows_the_declared_fields),
        REFINING_TEST(line_protocol_is_read_line_by_line),
        REFINING_TEST(a_time_that_a_format_defines_stands_in_for_the_declared_one),
        REFINING_TEST(dolce_is_read_line_by_line),
        REFINING_TEST(what_only_starts_as_dolce_does_is_read_as_before),
        REFINING_TEST(a_format_can_be_fixed),
        REFINING_TEST(descriptions_make_and_fill_no_columns),
        REFINING_TEST(a_message_is_bounded_in_readings_and_in_what_it_grows_to),
        REFINING_TEST(a_damaged_payload_is_a_reading_or_a_reject),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
