/* From messages to rows, with real streams and tables but no log and no files. */
#pragma once

#include "access/party.h"
#include "base/clock.h"
#include "refine/crew.h"
#include "unit.h"
#include "world.h"

#define ARRIVAL (1741944600 * SECOND)
#define AT_ARRIVAL "{\"ts\":\"2025-03-14T09:30:00Z\","
/* A row of the device d, at its arrival. */
#define ROW(fields) AT_ARRIVAL "`device`:`d`" fields "}"
#define REFINING_TEST(name) \
    cmocka_unit_test_setup_teardown(name, refining_set_up, refining_tear_down)

extern struct refining {
    struct world world;
    struct lake *lake;
    struct streams *streams;
    struct crew *crew;
    struct buffer seen;
    const char *stream; /* that took the last message */
} refining;

int refining_set_up(void **state);
int refining_tear_down(void **state);
/* A stream of admin's. */
void refining_declare(const char *name, const char *yaml);
struct log_record refining_message(uint64_t party, const char *topic, const char *payload);

/* Each returns a line for each row, with any _extra after a +, and then one for each reject. */
const char *refine_all(const struct log_record *records, size_t count);
const char *refine_as(uint64_t party, const char *topic, const char *payload);
/* On the topic s/d. */
const char *refine_published(const char *payload);
/* To the stream s. */
const char *refine_posted(const char *payload);

/* Each case is a payload, and what must come of it. Backticks stand for quotes. */
void check_sent(const char *(*send)(const char *), const char *const cases[][2], size_t count);
/* The same, with refine_published. */
void check_cases(const char *const cases[][2], size_t count);
