#include "base/memory.h"
#include "catalog/document.h"

#include <assert.h>
#include <string.h>

static struct snapshot *allocate(size_t shelf_count)
{
    struct snapshot *snapshot = memory_new(1, sizeof *snapshot);
    snapshot->references = 1;
    snapshot->shelves = memory_new(shelf_count, sizeof *snapshot->shelves);
    snapshot->shelf_count = shelf_count;
    return snapshot;
}

struct snapshot *snapshot_new(const struct kind *const *kinds)
{
    size_t count = 0;
    while (kinds[count])
        count++;
    struct snapshot *snapshot = allocate(count);
    for (size_t i = 0; i < count; i++)
        snapshot->shelves[i].kind = kinds[i];
    return snapshot;
}

struct snapshot *snapshot_copy(const struct snapshot *snapshot)
{
    struct snapshot *copy = allocate(snapshot->shelf_count);
    for (size_t i = 0; i < snapshot->shelf_count; i++) {
        const struct shelf *shelf = &snapshot->shelves[i];
        copy->shelves[i] = *shelf;
        copy->shelves[i].documents = memory_new(shelf->count, sizeof(struct document *));
        for (size_t j = 0; j < shelf->count; j++)
            copy->shelves[i].documents[j] = document_retain(shelf->documents[j]);
    }
    return copy;
}

struct snapshot *snapshot_retain(const struct snapshot *snapshot)
{
    struct snapshot *shared = (struct snapshot *)snapshot;
    references_add(&shared->references);
    return shared;
}

void snapshot_release(struct snapshot *snapshot)
{
    if (!snapshot || !references_drop(&snapshot->references))
        return;
    for (size_t i = 0; i < snapshot->shelf_count; i++) {
        for (size_t j = 0; j < snapshot->shelves[i].count; j++)
            document_release(snapshot->shelves[i].documents[j]);
        free(snapshot->shelves[i].documents);
    }
    free(snapshot->shelves);
    free(snapshot);
}

static struct shelf *shelf_of(const struct snapshot *snapshot, const struct kind *kind)
{
    size_t i = 0;
    while (i < snapshot->shelf_count && snapshot->shelves[i].kind != kind)
        i++;
    assert(i < snapshot->shelf_count);
    return &snapshot->shelves[i];
}

const struct shelf *snapshot_shelf(const struct snapshot *snapshot, const struct kind *kind)
{
    return shelf_of(snapshot, kind);
}

/* Sets *index to where the name is, or would go. */
static bool locate(const struct shelf *shelf, const char *name, size_t *index)
{
    *index = 0;
    for (size_t high = shelf->count; *index < high;) {
        size_t middle = *index + (high - *index) / 2;
        if (strcmp(shelf->documents[middle]->name, name) < 0)
            *index = middle + 1;
        else
            high = middle;
    }
    return *index < shelf->count && strcmp(shelf->documents[*index]->name, name) == 0;
}

const struct document *snapshot_find(const struct snapshot *snapshot, const struct kind *kind,
                                     const char *name)
{
    const struct shelf *shelf = shelf_of(snapshot, kind);
    size_t index = 0;
    return locate(shelf, name, &index) ? shelf->documents[index] : NULL;
}

const struct document *snapshot_find_id(const struct snapshot *snapshot, const struct kind *kind,
                                        uint64_t id)
{
    const struct shelf *shelf = shelf_of(snapshot, kind);
    for (size_t i = 0; i < shelf->count; i++)
        if (shelf->documents[i]->id == id)
            return shelf->documents[i];
    return NULL;
}

void snapshot_put(struct snapshot *snapshot, const struct document *document)
{
    struct shelf *shelf = shelf_of(snapshot, document->kind);
    size_t index = 0;
    if (locate(shelf, document->name, &index)) {
        document_release(shelf->documents[index]);
    } else {
        shelf->documents =
            memory_resize(shelf->documents, shelf->count + 1, sizeof(struct document *));
        memmove(shelf->documents + index + 1, shelf->documents + index,
                (shelf->count++ - index) * sizeof(struct document *));
    }
    shelf->documents[index] = document_retain(document);
    shelf->version++;
}

void snapshot_remove(struct snapshot *snapshot, const struct document *document)
{
    struct shelf *shelf = shelf_of(snapshot, document->kind);
    size_t index = 0;
    if (!locate(shelf, document->name, &index))
        return;
    document_release(shelf->documents[index]);
    memmove(shelf->documents + index, shelf->documents + index + 1,
            (--shelf->count - index) * sizeof(struct document *));
    shelf->version++;
}
