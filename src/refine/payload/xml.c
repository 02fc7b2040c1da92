#include "refine/payload/xml.h"

#include "base/text.h"
#include "refine/row.h"

#include <assert.h>
#include <ctype.h>
#include <expat.h>
#include <xxhash.h>

/* An element that is open. */
struct element {
    size_t outer_path_length, text_start;
    uint64_t last_child; /* a hash of its name */
    int64_t repeats;     /* of that name, in a row */
    bool has_parts;      /* attributes or children */
    bool is_extra;       /* it is past the positions that get fields */
};

struct parse {
    struct translation *translation;
    struct xml_reader *reader;
    struct element open[SCAN_DEPTH_MAX];
    int depth;
    size_t extra_start;
    int reading_depth; /* 1 if the root is the reading; 2 if each of its children is one */

    /* What the root's children have been like. */
    size_t children;
    bool are_alike_with_parts;
    uint64_t singular; /* a hash of the root's name without its last letter */
};

void xml_reader_free(struct xml_reader *reader)
{
    XML_ParserFree(reader->parser);
    reader->parser = NULL;
    buffer_free(&reader->path);
    buffer_free(&reader->text);
    buffer_free(&reader->shared);
}

/* "<5" is a value that is too low to measure. */
bool xml_is_likely(struct slice text)
{
    return text.length > 2 && text.data[0] == '<' &&
           (isalpha((unsigned char)text.data[1]) || (text.data[1] & 0x80) || text.data[1] == '?' ||
            text.data[1] == '!' || text.data[1] == '_');
}

static void refuse(struct parse *parse, const char *why)
{
    if (translation_may_go_on(parse->translation))
        buffer_printf(&parse->translation->problem, "the XML is not taken: %s", why);
    XML_StopParser(parse->reader->parser, XML_FALSE);
}

static void extend_path(struct buffer *path, const char *name)
{
    if (path->length > 0)
        buffer_append_byte(path, '.');
    buffer_append_text(path, name);
}

/* Under the path as it stands. */
static void append_value(struct parse *parse, struct slice value)
{
    struct translation *translation = parse->translation;
    struct slice path = buffer_slice(&parse->reader->path);
    struct buffer *out =
        parse->depth < parse->reading_depth ? &parse->reader->shared : &translation->json;
    if (parse->open[parse->depth - 1].is_extra) {
        out = &translation->extra;
        if (out->length > parse->extra_start)
            buffer_append_byte(out, ',');
        text_append_json_string(out, path);
        buffer_append_byte(out, ':');
    } else {
        translation_append_key(out, path);
    }
    translation_append_untyped(out, value);
}

static void append_attributes(struct parse *parse, const char **attributes)
{
    struct buffer *path = &parse->reader->path;
    size_t length = path->length;
    for (; *attributes && translation_may_go_on(parse->translation); attributes += 2) {
        if (strcmp(*attributes, "xmlns") == 0 || strncmp(*attributes, "xmlns:", 6) == 0)
            continue;
        extend_path(path, attributes[0]);
        append_value(parse, slice_of(attributes[1]));
        path->length = length;
        parse->open[parse->depth - 1].has_parts = true;
    }
}

/* The first of several keeps the plain name, so that a column does not depend on their number. */
static void name_child(struct parse *parse, struct element *parent, struct element *child,
                       const char *name)
{
    uint64_t hash = XXH3_64bits(name, strlen(name));
    parent->repeats = hash == parent->last_child ? parent->repeats + 1 : 0;
    parent->last_child = hash;
    parent->has_parts = true;
    if (parse->depth <= parse->reading_depth)
        return;
    child->is_extra = parent->is_extra || parent->repeats >= ROW_POSITIONS_MAX;
    extend_path(&parse->reader->path, name);
    if (parent->repeats > 0) {
        buffer_append_byte(&parse->reader->path, '.');
        text_append_integer(&parse->reader->path, parent->repeats);
    }
}

