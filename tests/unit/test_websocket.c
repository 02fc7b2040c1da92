#include "support/unit.h"

#include "broker/transport/tunnel.h"
#include "broker/transport/upgrade.h"

#define START "GET /mqtt HTTP/1.1\r\nHost: hub\r\n"
#define UPGRADE "Upgrade: websocket\r\nConnection: Upgrade\r\n"
#define KEY "Sec-WebSocket-Key: dGhlIHNhbXBsZSBub25jZQ==\r\n"
#define VERSION "Sec-WebSocket-Version: 13\r\n"
#define HEADERS START UPGRADE KEY VERSION
#define NO_MASK " 00 00 00 00 "

TEST(requests_get_the_right_answer)
{
    static const struct {
        const char *request, *reply_holds;
        bool is_accepted;
    } cases[] = {
        /* The example of RFC 6455, section 1.3. */
        {HEADERS "\r\n", "Sec-WebSocket-Accept: s3pPLMBiTxaQ9kYGzzhZRbK+xOo=\r\n\r\n", true},
        {HEADERS "Sec-WebSocket-Protocol: mqtt\r\n\r\n", "Protocol: mqtt\r\n", true},
        {HEADERS "Sec-WebSocket-Protocol: chat, mqttv3.1, mqtt\r\n\r\n", ": mqttv3.1\r\n", true},
        {HEADERS "Sec-WebSocket-Protocol: a\r\nSec-WebSocket-Protocol: mqtt\r\n\r\n", ": mqtt\r",
         true},
        {START "UPGRADE:WebSocket\r\nconnection: keep-alive, upgrade\r\nodd\r\n" KEY VERSION "\r\n",
         " 101 ", true},
        {HEADERS "Sec-WebSocket-Protocol: mqtt5, MQTT\r\n\r\n", "must be mqtt or mqttv3.1", false},
        {START KEY VERSION "\r\n", " 426 ", false},
        {START "Upgrade: h2c\r\nConnection: Upgrade\r\n" KEY VERSION "\r\n", " 426 ", false},
        {START UPGRADE KEY "Sec-WebSocket-Version: 8\r\n\r\n", "Version must be 13", false},
        {START UPGRADE VERSION "\r\n", "Key must be 16 bytes", false},
        {START UPGRADE VERSION "Sec-WebSocket-Key: short\r\n\r\n", "Key must be 16 bytes", false},
        {"P", " 400 ", false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer reply = {0};
        struct error err;
        struct slice request = slice_of(cases[i].request);
        assert_int_equal(upgrade_answer(request, &reply, &err),
                         cases[i].is_accepted ? (int)request.length : -1);
        assert_contains(buffer_text(&reply), cases[i].reply_holds);
        buffer_free(&reply);
    }
}

struct exchange {
    struct buffer content, wire;
    enum layer_result result;
};

/* Gives a new tunnel the bytes, `step` at a time, and then closes it. */
static struct exchange feed(struct slice bytes, size_t step)
{
    struct exchange exchange = {0};
    struct tunnel_scratch scratch = {0};
    struct tunnel *tunnel = tunnel_new((struct layers){.has_websocket = true}, NULL, &scratch);
    while (bytes.length > 0 && exchange.result == LAYER_CONTINUES) {
        struct slice part = {bytes.data, MIN(step, bytes.length)};
        struct slice content;
        struct error err;
        exchange.result = tunnel_receive(tunnel, part, &content, &exchange.wire, &err);
        buffer_append_slice(&exchange.content, content);
        bytes = slice_after(bytes, part.length);
    }
    tunnel_close(tunnel, &exchange.wire);
    tunnel_free(tunnel);
    tunnel_scratch_free(&scratch);
    return exchange;
}

static void exchange_free(struct exchange *exchange)
{
    buffer_free(&exchange->content);
    buffer_free(&exchange->wire);
}

static struct slice frames_of(struct buffer *wire)
{
    const char *end = strstr(buffer_text(wire), "\r\n\r\n");
    CHECK(end, "there is no reply");
    return slice_between(end + 4, wire->data + wire->length);
}

TEST(frames_mean_the_same_however_they_are_cut)
{
    static const struct {
        const char *frames, *content, *reply;
        enum layer_result result;
    } cases[] = {
        /* RFC 6455, section 5.7, but binary. */
        {"82 85 37 fa 21 3d 7f 9f 4d 51 58", "'Hello'", "88 02 03 e8", LAYER_CONTINUES},
        {"82 81" NO_MASK "'a' 82 80" NO_MASK "82 82" NO_MASK "'bc'", "'abc'", "88 02 03 e8",
         LAYER_CONTINUES},
        {"02 81" NO_MASK "'a' 89 82" NO_MASK "'hi' 8a 81" NO_MASK "'x' 00 81" NO_MASK
         "'b' 89 80" NO_MASK "80 81" NO_MASK "'c' 82 81" NO_MASK "'d'",
         "'abcd'", "8a 02 'hi' 8a 00 88 02 03 e8", LAYER_CONTINUES},
        {"82 81" NO_MASK "'a' 88 80" NO_MASK "82 81" NO_MASK "'b'", "'a'", "88 02 03 e8",
         LAYER_ENDED},
        {"82 81" NO_MASK "'a' 81 81" NO_MASK "'b'", "'a'", "88 02 03 eb", LAYER_FAILED},
        {"82 01 'a'", "", "88 02 03 ea", LAYER_FAILED},
        {"c2 81" NO_MASK "'a'", "", "88 02 03 ea", LAYER_FAILED},
        {"83 81" NO_MASK "'a'", "", "88 02 03 ea", LAYER_FAILED},
        {"80 81" NO_MASK "'a'", "", "88 02 03 ea", LAYER_FAILED},
        {"02 81" NO_MASK "'a' 82 81" NO_MASK "'b'", "'a'", "88 02 03 ea", LAYER_FAILED},
        {"09 80" NO_MASK, "", "88 02 03 ea", LAYER_FAILED},
        {"89 fe 00 7e" NO_MASK, "", "88 02 03 ea", LAYER_FAILED},
        /* A frame is never held whole, so its length does not matter. */
        {"82 ff 7f ff ff ff ff ff ff ff" NO_MASK "'a'", "'a'", "88 02 03 e8", LAYER_CONTINUES},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct buffer frames = bytes_of(cases[i].frames);
        struct buffer bytes = {0};
        buffer_append_text(&bytes, HEADERS "\r\n");
        buffer_append_slice(&bytes, buffer_slice(&frames));
        for (size_t step = 1; step <= bytes.length; step++) {
            struct exchange exchange = feed(buffer_slice(&bytes), step);
            assert_int_equal(exchange.result, cases[i].result);
            assert_bytes_equal(buffer_slice(&exchange.content), cases[i].content);
            assert_bytes_equal(frames_of(&exchange.wire), cases[i].reply);
            exchange_free(&exchange);
        }
        buffer_free(&frames);
        buffer_free(&bytes);
    }
}

/* A header can straddle the end of wslay's own buffer, at any offset. */
TEST(nothing_is_kept_back_from_a_long_run_of_frames)
{
    for (size_t size = 1; size < 20; size++) {
        struct buffer bytes = {0};
        buffer_append_text(&bytes, HEADERS "\r\n");
        for (int i = 0; i < 5000; i++) {
            buffer_append(&bytes, (char[]){(char)0x82, (char)(0x80 | size), 1, 2, 3, 4}, 6);
            buffer_append(&bytes, "any twenty bytes do.", size);
        }
        struct exchange exchange = feed(buffer_slice(&bytes), SIZE_MAX);
        assert_int_equal(exchange.content.length, 5000 * size);
        exchange_free(&exchange);
        buffer_free(&bytes);
    }
}

TEST(a_request_may_be_as_long_as_the_limit_and_no_longer)
{
    for (size_t excess = 0; excess < 2; excess++) {
        struct buffer request = {0};
        buffer_append_text(&request, HEADERS "Cookie: ");
        while (request.length < UPGRADE_REQUEST_MAX - 4 + excess)
            buffer_append_byte(&request, 'x');
        buffer_append_text(&request, "\r\n\r\n");
        struct exchange exchange = feed(buffer_slice(&request), 1000);
        assert_contains(buffer_text(&exchange.wire), excess ? " 431 " : " 101 ");
        exchange_free(&exchange);
        buffer_free(&request);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(requests_get_the_right_answer),
        cmocka_unit_test(frames_mean_the_same_however_they_are_cut),
        cmocka_unit_test(nothing_is_kept_back_from_a_long_run_of_frames),
        cmocka_unit_test(a_request_may_be_as_long_as_the_limit_and_no_longer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
