#include "cli/apply_program.h"

#include "base/encoding.h"
#include "base/fs.h"
#include "base/memory.h"
#include "catalog/keys.h"
#include "objects/storlet/storlet.h"

#include <elf.h>
#include <openssl/evp.h>

static void embed_binary(json_t *document, struct slice code)
{
    unsigned char *text = memory_new(code.length / 3 + 2, 4);
    EVP_EncodeBlock(text, (const unsigned char *)code.data, (int)code.length);
    json_object_set_new(document, "binary", json_string((char *)text));
    free(text);
}

/* A file that is no program is not sent at all, so a document cannot carry off a secret. */
static int embed_script(json_t *document, struct slice code, const char *path, struct error *err)
{
    struct buffer text = {0};
    bool is_script = encoding_to_utf8(code, &text, err) == 0 &&
                     slice_starts_with(buffer_slice(&text), SLICE("#!")) &&
                     !slice_contains(buffer_slice(&text), '\0');
    if (is_script)
        json_object_set_new(document, "script", json_stringn(text.data, text.length));
    buffer_free(&text);
    return is_script ? 0
                     : error_set(err, ERROR_INVALID,
                                 "%s must be a program for Linux (ELF), or a script that starts "
                                 "with a line such as #!/bin/sh",
                                 path);
}

static int embed_file(json_t *document, const char *path, struct error *err)
{
    struct buffer code = {0};
    int result = fs_read_file(fs_system(), path, STORLET_PROGRAM_MAX, &code, err);
    if (result == 0 && strncmp(buffer_text(&code), ELFMAG, SELFMAG) == 0)
        embed_binary(document, buffer_slice(&code));
    else if (result == 0)
        result = embed_script(document, buffer_slice(&code), path, err);
    buffer_free(&code);
    json_object_del(document, "file");
    return result;
}

int apply_program_embed(json_t *document, const char *source, struct error *err)
{
    if (!keys_get(document, "file"))
        return 0;
    const char *file = keys_get_text(document, "file");
    if (!file || keys_get(document, "script") || keys_get(document, "binary"))
        return error_set(err, ERROR_INVALID,
                         "\"file\" must be a path, in place of \"script\" and \"binary\"");
    const char *slash = strrchr(source, '/');
    int kept = slash && file[0] != '/' ? (int)(slash + 1 - source) : 0;
    return embed_file(document, PATH_FORMAT("%.*s%s", kept, source, file), err);
}
