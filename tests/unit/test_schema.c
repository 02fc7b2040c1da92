#include "catalog/keys.h"
#include "catalog/notation.h"
#include "refine/schema/translate.h"
#include "refine/stream.h"
#include "support/unit.h"

#define RECORD(fields) "{type: record, name: R, fields: [" fields "]}"
#define OBJECT(properties) "{type: object, properties: {" properties "}}"
#define INSTANT "{type: long, logicalType: timestamp-micros}"
#define DATE_TIME "{type: string, format: date-time}"

/* All are in YAML. */
struct example {
    const char *schema;
    const char *key;      /* of the document */
    const char *expected; /* there; NULL if the schema is refused */
    const char *words;    /* in the notes or the error */
};

static json_t *parse(const char *yaml)
{
    struct error err;
    json_t *list = NULL;
    char *text = memory_printf("[%s]", yaml);
    CHECK((list = notation_read_value(slice_of(text), "example", &err)), "%s", err.message);
    json_t *value = json_incref(json_array_get(list, 0));
    json_decref(list);
    free(text);
    return value;
}

static void check(const struct example *example)
{
    struct error err = {0};
    struct translation translation = {.name = "s", .topic = "t/+", .notes = json_array()};
    json_t *schema = parse(example->schema);
    json_t *document = translate_schema(schema, &translation, &err);
    json_t *expected = example->expected ? parse(example->expected) : NULL;
    json_t *found = document && example->key ? keys_get(document, example->key) : NULL;
    char *text = keys_to_text(document);
    char *notes = keys_to_text(translation.notes);
    CHECK(expected ? document && json_equal(found ? found : json_null(), expected) : !document,
          "%s gave %s %s", example->schema, text, document ? notes : err.message);
    assert_contains(document ? notes : err.message, example->words ? example->words : "");
    free(notes);
    free(text);
    json_decref(expected);
    json_decref(document);
    json_decref(schema);
    json_decref(translation.notes);
}

static void check_all(const struct example *examples, size_t count)
{
    for (size_t i = 0; i < count; i++)
        check(&examples[i]);
}

TEST(avro_types_become_fields)
{
    static const struct example examples[] = {
        {RECORD("{name: a, type: [int, 'null', double]}, {name: b, type: {type: boolean}}"),
         "fields", "{a: {type: float, from: a, optional: true}, b: {type: bool, from: b}}", NULL},
        {RECORD("{name: a, type: ['null', long]}"), "fields",
         "{a: {type: int, from: [a, a.long], optional: true}}", NULL},
        {RECORD("{name: a, type: [int, string]}"), "infer", "true", "a: not declared"},
        {RECORD("{name: v, type: int}, {name: next, type: ['null', R]}"), "fields",
         "{v: {type: int, from: v}}", "next: not declared, because its type contains itself"},
        {RECORD("{name: all, type: {type: map, values: {type: enum, name: x.E, symbols: [a]}}},"
                "{name: in, type: {type: record, name: P, namespace: x, fields: [{name: e, type: "
                "E}]}}"),
         "fields", "{in_e: {type: text, from: in.e, values: [a]}}", "its keys are not named"},
        {RECORD("{name: ts, type: {type: int, logicalType: date}}"), "fields",
         "{ts_2: {type: int, from: ts}}", "days since 1970"},
        {RECORD("{name: a_b, type: int}, {name: A__B, type: {type: long, logicalType: own}}"),
         "fields", "{a_b: {type: int, from: a_b}, a_b_2: {type: int, from: A__B}}", NULL},
        {"[" RECORD(
             "{name: v, type: int}") ", {type: record, name: M, fields: [{name: r, type: R}]}]",
         "fields", "{r_v: {type: int, from: r.v}}", "the last record"},
        {"{type: array, items: " RECORD("{name: v, type: float}") "}", "fields",
         "{v: {type: float, from: v}}", NULL},
        {RECORD("{name: v, type: Double}"), .words = "v: the type \"Double\" is not defined"},
        {RECORD("{name: v, type: [null, int]}"), .words = "write null in quotes"},
        {RECORD("{name: v, type: int}, {name: v, type: int}"), .words = "two fields"},
        {RECORD(""), .words = "names no value"},
    };
    check_all(examples, COUNT_OF(examples));
}

