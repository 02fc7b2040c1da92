#include "refine/sources.h"

#include "base/buffer.h"
#include "base/memory.h"
#include "catalog/keys.h"

static char *with_dots(const char *path)
{
    struct buffer dotted = {0};
    for (const char *at = path; *at; at++) {
        size_t digits = *at == '[' ? strspn(at + 1, "0123456789") : 0;
        if (digits > 0 && at[digits + 1] == ']') {
            buffer_printf(&dotted, ".%.*s", (int)digits, at + 1);
            at += digits + 1;
        } else {
            buffer_append_byte(&dotted, *at);
        }
    }
    return buffer_text(&dotted);
}

static struct sources *with_room_for(size_t count)
{
    return memory_new(1, sizeof(struct sources) + count * sizeof(struct source_path));
}

static void add(struct sources *sources, const char *path)
{
    sources->each[sources->count++] = (struct source_path){memory_copy_text(path), with_dots(path)};
}

struct sources *sources_of_one(const char *path)
{
    struct sources *sources = with_room_for(1);
    add(sources, path);
    return sources;
}

int sources_parse(const json_t *body, const char *key, struct sources **sources, struct error *err)
{
    const json_t *value = keys_get(body, key);
    if (!value)
        return 0;
    size_t count = json_is_array(value) ? json_array_size(value) : 1;
    if (count == 0 || count > SOURCES_MAX)
        return error_set(err, ERROR_INVALID, "\"%s\" must list 1 to %d paths", key, SOURCES_MAX);
    *sources = with_room_for(count);
    for (size_t i = 0; i < count; i++) {
        const char *path =
            json_string_value(json_is_array(value) ? json_array_get(value, i) : value);
        if (!path || !*path || strlen(path) > STREAM_PATH_MAX)
            return error_set(err, ERROR_INVALID, "\"%s\" must be a payload's key, of 1 to %d bytes",
                             key, STREAM_PATH_MAX);
        add(*sources, path);
    }
    return 0;
}

void sources_free(struct sources *sources)
{
    for (size_t i = 0; sources && i < sources->count; i++) {
        free(sources->each[i].path);
        free(sources->each[i].dotted);
    }
    free(sources);
}

int sources_find(const struct sources *sources, struct slice path)
{
    for (size_t i = 0; sources && i < sources->count; i++)
        if (slice_is(path, sources->each[i].path) || slice_is(path, sources->each[i].dotted))
            return (int)i;
    return -1;
}

bool sources_lie_within(const struct sources *sources, struct slice path)
{
    for (size_t i = 0; sources && i < sources->count; i++) {
        const char *dotted = sources->each[i].dotted;
        if (slice_starts_with(slice_of(dotted), path) && dotted[path.length] == '.')
            return true;
    }
    return false;
}
