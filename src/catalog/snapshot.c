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
        copy->shelves[i] = snapshot->shelves[i];
        if (copy->shelves[i].users)
            references_add(copy->shelves[i].users);
    }
    return copy;
}

static void leave_shelf(const struct shelf *shelf)
{
    if (!shelf->users || !references_drop(shelf->users))
        return;
    for (size_t i = 0; i < shelf->count; i++)
        document_release(shelf->documents[i]);
    free(shelf->documents);
    free(shelf->users);
}

/* A change copies only the shelves that it touches. */
static void make_private(struct shelf *shelf)
{
    if (shelf->users && *shelf->users == 1)
        return;
    struct shelf shared = *shelf;
    shelf->users = memory_new(1, sizeof *shelf->users);
    *shelf->users = 1;
    shelf->documents = memory_new(shared.count, sizeof(struct document *));
    for (size_t i = 0; i < shared.count; i++)
        shelf->documents[i] = document_retain(shared.documents[i]);
    leave_shelf(&shared);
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
    for (size_t i = 0; i < snapshot->shelf_count; i++)
        leave_shelf(&snapshot->shelves[i]);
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

struct shelf snapshot_range(const struct snapshot *snapshot, const struct kind *kind,
                            const char *prefix)
{
    const struct shelf *shelf = shelf_of(snapshot, kind);
    size_t first = 0;
    locate(shelf, prefix, &first);
    size_t end = first;
    while (end < shelf->count && strncmp(shelf->documents[end]->name, prefix, strlen(prefix)) == 0)
        end++;
    return (struct shelf){kind, end > first ? shelf->documents + first : NULL, end - first,
                          .version = shelf->version};
}

bool snapshot_differs(const struct snapshot *before, const struct snapshot *after,
                      const struct kind *kind)
{
    return !before || shelf_of(before, kind)->version != shelf_of(after, kind)->version;
}

void snapshot_each_change(const struct snapshot *before, const struct snapshot *after,
                          const struct kind *kind,
                          void (*visit)(void *context, const struct document *document),
                          void *context)
{
    const struct shelf *old = shelf_of(before, kind);
    const struct shelf *new = shelf_of(after, kind);
    if (old->version == new->version)
        return;
    for (size_t i = 0, j = 0; i < old->count || j < new->count;) {
        const struct document *was = i < old->count ? old->documents[i] : NULL;
        const struct document *is = j < new->count ? new->documents[j] : NULL;
        if (was == is) {
            i++;
            j++;
        } else if (!is || (was && strcmp(was->name, is->name) <= 0)) {
            visit(context, old->documents[i++]);
        } else {
            visit(context, new->documents[j++]);
        }
    }
}

void snapshot_put(struct snapshot *snapshot, const struct document *document)
{
    struct shelf *shelf = shelf_of(snapshot, document->kind);
    size_t index = 0;
    make_private(shelf);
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
    make_private(shelf);
    document_release(shelf->documents[index]);
    memmove(shelf->documents + index, shelf->documents + index + 1,
            (--shelf->count - index) * sizeof(struct document *));
    shelf->version++;
}