TEST(json_schema_keywords_become_checks)
{
    static const struct example examples[] = {
        {"{type: integer, minimum: 0, exclusiveMinimum: true, exclusiveMaximum: 9.5}", "fields",
         "{value: {type: int, from: value, min: 1, max: 9}}", NULL},
        {"{allOf: [" OBJECT("v: {type: number, maximum: 9}") ", {required: [v],"
                                                             "properties: {v: {type: integer, "
                                                             "maximum: 20, minimum: 1}}}]}",
         "fields", "{v: {type: int, from: v, min: 1, max: 9}}", NULL},
        {"{required: [v], properties: {v: {type: number}},"
         "anyOf: [{properties: {v: {minimum: 5}}}, {properties: {w: {const: 1}}, required: [w]}]}",
         "fields",
         "{v: {type: float, from: v}, w: {type: int, from: w, values: [1], optional: true}}", NULL},
        {"{oneOf: [{const: a}, {enum: [b, a, null]}]}", "fields",
         "{value: {type: text, from: value, values: [a, b], optional: true}}", NULL},
        {"{type: integer, enum: [1.0, 2, x], nullable: true}", "fields",
         "{value: {type: int, from: value, values: [1, 2], optional: true}}", NULL},
        {"{properties: {o: {type: object, required: [v], properties: {v: {type: boolean}}}}}",
         "fields", "{o_v: {type: bool, from: o.v, optional: true}}", NULL},
        {"{$ref: '#/definitions/a~1b%20c/0', definitions: {a/b c: [{$ref: '#x'}],"
         "y: {$anchor: x, type: [number, 'null'], multipleOf: 2}}}",
         "fields", "{value: {type: float, from: value, optional: true}}", "multipleOf"},
        {OBJECT("v: {type: number}, self: {$ref: '#'}, far: {$ref: 'https://example.org/a'}"),
         "infer", "true", "far: not declared, because it is described in another file"},
        {"{allOf: [{$ref: base.json}, " OBJECT("v: {type: number}") "]}", "fields",
         "{v: {type: float, from: v, optional: true}}", "another file"},
        {OBJECT("a.b: {type: number}, a: " OBJECT("b: {type: boolean}")), "fields",
         "{a_b: {type: float, from: a.b, optional: true}}", "another value has its path"},
        {"{type: number, minimum: 2, maximum: 1}", "fields",
         "{value: {type: float, from: value, min: 2}}", "is left out"},
        {OBJECT("v: {$ref: '#/nowhere'}"), .words = "leads to nothing"},
        {OBJECT("v: {type: number, Minimum: 1}"), .words = "did you mean \"minimum\""},
        {OBJECT("v: {type: number, minimum: '0,5'}"), .words = "comma"},
        {"{$schema: x}", .words = "names no value"},
    };
    check_all(examples, COUNT_OF(examples));
}

TEST(time_and_device_are_chosen_only_where_they_are_plain)
{
    static const struct example examples[] = {
        {RECORD("{name: made, type: " INSTANT "}, {name: TimeStamp, type: string}"), "time",
         "{from: TimeStamp}", NULL},
        {RECORD("{name: at, type: long, logicalType: timestamp-millis}"), "time", "{from: at}",
         "taken for the reading's time"},
        {RECORD("{name: a, type: " INSTANT "}, {name: b, type: " INSTANT "}"), "time", "null",
         "the time could be a or b"},
        {RECORD("{name: date, type: string}, {name: time, type: string}"), "time", "null", NULL},
        {OBJECT("fix: " OBJECT("timestamp: " DATE_TIME)), "time", "null", NULL},
        {OBJECT("serviced: " DATE_TIME), "time", "null", NULL},
        {OBJECT("time: {type: string, format: time}"), "time", "null", NULL},
        {RECORD("{name: id, type: string}"), "device", "null", "comes from the topic"},
        {RECORD("{name: device_id, type: ['null', string]}"), "device", "null", NULL},
        {RECORD("{name: device, type: {type: record, name: D, fields: [{name: id, type: long}]}}"),
         "device", "device.id", NULL},
    };
    check_all(examples, COUNT_OF(examples));
}

TEST(references_that_multiply_are_bounded)
{
    struct buffer text = {0};
    buffer_append_text(&text, "{$ref: '#/d/n0', d: {n30: {type: number}");
    for (int i = 0; i < 30; i++)
        buffer_printf(&text, ", n%d: " OBJECT("a: {$ref: '#/d/n%d'}, b: {$ref: '#/d/n%d'}"), i,
                      i + 1, i + 1);
    buffer_append_text(&text, "}}");
    check(&(struct example){buffer_text(&text), .words = "more than 100000 parts"});
    buffer_free(&text);
}

TEST(fields_past_the_limit_are_left_out)
{
    struct buffer text = {0};
    buffer_append_text(&text, "{type: record, name: R, fields: [");
    for (int i = 0; i <= STREAM_FIELDS_MAX; i++)
        buffer_printf(&text, "{name: f%d, type: int},", i);
    buffer_append_text(&text, "]}");
    check(&(struct example){buffer_text(&text), "infer", "true", "no room for more fields"});
    buffer_free(&text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(avro_types_become_fields),
        cmocka_unit_test(json_schema_keywords_become_checks),
        cmocka_unit_test(time_and_device_are_chosen_only_where_they_are_plain),
        cmocka_unit_test(references_that_multiply_are_bounded),
        cmocka_unit_test(fields_past_the_limit_are_left_out),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
