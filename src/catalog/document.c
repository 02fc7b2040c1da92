#include "catalog/document.h"

#include "base/memory.h"
#include "catalog/keys.h"

#include <string.h>

int document_check_name(const char *name, struct error *err)
{
    if (name[0] < 'a' || name[0] > 'z' ||
        name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789_")])
        return error_set(err, ERROR_INVALID,
                         "the name \"%.100s\" must be lower-case letters, digits and _, and start "
                         "with a letter",
                         name);
    if (strlen(name) > DOCUMENT_NAME_MAX)
        return error_set(err, ERROR_INVALID, "the name \"%.100s\" is longer than %d characters",
                         name, DOCUMENT_NAME_MAX);
    return 0;
}

struct document *document_new(const struct kind *kind, const char *name, uint64_t owner,
                              json_t *body, struct error *err)
{
    if ((!kind->internal && document_check_name(name, err) < 0) ||
        keys_check(body, kind->keys, err) < 0)
        return NULL;
    void *spec = kind->parse(body, err);
    if (!spec)
        return NULL;
    struct document *document = memory_new(1, sizeof *document);
    *document = (struct document){
        .references = 1,
        .kind = kind,
        .name = memory_copy_text(name),
        .owner = owner,
        .body = keys_to_text(body),
        .spec = spec,
    };
    document->body_length = strlen(document->body);
    return document;
}

struct document *document_retain(const struct document *document)
{
    struct document *shared = (struct document *)document;
    references_add(&shared->references);
    return shared;
}

void document_release(struct document *document)
{
    if (!document || !references_drop(&document->references))
        return;
    document->kind->free(document->spec);
    free(document->name);
    free(document->body);
    free(document);
}
