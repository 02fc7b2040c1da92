#include "objects/objects.h"

#include "base/memory.h"

struct objects {
    struct object_index *index;
};

struct objects *objects_open(const struct objects_options *options, struct error *err)
{
    struct objects *objects = memory_new(1, sizeof *objects);
    if ((objects->index = object_index_open(PATH_JOIN(options->directory, "objects.db"), err)))
        return objects;
    objects_close(objects);
    return NULL;
}

void objects_close(struct objects *objects)
{
    if (!objects)
        return;
    object_index_close(objects->index);
    free(objects);
}

struct object_index *objects_index(const struct objects *objects)
{
    return objects->index;
}
