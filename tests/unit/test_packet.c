/* The codec, from tables. Each malformed case names its clause in MQTT 3.1.1 or 5.0. */
#include "mqtt/packet.h"
#include "support/unit.h"

static const struct {
    enum mqtt_version version;
    const char *bytes;
} sound[] = {
    {MQTT_3_1, "10 0f 00 06 'MQIsdp' 03 02 00 3c 00 01 'c'"},
    {MQTT_3_1_1, "10 0d 00 04 'MQTT' 04 02 00 3c 00 01 'c'"},
    {MQTT_3_1_1,
     "10 19 00 04 'MQTT' 04 ee 00 00 00 01 'c' 00 01 't' 00 01 'w' 00 01 'u' 00 01 'p'"},
    {MQTT_5,
     "10 1d 00 04 'MQTT' 05 06 00 05 03 21 00 0a 00 01 'c' 05 18 00 00 00 09 00 01 't' 00 01 'w'"},
    {MQTT_3_1_1, "20 02 01 00"},
    {MQTT_3_1_1, "20 02 00 05"},
    {MQTT_5, "20 05 00 87 02 24 01"},
    {MQTT_3_1_1, "30 05 00 01 't' 'hi'"},
    {MQTT_3_1_1, "3d 05 00 01 't' 12 34"},
    {MQTT_5, "32 0e 00 01 't' 00 01 07 26 00 01 'k' 00 01 'v' 'x'"},
    {MQTT_3_1_1, "40 02 00 07"},
    {MQTT_5, "40 04 00 07 87 00"},
    {MQTT_5, "50 02 00 07"},
    {MQTT_5, "62 02 00 07"},
    {MQTT_5, "70 04 00 07 92 00"},
    {MQTT_3_1_1, "82 0c 00 01 00 03 'a/#' 01 00 01 'b' 02"},
    {MQTT_5, "82 0a 00 01 03 0b 80 01 00 01 'a' 2d"},
    {MQTT_3_1_1, "90 04 00 01 01 80"},
    {MQTT_5, "a2 06 00 02 00 00 01 'a'"},
    {MQTT_3_1_1, "b0 02 00 02"},
    {MQTT_5, "b0 04 00 02 00 11"},
    {MQTT_3_1_1, "c0 00"},
    {MQTT_3_1_1, "d0 00"},
    {MQTT_3_1_1, "e0 00"},
    {MQTT_5, "e0 06 8e 04 1f 00 01 'x'"},
    {MQTT_5, "f0 06 18 04 15 00 01 'm'"},
};

static const struct {
    const char *clause;
    enum mqtt_version version;
    enum mqtt_reason reason;
    const char *bytes;
} malformed[] = {
    {"5.0 2.1.2", MQTT_5, MQTT_MALFORMED_PACKET, "00 00"},
    {"3.1.1 2.2.1", MQTT_3_1_1, MQTT_MALFORMED_PACKET, "f0 00"},
    {"5.0 2.1.3", MQTT_5, MQTT_MALFORMED_PACKET, "c1 00"},
    {"5.0 3.8.1", MQTT_5, MQTT_MALFORMED_PACKET, "80 07 00 01 00 00 01 'a' 00"},
    {"5.0 1.5.5", MQTT_5, MQTT_MALFORMED_PACKET, "30 80 80 80 80 01"},
    {"5.0 3.2.2.3.6", MQTT_5, MQTT_PACKET_TOO_LARGE, "30 ff ff 7f"},
    {"5.0 3.1.2.1", MQTT_5, MQTT_MALFORMED_PACKET, "10 0c 00 04 'HTTP' 04 02 00 00 00 00"},
    {"5.0 3.1.2.2", MQTT_5, MQTT_UNSUPPORTED_VERSION, "10 0c 00 04 'MQTT' 06 02 00 00 00 00"},
    {"5.0 3.1.2.3", MQTT_5, MQTT_MALFORMED_PACKET, "10 0c 00 04 'MQTT' 04 03 00 00 00 00"},
    {"5.0 3.1.2.6", MQTT_5, MQTT_MALFORMED_PACKET, "10 0c 00 04 'MQTT' 04 0a 00 00 00 00"},
    {"3.1.1 3.1.2.9", MQTT_3_1_1, MQTT_MALFORMED_PACKET,
     "10 0e 00 04 'MQTT' 04 42 00 00 00 00 00 00"},
    {"5.0 3.1.2.11.3", MQTT_5, MQTT_PROTOCOL_ERROR,
     "10 10 00 04 'MQTT' 05 02 00 00 03 21 00 00 00 00"},
    {"5.0 3.3.1.2", MQTT_5, MQTT_MALFORMED_PACKET, "36 06 00 01 't' 00 01 00"},
    {"5.0 3.3.1.1", MQTT_5, MQTT_MALFORMED_PACKET, "38 04 00 01 't' 00"},
    {"5.0 2.2.1", MQTT_5, MQTT_PROTOCOL_ERROR, "32 06 00 01 't' 00 00 00"},
    {"5.0 1.5.4", MQTT_3_1_1, MQTT_MALFORMED_PACKET, "30 05 00 03 ed a0 80"},
    {"5.0 1.5.4", MQTT_3_1_1, MQTT_MALFORMED_PACKET, "30 03 00 01 00"},
    {"5.0 1.5.4", MQTT_3_1_1, MQTT_MALFORMED_PACKET, "30 03 00 09 't'"},
    {"5.0 2.2.2.2", MQTT_5, MQTT_MALFORMED_PACKET, "30 06 00 01 't' 02 7f 00"},
    {"5.0 2.2.2.2", MQTT_5, MQTT_MALFORMED_PACKET, "30 06 00 01 't' 02 24 01"},
    {"5.0 3.3.2.3.2", MQTT_5, MQTT_PROTOCOL_ERROR, "30 08 00 01 't' 04 01 01 01 01"},
    {"5.0 3.3.2.3.5", MQTT_5, MQTT_PROTOCOL_ERROR, "30 08 00 01 't' 04 08 00 01 '#'"},
    {"3.1.1 3.4.1", MQTT_3_1_1, MQTT_MALFORMED_PACKET, "40 03 00 01 00"},
    {"5.0 3.8.3", MQTT_5, MQTT_PROTOCOL_ERROR, "82 03 00 01 00"},
    {"3.1.1 3.8.3.1", MQTT_3_1_1, MQTT_MALFORMED_PACKET, "82 06 00 01 00 01 'a' 04"},
    {"5.0 3.8.3.1", MQTT_5, MQTT_PROTOCOL_ERROR, "82 07 00 01 00 00 01 'a' 30"},
    {"5.0 3.12.2", MQTT_5, MQTT_MALFORMED_PACKET, "c0 01 00"},
};

