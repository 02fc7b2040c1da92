#include "api/notes.h"

#include "api/resources.h"
#include "api/routes.h"
#include "base/memory.h"
#include "base/random.h"
#include "base/timestamp.h"
#include "catalog/keys.h"
#include "network/indicators/note.h"

#include <inttypes.h>

bool notes_keep_time(struct hub *hub, const struct document *before, json_t *body)
{
    (void)hub;
    if (!keys_get(body, "at"))
        json_object_set_new(body, "at",
                            keys_from_time(before ? ((const struct note *)before->spec)->at
                                                  : clock_floor(clock_now(), MILLISECOND)));
    return false;
}

static int compare_notes(const void *a, const void *b)
{
    const struct document *first = *(const struct document *const *)a;
    const struct document *second = *(const struct document *const *)b;
    int64_t at = ((const struct note *)first->spec)->at;
    int64_t other = ((const struct note *)second->spec)->at;
    return at != other ? (at > other) - (at < other)
                       : (first->id > second->id) - (first->id < second->id);
}

int notes_arrange(const struct request *request, const struct document **notes, size_t *count,
                  struct error *err)
{
    int64_t since = TIMESTAMP_MIN;
    int64_t until = NEVER;
    if (request_time(request, "since", &since, err) < 0 ||
        request_time(request, "until", &until, err) < 0)
        return -1;
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++) {
        const struct note *note = notes[i]->spec;
        if (note->until >= since && note->at < until)
            notes[kept++] = notes[i];
    }
    *count = kept;
    qsort(notes, kept, sizeof(struct document *), compare_notes);
    return 0;
}

int notes_post(struct request *request, struct error *err)
{
    uint64_t number = 0;
    random_fill(&number, sizeof number);
    free(request->name);
    request->name = memory_printf("n%016" PRIx64, number);
    request->resource = resource_find(note_kind.name, err);
    return documents_put(request, err);
}
