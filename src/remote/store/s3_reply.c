#include "remote/store/s3_reply.h"

#include "base/memory.h"

#include <ctype.h>
#include <expat.h>

/* Is given each element as it ends: a path such as "/Error/Code", and its text. */
typedef void element_visit(void *context, const char *path, const char *text);

struct walk {
    XML_Parser parser;
    struct buffer path, text;
    element_visit *visit;
    void *context;
};

static void on_start(void *context, const char *name, const char **attributes)
{
    (void)attributes;
    struct walk *walk = context;
    buffer_printf(&walk->path, "/%s", name);
    walk->text.length = 0;
}

static void on_text(void *context, const char *text, int length)
{
    struct walk *walk = context;
    buffer_append(&walk->text, text, (size_t)length);
}

static void on_end(void *context, const char *name)
{
    struct walk *walk = context;
    walk->visit(walk->context, buffer_text(&walk->path), buffer_text(&walk->text));
    walk->path.length -= strlen(name) + 1;
    walk->text.length = 0;
}

/* Its entities could swell a small reply. */
static void on_doctype(void *context, const char *name, const char *system, const char *public,
                       int has_subset)
{
    (void)name, (void)system, (void)public, (void)has_subset;
    XML_StopParser(((struct walk *)context)->parser, XML_FALSE);
}

static bool walk_elements(struct slice body, element_visit *visit, void *context)
{
    struct walk walk = {.parser = XML_ParserCreate(NULL), .visit = visit, .context = context};
    if (!walk.parser)
        abort(); /* out of memory */
    XML_SetUserData(walk.parser, &walk);
    XML_SetElementHandler(walk.parser, on_start, on_end);
    XML_SetCharacterDataHandler(walk.parser, on_text);
    XML_SetStartDoctypeDeclHandler(walk.parser, on_doctype);
    bool is_whole = XML_Parse(walk.parser, body.data, (int)body.length, XML_TRUE) == XML_STATUS_OK;
    XML_ParserFree(walk.parser);
    buffer_free(&walk.path);
    buffer_free(&walk.text);
    return is_whole;
}

static void visit_error(void *context, const char *path, const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]))
        length++;
    if (strcmp(path, "/Error/Code") == 0 && !text[length] && length < S3_CODE_SIZE)
        memcpy(context, text, length + 1);
}

void s3_read_error_code(struct slice body, char code[S3_CODE_SIZE])
{
    code[0] = '\0';
    walk_elements(body, visit_error, code);
}

struct reading {
    struct s3_page *page;
    struct s3_entry entry;
    bool has_size, is_escaped, is_last, is_cut, is_malformed;
};

static void replace_text(char **place, const char *text)
{
    free(*place);
    *place = memory_copy_text(text);
}

static void end_entry(struct reading *reading)
{
    struct s3_page *page = reading->page;
    if (reading->entry.name && reading->has_size) {
        ARRAY_PUSH(page->entries, page->count, page->capacity, reading->entry);
        reading->entry.name = NULL;
    } else {
        reading->is_malformed = true;
    }
    reading->has_size = false;
}

static void visit_listing(void *context, const char *path, const char *text)
{
    struct reading *reading = context;
    if (strcmp(path, "/ListBucketResult/Contents/Key") == 0) {
        replace_text(&reading->entry.name, text);
    } else if (strcmp(path, "/ListBucketResult/Contents/Size") == 0) {
        char *end = NULL;
        reading->entry.bytes = strtoull(text, &end, 10);
        reading->has_size = isdigit((unsigned char)*text) && !*end;
    } else if (strcmp(path, "/ListBucketResult/Contents") == 0) {
        end_entry(reading);
    } else if (strcmp(path, "/ListBucketResult/NextContinuationToken") == 0 && *text) {
        replace_text(&reading->page->next, text);
    } else if (strcmp(path, "/ListBucketResult/EncodingType") == 0) {
        reading->is_escaped = strcmp(text, "url") == 0;
    } else if (strcmp(path, "/ListBucketResult/IsTruncated") == 0) {
        reading->is_cut = strcmp(text, "true") == 0;
        reading->is_last = strcmp(text, "false") == 0;
    }
}

/* As in a form, with "+" for a space. A NUL becomes another byte that no key may have. */
static void unescape(char *name)
{
    char *to = name;
    for (const char *from = name; *from; from++) {
        if (*from == '%' && isxdigit((unsigned char)from[1]) && isxdigit((unsigned char)from[2])) {
            long byte = strtol((char[]){from[1], from[2], '\0'}, NULL, 16);
            *to++ = (char)MAX(byte, 1);
            from += 2;
        } else {
            *to++ = (char)(*from == '+' ? ' ' : *from);
        }
    }
    *to = '\0';
}

int s3_read_page(struct slice body, struct s3_page *page, struct error *err)
{
    *page = (struct s3_page){0};
    struct reading reading = {.page = page};
    bool is_whole = walk_elements(body, visit_listing, &reading);
    free(reading.entry.name);
    if (!is_whole || reading.is_malformed || !(reading.is_last || (reading.is_cut && page->next)))
        return error_set(err, ERROR_IO, "the reply is not a listing of S3's second version");
    if (reading.is_last) {
        free(page->next);
        page->next = NULL;
    }
    for (size_t i = 0; reading.is_escaped && i < page->count; i++)
        unescape(page->entries[i].name);
    return 0;
}

void s3_page_free(struct s3_page *page)
{
    for (size_t i = 0; i < page->count; i++)
        free(page->entries[i].name);
    free(page->entries);
    free(page->next);
    *page = (struct s3_page){0};
}
