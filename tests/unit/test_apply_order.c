/* The order in which documents are applied. */
#include "catalog/keys.h"
#include "catalog/notation.h"
#include "cli/apply_order.h"
#include "support/unit.h"

static void check_order(const char *yaml, const char *expected)
{
    json_t *entries = notation_read(slice_of(yaml), "test", &(struct error){0});
    assert_non_null(entries);
    json_t *ordered = apply_order(entries);
    struct buffer seen = {0};
    for (size_t i = 0; i < json_array_size(ordered); i++) {
        const json_t *document = keys_get(json_array_get(ordered, i), "document");
        const char *mark = keys_get_text(document, "mark");
        buffer_printf(&seen, "%s%s", i ? " " : "", mark ? mark : keys_get_text(document, "name"));
    }
    assert_string_equal(buffer_text(&seen), expected);
    buffer_free(&seen);
    json_decref(ordered);
    json_decref(entries);
}

TEST(a_computation_follows_its_inputs_and_its_stream)
{
    check_order("- {kind: process, name: c, input: [raw, b]}\n"
                "- {kind: Rule, name: b, input: a}\n"
                "- {kind: process, name: a, input: raw}\n"
                "- {kind: stream, name: c, mark: stream}\n"
                "- {kind: party, name: p}\n",
                "p stream a b c");
}

TEST(a_rule_follows_its_models_and_a_model_its_tables)
{
    check_order("- {kind: rule, name: r, input: raw, fields: {x: \"Centre( 'm', 'low')\"}}\n"
                "- {kind: model, name: m, query: SELECT v FROM Smooth_minute}\n"
                "- {kind: process, name: smooth, input: raw}\n",
                "smooth m r");
}

TEST(a_column_that_is_named_like_a_rule_makes_no_cycle)
{
    check_order("- {kind: rule, name: slow, input: raw, when: \"v < boundary('m', 'a', 'b')\"}\n"
                "- {kind: model, name: m, query: SELECT slow FROM raw}\n",
                "m slow");
}

TEST(a_contract_follows_what_it_shares_and_comes_before_what_reads_it)
{
    check_order("- {kind: rule, name: reader, input: bought}\n"
                "- {kind: contract, name: sold, streams: [raw, made]}\n"
                "- {kind: contract, name: sold_too, stream: made}\n"
                "- {kind: process, name: made, input: raw}\n"
                "- {kind: contract, name: bought, stream: theirs}\n",
                "bought reader made sold sold_too");
}

TEST(a_cycle_and_namesakes_keep_their_order)
{
    check_order("- {kind: rule, name: a, input: b}\n"
                "- {kind: rule, name: b, input: a}\n",
                "a b");
    check_order("- {kind: rule, name: a, input: b, mark: first}\n"
                "- {kind: rule, name: a, input: raw, mark: last}\n"
                "- {kind: rule, name: b, input: raw}\n",
                "b first last");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_computation_follows_its_inputs_and_its_stream),
        cmocka_unit_test(a_rule_follows_its_models_and_a_model_its_tables),
        cmocka_unit_test(a_column_that_is_named_like_a_rule_makes_no_cycle),
        cmocka_unit_test(a_contract_follows_what_it_shares_and_comes_before_what_reads_it),
        cmocka_unit_test(a_cycle_and_namesakes_keep_their_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
