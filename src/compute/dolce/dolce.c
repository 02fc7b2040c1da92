#include "compute/dolce/dolce.h"

#include "base/encoding.h"
#include "base/memory.h"
#include "compute/dolce/columns.h"
#include "compute/dolce/complex.h"
#include "compute/dolce/detection.h"
#include "refine/payload/dolce_lines.h"

#define OWN_STREAM_ENDING "_events"

struct compiler {
    struct work work;
    struct map declarations;
    json_t *entries;
    const char *shared_stream; /* for the events that have none to themselves */
    json_t *own_fields;        /* of that, if it is the program's own */
};

static void place_event(struct compiler *compiler, struct slice name, struct slice stream)
{
    struct work *work = &compiler->work;
    struct declaration *event = map_find(&compiler->declarations, name);
    const char *text = work_keep(work, slice_copy(stream));
    if (!*text || text[strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789_")])
        work_fail(work, 1, "--events: \"%.100s\" is not a stream's name", text);
    else if (!name.data)
        compiler->shared_stream = text;
    else if (event && event->kind == DECLARES_EVENT)
        event->stream = text;
    else
        work_fail(work, 1, "--events: no event \"%.*s\" is declared", SLICE_ARGS(name));
}

static void place_events(struct compiler *compiler, struct slice sources)
{
    for (struct slice item, first; slice_split(&sources, ',', &item);) {
        slice_split(&item, '=', &first);
        if (item.data)
            place_event(compiler, slice_trim(first), slice_trim(item));
        else
            place_event(compiler, item, slice_trim(first));
    }
}

static void declare_own_stream(struct compiler *compiler, int line)
{
    struct work *work = &compiler->work;
    const char *slash = strrchr(work->path, '/');
    const char *file = slash ? slash + 1 : work->path;
    const char *dot = strrchr(file, '.');
    const char *stem = work_keep(work, slice_copy(dot ? slice_between(file, dot) : slice_of(file)));
    const char *name = columns_name_stream(work, "the file's name", stem, OWN_STREAM_ENDING);
    compiler->shared_stream = name;
    if (work->has_failed)
        return;
    const char *topic =
        work_print(work, "dolce/%.*s/#", (int)(strlen(name) - strlen(OWN_STREAM_ENDING)), name);
    compiler->own_fields = json_pack("{s{ss}}", DOLCE_EVENT_FIELD, "type", "text");
    json_array_append_new(compiler->entries,
                          json_pack("{sis{ssssssssso}}", "line", line, "document", "kind", "stream",
                                    "name", name, "topic", topic, "format", "dolce", "fields",
                                    compiler->own_fields));
}

static void translate_event(struct compiler *compiler, struct declaration *event)
{
    static const char *const taken[] = {"ts", "device", "stream", NULL};
    struct work *work = &compiler->work;
    work->line = event->line;
    event->shares_stream = !event->stream;
    if (event->shares_stream && !compiler->shared_stream)
        declare_own_stream(compiler, event->line);
    if (event->shares_stream)
        event->stream = compiler->shared_stream;
    bool is_in_own_stream = event->shares_stream && compiler->own_fields;
    /* In a stream of the user's, those are what they are in any rule. */
    columns_name(work, event, is_in_own_stream ? taken : (const char *const[]){NULL});
    for (size_t i = 0; event->shares_stream && i < event->attribute_count; i++)
        if (strcmp(event->attributes[i].column, DOLCE_EVENT_FIELD) == 0)
            work_refuse(work, event->attributes[i].line,
                        "an attribute called \"" DOLCE_EVENT_FIELD "\"", "rename it");
    if (is_in_own_stream)
        columns_declare(work, event, compiler->own_fields);
    struct detection alone = {work, &compiler->declarations, {event}, 1, 1, .is_accept = true};
    if (event->accept)
        event->accepted = detection_value(&alone, event->accept, DOLCE_CONDITION);
}

static void name_complex(struct compiler *compiler, struct declaration *complex)
{
    struct work *work = &compiler->work;
    work->line = complex->line;
    const char *stream = columns_name_stream(work, complex->name, complex->name, "");
    for (const struct declaration *other = map_first(&compiler->declarations); other;
         other = map_next(other))
        if (other->stream && strcmp(other->stream, stream) == 0)
            work_fail(work, complex->line, "%s and %s would both be in the stream \"%s\"",
                      other->name, complex->name, stream);
    complex->stream = stream;
}

static void translate(struct compiler *compiler)
{
    struct work *work = &compiler->work;
    struct declaration *first = map_first(&compiler->declarations);
    for (struct declaration *one = first; one && !work->has_failed; one = map_next(one))
        if (one->kind == DECLARES_EVENT)
            translate_event(compiler, one);
    for (struct declaration *one = first; one && !work->has_failed; one = map_next(one))
        if (one->kind == DECLARES_COMPLEX)
            name_complex(compiler, one);
    for (struct declaration *one = first; one && !work->has_failed; one = map_next(one))
        complex_translate(work, &compiler->declarations, one, compiler->entries);
}

static int decode(struct slice text, struct buffer *utf8, struct error *err)
{
    if (text.length > DOLCE_BYTES_MAX)
        return error_set(err, ERROR_TOO_LARGE, "a DOLCE program has at most %zu KB",
                         DOLCE_BYTES_MAX / KIB);
    if (encoding_to_utf8(text, utf8, err) < 0)
        return -1;
    return slice_contains(buffer_slice(utf8), '\0')
               ? error_set(err, ERROR_INVALID, "it is not text: it has a NUL")
               : 0;
}

json_t *dolce_compile(struct slice text, const char *path, const char *sources, struct error *err)
{
    struct buffer utf8 = {0};
    if (decode(text, &utf8, err) < 0) {
        buffer_free(&utf8);
        (void)error_prefix(err, "%s:1", path);
        return NULL;
    }
    struct compiler compiler = {{.path = path, .err = err}, .entries = json_array()};
    declarations_parse(&compiler.declarations, &compiler.work, buffer_text(&utf8));
    if (sources)
        place_events(&compiler, slice_of(sources));
    translate(&compiler);
    if (compiler.work.has_failed) {
        json_decref(compiler.entries);
        compiler.entries = NULL;
    }
    map_clear(&compiler.declarations);
    work_clear(&compiler.work);
    buffer_free(&utf8);
    return compiler.entries;
}