/* From a copy of the exact size, so that the sanitizer sees any read past the end. */
static int64_t decode_and_encode(struct slice bytes, enum mqtt_version version,
                                 struct buffer *again, struct mqtt_problem *problem)
{
    char *copy = memory_resize(NULL, bytes.length, 1);
    memcpy(copy, bytes.data, bytes.length);
    struct mqtt_packet packet;
    int64_t length =
        mqtt_decode((struct slice){copy, bytes.length}, version, 1000, &packet, problem);
    again->length = 0;
    if (length > 0)
        mqtt_encode(again, packet.type == MQTT_CONNECT ? packet.connect.version : version, &packet);
    free(copy);
    return length;
}

TEST(each_packet_encodes_as_it_was_decoded_and_each_prefix_is_incomplete)
{
    struct buffer again = {0};
    struct mqtt_problem problem = {0};
    for (size_t i = 0; i < COUNT_OF(sound); i++) {
        struct buffer bytes = bytes_of(sound[i].bytes);
        for (size_t length = 0; length < bytes.length; length++)
            CHECK(decode_and_encode((struct slice){bytes.data, length}, sound[i].version, &again,
                                    &problem) == 0,
                  "%s", sound[i].bytes);
        CHECK(decode_and_encode(buffer_slice(&bytes), sound[i].version, &again, &problem) ==
                  (int64_t)bytes.length,
              "%s", sound[i].bytes);
        assert_bytes_equal(buffer_slice(&again), sound[i].bytes);
        buffer_free(&bytes);
    }
    buffer_free(&again);
}

TEST(each_malformed_packet_gets_its_reason)
{
    struct buffer again = {0};
    for (size_t i = 0; i < COUNT_OF(malformed); i++) {
        struct buffer bytes = bytes_of(malformed[i].bytes);
        struct mqtt_problem problem = {0};
        int64_t length =
            decode_and_encode(buffer_slice(&bytes), malformed[i].version, &again, &problem);
        CHECK(length < 0 && problem.reason == malformed[i].reason, "%s: %s gives 0x%x",
              malformed[i].clause, malformed[i].bytes, problem.reason);
        buffer_free(&bytes);
    }
    buffer_free(&again);
}

TEST(whatever_is_accepted_after_damage_encodes_to_something_acceptable)
{
    uint64_t seed = 1;
    struct buffer again = {0};
    struct buffer once_more = {0};
    struct mqtt_problem problem;
    for (int round = 0; round < 50000; round++) {
        size_t i = random_below(&seed, COUNT_OF(sound));
        struct buffer bytes = bytes_of(sound[i].bytes);
        for (uint32_t count = 1 + random_below(&seed, 2); count > 0; count--)
            bytes.data[random_below(&seed, (uint32_t)bytes.length)] =
                (char)(random_next(&seed) >> random_below(&seed, 64));
        if (decode_and_encode(buffer_slice(&bytes), sound[i].version, &again, &problem) > 0)
            assert_int_equal(
                decode_and_encode(buffer_slice(&again), sound[i].version, &once_more, &problem),
                again.length);
        buffer_free(&bytes);
    }
    buffer_free(&again);
    buffer_free(&once_more);
}

TEST(a_long_packet_gets_a_wider_length)
{
    struct buffer filters = {0};
    struct buffer bytes = {0};
    for (int i = 0; i < 50; i++)
        mqtt_encode_filter(&filters, MQTT_SUBSCRIBE,
                           &(struct mqtt_filter){SLICE("a/b"), .qos = 1, .no_local = true});
    mqtt_encode(&bytes, MQTT_5,
                &(struct mqtt_packet){MQTT_SUBSCRIBE, .id = 1, .filters = buffer_slice(&filters)});
    assert_int_equal(bytes.length, 306);
    assert_bytes_equal((struct slice){bytes.data, 12}, "82 af 02 00 01 00 00 03 'a/b' 05");
    buffer_free(&filters);
    buffer_free(&bytes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_packet_encodes_as_it_was_decoded_and_each_prefix_is_incomplete),
        cmocka_unit_test(each_malformed_packet_gets_its_reason),
        cmocka_unit_test(whatever_is_accepted_after_damage_encodes_to_something_acceptable),
        cmocka_unit_test(a_long_packet_gets_a_wider_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
