/* Signatures and names of S3, and the URLs of stores. None of this makes a request. */
#include "support/unit.h"

#include "base/clock.h"
#include "remote/store/s3_names.h"
#include "remote/store/s3_sign.h"

#define EMPTY_SHA256 "e3b0c44298fc1c149afbf4c8996fb92427ae41e4649b934ca495991b7852b855"

/* The values are those of the examples in "Signature Calculations for the Authorization Header", in
 * the reference of Amazon S3. */
static void assert_signs(struct s3_signable request, struct headers *headers, const char *names,
                         const char *signature)
{
    struct s3_credential example = {"AKIAIOSFODNN7EXAMPLE",
                                    "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY", NULL, "us-east-1"};
    request.time = 1369353600 * SECOND;
    headers_add(headers, "host", "examplebucket.s3.amazonaws.com");
    s3_sign(&example, &request, headers);
    assert_string_equal(headers_find(headers, "authorization"),
                        PATH_FORMAT("AWS4-HMAC-SHA256 Credential=%s/20130524/us-east-1/s3/"
                                    "aws4_request,SignedHeaders=%s,Signature=%s",
                                    example.id, names, signature));
    headers_free(headers);
}

TEST(signatures_are_those_that_aws_publishes)
{
    struct headers headers = {0};
    headers_add(&headers, "range", "bytes=0-9");
    assert_signs((struct s3_signable){"GET", "/test.txt", "", EMPTY_SHA256, 0}, &headers,
                 "host;range;x-amz-content-sha256;x-amz-date",
                 "f0e8bdb87c964420e857bd35b5d6ed310bd44f0170aba48dd91039c6036bdb41");
    assert_signs((struct s3_signable){"GET", "/", "max-keys=2&prefix=J", EMPTY_SHA256, 0}, &headers,
                 "host;x-amz-content-sha256;x-amz-date",
                 "34b48302e7b5fa45bde8084f4b7868a86f0a534bc59db6670ed5711ef69dc6f7");

    struct error err;
    char sha256[DIGEST_TEXT_SIZE];
    struct store_upload upload = {.bytes = SLICE("Welcome to Amazon S3.")};
    SUCCEEDS(wire_digest(&(struct store){0}, &upload, EVP_sha256(), sha256, &err));
    struct buffer path = {0};
    wire_append_escaped(&path, SLICE("/test$file.text"), "/");
    headers_add(&headers, "x-amz-storage-class", "REDUCED_REDUNDANCY");
    headers_add(&headers, "date", "Fri, 24 May 2013 00:00:00 GMT");
    assert_signs((struct s3_signable){"PUT", buffer_text(&path), "", sha256, 0}, &headers,
                 "date;host;x-amz-content-sha256;x-amz-date;x-amz-storage-class",
                 "98ad721746da40c64f1a55b78f14c238d841ea1380cd77a1b5971af0ece108bd");
    buffer_free(&path);
}

TEST(a_bucket_is_a_host_at_aws_and_a_path_elsewhere)
{
    static const char *const cases[][4] = {
        {NULL, "eu-west-1", "lake", "https://lake.s3.eu-west-1.amazonaws.com"},
        {NULL, "eu-west-1", "my.lake", "https://s3.eu-west-1.amazonaws.com/my.lake"},
        {NULL, "cn-north-1", "lake", "https://lake.s3.cn-north-1.amazonaws.com.cn"},
        {"http://nas:9000", "eu-west-1", "lake", "http://nas:9000/lake"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer url = {0};
        s3_append_bucket_url(&url, cases[i][0], cases[i][1], cases[i][2]);
        assert_slice_equal(buffer_slice(&url), cases[i][3]);
        buffer_free(&url);
    }
}

/* Buckets that exist bear these names, so they must never change. */
TEST(siblings_keep_their_names)
{
    static const char *const cases[][2] = {
        {"flow_temp", "lake-flow-temp"},
        {"a_", "lake-a--f23b0a410e43450d"},
        {"s3alias", "lake-s3alias--97fe1d44faeafe8b"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *name = s3_name_sibling("lake", cases[i][0]);
        assert_string_equal(name, cases[i][1]);
        free(name);
    }
}

TEST(siblings_have_valid_and_distinct_names_whatever_the_bucket)
{
    static const char *const suffixes[] = {"a", "b", "a_", "a__", "a_b", "a__b", "ab", "an"};
    char bucket[64] = "bb";
    for (size_t length = 2; length < 63; length++) {
        bucket[length - 1] = length == 45 ? '.' : 'b';
        bucket[length] = 'b';
        char *names[COUNT_OF(suffixes)];
        for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
            struct error err;
            names[i] = s3_name_sibling(bucket, suffixes[i]);
            SUCCEEDS(s3_check_bucket(slice_of(names[i]), &err));
            assert_null(strstr(names[i], ".-"));
            for (size_t earlier = 0; earlier < i; earlier++)
                assert_string_not_equal(names[i], names[earlier]);
        }
        for (size_t i = 0; i < COUNT_OF(suffixes); i++)
            free(names[i]);
    }
}

TEST(a_bad_url_is_refused_without_being_repeated)
{
    static const char *const good[] = {"s3://lake", "s3://a.b-c/", "s3://lake/a/b c/",
                                       "swift://My_Lake/x", "file:///mnt/a@b"};
    static const char *const bad[][2] = {
        {"s3://id:hidden@lake", "credentials"},     {"s3://id:hid/den@lake", "credentials"},
        {"s3://lake?secret=hidden", "credentials"}, {"swift://user:hidden@lake", "credentials"},
        {"swift://hidden:8080/lake", "ST_AUTH"},    {"s3://hidden:9000/lake", "AWS_ENDPOINT_URL"},
        {"s3://Hidden", "small letters"},           {"s3://", "a bucket's name"},
        {"swift:///hidden", "a container's name"},  {"s3://lake/hidden/../b", "no level"},
        {"file://hidden/lake", "a whole path"},     {"https://hidden", "write s3://"},
    };
    struct error err;
    for (size_t i = 0; i < COUNT_OF(good); i++)
        SUCCEEDS(store_check_url(good[i], &err));
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        CHECK(store_check_url(bad[i][0], &err) < 0, "%s was accepted", bad[i][0]);
        assert_contains(err.message, bad[i][1]);
        assert_null(strcasestr(err.message, "hid"));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(signatures_are_those_that_aws_publishes),
        cmocka_unit_test(a_bucket_is_a_host_at_aws_and_a_path_elsewhere),
        cmocka_unit_test(siblings_keep_their_names),
        cmocka_unit_test(siblings_have_valid_and_distinct_names_whatever_the_bucket),
        cmocka_unit_test(a_bad_url_is_refused_without_being_repeated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
