/* Areas, folding, and recommendations. */
#include "contract/market/recommend.h"
#include "refine/offer.h"
#include "support/unit.h"

#define ME 1

static struct area area_of(const char *text)
{
    struct area area;
    struct error err;
    json_t *given = json_string(text);
    SUCCEEDS(area_parse(&area, given, &err));
    json_decref(given);
    return area;
}

TEST(areas_meet_where_they_share_a_point)
{
    static const struct {
        const char *a, *b;
        bool meet;
    } cases[] = {
        {"0,0,10,10", "10,10,20,20", true},
        {"0,0,10,10", "2,2,3,3", true},
        {"0,0,10,10", "0,11,10,20", false},
        {"0,0,10,10", "11,0,20,10", false},
        {"0,0,10,10", "5,5", true},
        {"-90,-180,90,180", "-33,151", true},
        /* Across the 180th meridian. */
        {"-20,170,-10,-170", "-15,-175", true},
        {"-20,170,-10,-170", "-15,0", false},
        {"-20,170,-10,180", "-20,-180,-10,-170", true},
        {"0,179.9,25km", "0,-179.9", true},
        /* Vienna and Bratislava are 55 km apart. */
        {"48.2082,16.3738,30km", "48.1486,17.1077,26000", true},
        {"48.2082,16.3738,30km", "48.1486,17.1077,24 km", false},
        {"48.2082,16.3738,35mi", "48.1486,17.1077", true},
        /* A degree of a great circle is 111.2 km. */
        {"11,5,112km", "0,0,10,10", true},
        {"11,5,111km", "0,0,10,10", false},
        {"0,11,112km", "-5,0,5,10", true},
        {"0,11,111km", "-5,0,5,10", false},
        {"11,11,150km", "0,0,10,10", false},
        {"11,11,160km", "0,0,10,10", true},
        /* Over the pole. */
        {"89,0,225km", "80,170,89,-170", true},
        {"89,0,215km", "80,170,89,-170", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct area a = area_of(cases[i].a);
        struct area b = area_of(cases[i].b);
        CHECK(area_meets(&a, &b) == cases[i].meet && area_meets(&b, &a) == cases[i].meet,
              "%s and %s", cases[i].a, cases[i].b);
    }
}

TEST(a_wrong_area_is_refused_with_its_cause)
{
    static const char *const cases[][2] = {
        {"vienna", "LAT,LON,RADIUS"}, {"1,2,3,4,5", "LAT,LON,RADIUS"}, {"91,0", "\"lat\""},
        {"0,nan", "\"lon\""},         {"0,0,-1", "\"radius\""},        {"0,0,5kg", "\"radius\""},
        {"5,0,4,1", "\"south\""},     {"0,0,1,181", "\"east\""},       {"0,0,", "\"radius\""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error err;
        json_t *given = json_string(cases[i][0]);
        CHECK(area_parse(&(struct area){0}, given, &err) < 0, "%s", cases[i][0]);
        assert_contains(err.message, cases[i][1]);
        json_decref(given);
    }
}

TEST(folding_ignores_case_and_accents_in_any_script)
{
    static const char *const cases[][2] = {
        {"Fernwärme", "fernwarme"}, {"STRAẞE", "strasse"}, {"ΘΕΡΜΌΣ", "θερμοσ"},
        {"Тепло", "тепло"},         {"ＣＯ₂", "co2"},      {"PM2.5", "pm2_5"},
        {"温度", "温度"},           {"온도", "온도"},      {"", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer folded = {0};
        offer_fold(&folded, slice_of(cases[i][0]));
        assert_string_equal(buffer_text(&folded), cases[i][1]);
        buffer_free(&folded);
    }
}

/* Each row is a party's stars for the streams a, b, c…, with . for none; the first row is mine.
 * `tags` has how many each stream shares with mine. What I have not rated are the candidates. The
 * result is a letter for each one's basis, and then its stream. */
static void assert_recommends(const char *const *rows, const char *tags, const char *expected)
{
    struct ratings ratings = {0};
    struct candidate candidates[26];
    size_t count = 0;
    for (size_t stream = 0; rows[0][stream]; stream++) {
        for (size_t party = 0; rows[party]; party++) {
            struct rating rating = {stream, ME + party, rows[party][stream] - '0'};
            if (rows[party][stream] != '.')
                ARRAY_PUSH(ratings.each, ratings.count, ratings.capacity, rating);
        }
        if (rows[0][stream] == '.')
            candidates[count++] =
                (struct candidate){.stream = stream, .shared_tags = (size_t)(tags[stream] - '0')};
    }
    count = recommend(&ratings, ME, candidates, count);
    struct buffer result = {0};
    for (size_t i = 0; i < count; i++)
        buffer_printf(&result, "%s%c%c", i > 0 ? " " : "", "-RTA"[candidates[i].basis],
                      (char)('a' + candidates[i].stream));
    assert_string_equal(buffer_text(&result), expected);
    buffer_free(&result);
    free(ratings.each);
}

#define ROWS(...) ((const char *const[]){__VA_ARGS__, NULL})

TEST(those_who_rated_alike_outweigh_the_crowd)
{
    assert_recommends(ROWS("51..", "514.", "15.5", "15.5", "151."), "0000", "Ac Rd");
}

TEST(a_closer_party_counts_for_more)
{
    assert_recommends(ROWS("55..", "5553", "4.35"), "0000", "Ac Ad");
    assert_recommends(ROWS("55..", "5535", "4.53"), "0000", "Ad Ac");
}

TEST(what_the_alike_disliked_is_left_out_whatever_its_tags_and_stars)
{
    assert_recommends(ROWS("5.", "51", ".5", ".5", ".5"), "02", "");
}

TEST(with_no_one_alike_tags_come_before_top_ratings)
{
    assert_recommends(ROWS("5.....", "1...55", "..4.25"), "011200", "Td Tc Tb Rf Re");
}

TEST(many_good_ratings_beat_one_perfect_one)
{
    assert_recommends(ROWS("...", "543", ".5.", ".4.", ".5."), "000", "Rb Ra");
}

TEST(with_nothing_to_go_by_nothing_is_recommended)
{
    assert_recommends(ROWS("..."), "000", "");
    assert_recommends(ROWS(""), "", "");
}

TEST(a_reputation_is_of_one_stream)
{
    struct rating each[] = {{3, ME, 1}, {5, 2, 5}, {5, ME, 2}, {7, 2, 1}};
    struct ratings ratings = {each, COUNT_OF(each), 0};
    struct reputation reputation = ratings_reputation(&ratings, 5, ME);
    assert_true(reputation.count == 2 && reputation.average == 3.5 && reputation.own == 2);
    assert_int_equal(ratings_reputation(&ratings, 7, ME).own, 0);
    assert_int_equal(ratings_reputation(&ratings, 4, ME).count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(areas_meet_where_they_share_a_point),
        cmocka_unit_test(a_wrong_area_is_refused_with_its_cause),
        cmocka_unit_test(folding_ignores_case_and_accents_in_any_script),
        cmocka_unit_test(those_who_rated_alike_outweigh_the_crowd),
        cmocka_unit_test(a_closer_party_counts_for_more),
        cmocka_unit_test(what_the_alike_disliked_is_left_out_whatever_its_tags_and_stars),
        cmocka_unit_test(with_no_one_alike_tags_come_before_top_ratings),
        cmocka_unit_test(many_good_ratings_beat_one_perfect_one),
        cmocka_unit_test(with_nothing_to_go_by_nothing_is_recommended),
        cmocka_unit_test(a_reputation_is_of_one_stream),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
