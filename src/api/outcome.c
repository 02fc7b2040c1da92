#include "api/outcome.h"

#define WARNINGS_MAX 20

struct outcome outcome_begin(bool is_full, bool is_dry)
{
    return (struct outcome){is_full, is_dry, .errors = json_array(),
                            .duplicate_ranges = json_array(), .warnings = json_array()};
}

void outcome_free(struct outcome *outcome)
{
    json_decref(outcome->errors);
    json_decref(outcome->duplicate_ranges);
    json_decref(outcome->warnings);
    json_decref(outcome->preview);
}

static void list_error(struct outcome *outcome, uint64_t line, struct slice reason)
{
    if (json_array_size(outcome->errors) ==
        (outcome->is_full ? RECEIPT_FULL_FAULTS_MAX : RECEIPT_FAULTS_MAX))
        return;
    json_t *error = json_pack("{sIss%}", "index", (json_int_t)outcome->count, "reason", reason.data,
                              reason.length);
    if (line)
        json_object_set_new(error, "line", json_integer((json_int_t)line));
    json_array_append_new(outcome->errors, error);
}

static void list_duplicate(struct outcome *outcome)
{
    json_t *ranges = outcome->duplicate_ranges;
    json_t *end = json_array_get(json_array_get(ranges, json_array_size(ranges) - 1), 1);
    json_int_t index = (json_int_t)outcome->count;
    if (end && json_integer_value(end) == index - 1)
        json_integer_set(end, index);
    else
        json_array_append_new(ranges, json_pack("[II]", index, index));
}

void outcome_add_posted(struct outcome *outcome, const struct receipt *receipt, size_t index,
                        uint64_t line)
{
    if (index == 0) {
        outcome->duplicates += receipt->duplicates;
        outcome->rejected += receipt->rejected;
        outcome->next_fault = 0;
    }
    if (outcome->next_fault < receipt->fault_count &&
        receipt->faults[outcome->next_fault].index == index)
        list_error(outcome, line, slice_of(receipt->faults[outcome->next_fault++].reason));
    else if (receipt->is_full && receipt->is_duplicate[index])
        list_duplicate(outcome);
    outcome->count++;
}

void outcome_add_unreadable(struct outcome *outcome, uint64_t line, struct slice reason)
{
    list_error(outcome, line, reason);
    outcome->rejected++;
    outcome->count++;
}

void outcome_warn(struct outcome *outcome, json_t *text)
{
    if (json_array_size(outcome->warnings) < WARNINGS_MAX)
        json_array_append(outcome->warnings, text);
    json_decref(text);
}

json_t *outcome_describe(const struct outcome *outcome)
{
    size_t stored = outcome->is_dry ? 0 : outcome->count - outcome->duplicates - outcome->rejected;
    json_t *reply = json_pack("{sIsIsIsO}", "stored", (json_int_t)stored, "duplicates",
                              (json_int_t)outcome->duplicates, "rejected",
                              (json_int_t)outcome->rejected, "errors", outcome->errors);
    if (outcome->is_full)
        json_object_set(reply, "duplicate_ranges", outcome->duplicate_ranges);
    if (json_array_size(outcome->warnings) > 0)
        json_object_set(reply, "warnings", outcome->warnings);
    if (outcome->preview)
        json_object_set(reply, "preview", outcome->preview);
    return reply;
}
