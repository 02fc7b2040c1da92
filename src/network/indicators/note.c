#include "network/indicators/note.h"

#include "access/party.h"
#include "base/memory.h"
#include "catalog/keys.h"
#include "mqtt/topic.h"

#define NOTES_PER_PARTY_MAX 1000
#define TEXT_BYTES_MAX 4096

static const struct key note_keys[] = {
    {"owner", KEY_TEXT, false}, {"at", KEY_TEXT, true},
    {"until", KEY_TEXT, false}, {"text", KEY_TEXT, true},
    {"topic", KEY_TEXT, false}, {"link", KEY_TEXT, false},
    {"watch", KEY_TEXT, false}, {0},
};

/* It need not exist, for a note outlasts what it is about. */
static int check_named(const json_t *body, const char *key, struct error *err)
{
    const char *name = keys_get_text(body, key);
    return name && document_check_name(name, err) < 0 ? error_prefix(err, "%s", key) : 0;
}

static int check_words(const json_t *body, struct error *err)
{
    struct slice text = slice_of(keys_get_text(body, "text"));
    if (slice_trim(text).length == 0 || text.length > TEXT_BYTES_MAX)
        return error_set(err, ERROR_INVALID, "\"text\" must say something, in up to %d bytes",
                         TEXT_BYTES_MAX);
    const char *topic = keys_get_text(body, "topic");
    const char *problem = topic ? topic_filter_problem(slice_of(topic)) : NULL;
    if (problem)
        return error_set(err, ERROR_INVALID, "topic: %s", problem);
    return check_named(body, "link", err) < 0 ? -1 : check_named(body, "watch", err);
}

static int parse_times(struct note *note, const json_t *body, struct error *err)
{
    if (keys_get_time(body, "at", &note->at, err) < 0)
        return -1;
    note->until = note->at;
    if (keys_get_time(body, "until", &note->until, err) < 0)
        return -1;
    if (note->until < note->at)
        return error_set(err, ERROR_INVALID, "\"until\" is before \"at\", which is %s",
                         keys_get_text(body, "at"));
    return 0;
}

static void *parse_note(json_t *body, struct error *err)
{
    struct note *note = memory_new(1, sizeof *note);
    if (check_words(body, err) == 0 && parse_times(note, body, err) == 0)
        return note;
    free(note);
    return NULL;
}

static int admit_note(const struct snapshot *snapshot, const struct document *document,
                      struct error *err)
{
    return party_check_room(snapshot, document, NOTES_PER_PARTY_MAX, err);
}

const struct kind note_kind = {
    .name = "note",
    .plural = "notes",
    .owned = true,
    .keys = note_keys,
    .parse = parse_note,
    .free = free,
    .admit = admit_note,
};