static void on_start(void *context, const char *name, const char **attributes)
{
    struct parse *parse = context;
    struct xml_reader *reader = parse->reader;
    if (parse->depth == SCAN_DEPTH_MAX || !translation_may_go_on(parse->translation)) {
        refuse(parse, "it is nested more than 32 deep");
        return;
    }
    struct element *element = &parse->open[parse->depth++];
    *element = (struct element){.outer_path_length = reader->path.length,
                                .text_start = reader->text.length};
    if (parse->depth == 1)
        parse->singular = XXH3_64bits(name, strlen(name) - 1);
    else
        name_child(parse, element - 1, element, name);
    if (parse->depth == parse->reading_depth) {
        buffer_append_slice(&parse->translation->json, buffer_slice(&reader->shared));
        parse->extra_start = parse->translation->extra.length;
    }
    append_attributes(parse, attributes);
}

static void on_text(void *context, const char *text, int length)
{
    struct parse *parse = context;
    buffer_append(&parse->reader->text, text, (size_t)length);
}

static void on_end(void *context, const char *name)
{
    struct parse *parse = context;
    struct xml_reader *reader = parse->reader;
    if (!translation_may_go_on(parse->translation))
        return;
    const struct element *element = &parse->open[parse->depth - 1];
    struct slice text = slice_trim(slice_after(buffer_slice(&reader->text), element->text_start));
    if (text.length > 0 || !element->has_parts) {
        if (parse->depth <= parse->reading_depth)
            extend_path(&reader->path, name);
        append_value(parse, text);
    }
    if (parse->depth == 2)
        parse->are_alike_with_parts &=
            element->has_parts && parse->open[0].repeats == (int64_t)parse->children++;
    if (parse->depth == 1 && text.length > 0)
        parse->are_alike_with_parts = false;
    if (parse->depth == parse->reading_depth) {
        buffer_append_byte(&parse->translation->json, '}');
        translation_end_reading(parse->translation, SLICE(""));
    }
    reader->path.length = element->outer_path_length;
    reader->text.length = element->text_start;
    parse->depth--;
}

/* Without one there are no entities to expand, and nothing to fetch. */
static void on_doctype(void *context, const char *name, const char *system, const char *public,
                       int has_subset)
{
    (void)name;
    (void)system;
    (void)public;
    (void)has_subset;
    refuse(context, "it has a DOCTYPE");
}

static void run(struct parse *parse, struct slice text)
{
    struct xml_reader *reader = parse->reader;
    if (reader->parser)
        XML_ParserReset(reader->parser, NULL);
    else
        reader->parser = XML_ParserCreate(NULL);
    assert(reader->parser);
    translation_clear(parse->translation);
    reader->path.length = reader->text.length = reader->shared.length = 0;
    buffer_append_byte(&reader->shared, '{');
    XML_SetUserData(reader->parser, parse);
    XML_SetElementHandler(reader->parser, on_start, on_end);
    XML_SetCharacterDataHandler(reader->parser, on_text);
    XML_SetStartDoctypeDeclHandler(reader->parser, on_doctype);
    if (XML_Parse(reader->parser, text.data, (int)text.length, XML_TRUE) != XML_STATUS_OK &&
        translation_may_go_on(parse->translation))
        buffer_printf(&parse->translation->problem, "the payload is not XML: %s at byte %ld",
                      XML_ErrorString(XML_GetErrorCode(reader->parser)),
                      (long)XML_GetCurrentByteIndex(reader->parser));
}

void xml_translate(struct translation *translation, struct xml_reader *reader, struct slice text)
{
    struct parse whole = {translation, reader, .reading_depth = 1, .are_alike_with_parts = true};
    run(&whole, text);
    /* <readings> is a batch even on the day that it holds one <reading>. */
    if (translation_may_go_on(translation) && whole.are_alike_with_parts &&
        (whole.children > 1 || whole.open[0].last_child == whole.singular))
        run(&(struct parse){translation, reader, .reading_depth = 2}, text);
}
