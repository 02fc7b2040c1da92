#include "refine/automatic.h"

#include "access/party.h"
#include "access/share.h"
#include "base/memory.h"
#include "mqtt/topic.h"
#include "reading/name.h"
#include "refine/stream.h"

#include <ctype.h>
#include <stdio.h>
#include <utf8proc.h>

#define SUFFIX_ROOM 8
#define LAST_RESORT "other"

/* A document's name is ASCII. Accents are dropped from their letters, and other scripts go. */
static char *ascii_name(struct slice level)
{
    utf8proc_uint8_t *plain = NULL;
    utf8proc_ssize_t length =
        utf8proc_map((const uint8_t *)level.data, (utf8proc_ssize_t)level.length, &plain,
                     UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT | UTF8PROC_STRIPMARK | UTF8PROC_CASEFOLD);
    for (utf8proc_ssize_t i = 0; i < length; i++)
        plain[i] = plain[i] < 0x80 ? plain[i] : '_';
    char *name =
        name_from_data(length > 0 ? (struct slice){(char *)plain, (size_t)length} : SLICE(""));
    free(plain);
    return name;
}

/* `may_reuse` allows the name of a stream that the party has. */
static void choose_name(const struct snapshot *snapshot, const struct document *party,
                        struct slice level, bool may_reuse, char name[DOCUMENT_NAME_MAX + 1])
{
    char *word = ascii_name(level);
    const struct document *own = may_reuse ? snapshot_find(snapshot, &stream_kind, word) : NULL;
    bool names_party = party->id != PARTY_ADMIN_ID && strcmp(word, party->name) != 0 &&
                       !(own && own->owner == party->id);
    const char *prefix = names_party ? party->name : isdigit((unsigned char)*word) ? "stream" : "";
    char base[DOCUMENT_NAME_MAX + 1 - SUFFIX_ROOM];
    snprintf(base, sizeof base, "%s%s%s", prefix, *prefix ? "_" : "", *word ? word : "stream");
    free(word);

    snprintf(name, DOCUMENT_NAME_MAX + 1, "%s", base);
    for (unsigned number = 2;; number++) {
        const struct document *holder = snapshot_find(snapshot, &stream_kind, name);
        bool is_kept = stream_name_is_reserved(name) || snapshot_find(snapshot, &share_kind, name);
        if (holder ? may_reuse && holder->owner == party->id : !is_kept)
            return;
        snprintf(name, DOCUMENT_NAME_MAX + 1, "%s_%u", base, number % 10000000);
    }
}

static bool is_at_limit(const struct snapshot *snapshot, uint64_t party)
{
    const struct shelf *streams = snapshot_shelf(snapshot, &stream_kind);
    size_t count = 0;
    for (size_t i = 0; i < streams->count; i++)
        count += streams->documents[i]->automatic && streams->documents[i]->owner == party;
    return count >= AUTOMATIC_STREAMS_MAX;
}

bool automatic_takes_rest(const struct snapshot *snapshot, uint64_t party, struct slice topic)
{
    struct slice level = topic;
    slice_split(&topic, '/', &level);
    /* These levels cannot be written as the start of a stream's topic. */
    return slice_is(level, STREAM_DEVICE_MARK) || slice_is(level, STREAM_FIELD_MARK) ||
           level.length + strlen("/#") > TOPIC_MAX_BYTES || is_at_limit(snapshot, party);
}

struct document *automatic_stream_for(const struct snapshot *snapshot, uint64_t party,
                                      struct slice topic, struct error *err)
{
    const struct document *owner = snapshot_find_id(snapshot, &party_kind, party);
    if (!owner) {
        error_format(err, ERROR_NOT_FOUND, "the message's party has been deleted");
        return NULL;
    }
    bool takes_rest = automatic_takes_rest(snapshot, party, topic);
    struct slice level = topic;
    slice_split(&topic, '/', &level);
    char name[DOCUMENT_NAME_MAX + 1];
    choose_name(snapshot, owner, takes_rest ? SLICE(LAST_RESORT) : level, false, name);

    json_t *filter = takes_rest ? json_string("#") : json_sprintf("%.*s/#", SLICE_ARGS(level));
    json_t *body = json_pack("{so}", "topic", filter);
    struct document *document = document_new(&stream_kind, name, party, body, err);
    json_decref(body);
    if (document)
        document->automatic = true;
    return document;
}

void automatic_name_for(const struct snapshot *snapshot, const struct document *party,
                        struct slice word, char name[DOCUMENT_NAME_MAX + 1])
{
    choose_name(snapshot, party, word, true, name);
    if (!snapshot_find(snapshot, &stream_kind, name) && is_at_limit(snapshot, party->id))
        choose_name(snapshot, party, SLICE(LAST_RESORT), true, name);
}
