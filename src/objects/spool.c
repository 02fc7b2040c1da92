#include "objects/spool.h"

#include "base/memory.h"
#include "base/random.h"
#include "base/text.h"
#include "objects/internal.h"

#include <inttypes.h>
#include <openssl/evp.h>
#include <openssl/sha.h>

#define FOLDER "spool"
#define PIECE_BYTES (256 * KIB)

int spool_clear_all(struct objects *objects, struct error *err)
{
    const char *folder = PATH_JOIN(objects->directory, FOLDER);
    struct fs_names names = {0};
    int result = fs_make_directory(objects->fs, folder, err) < 0
                     ? -1
                     : fs_list(objects->fs, folder, &names, err);
    for (size_t i = 0; result == 0 && i < names.count; i++)
        result = fs_remove(objects->fs, PATH_JOIN(folder, names.names[i]), err);
    fs_names_free(&names);
    return result;
}

int spool_open(struct objects *objects, struct file *spool, struct error *err)
{
    unsigned char bytes[16];
    char name[2 * sizeof bytes + 1];
    random_fill(bytes, sizeof bytes);
    text_write_hex(name, bytes, sizeof bytes);
    return file_open(spool, objects->fs, PATH_FORMAT("%s/" FOLDER "/%s", objects->directory, name),
                     FS_REPLACE, err);
}

void spool_close(struct objects *objects, struct file *file)
{
    struct slice folder = slice_of(PATH_JOIN(objects->directory, FOLDER "/"));
    if (file->path && slice_starts_with(slice_of(file->path), folder))
        fs_remove(objects->fs, file->path, &(struct error){0});
    file_close(file);
}

int spool_check_room(struct objects *objects, uint64_t bytes, struct error *err)
{
    int64_t available = fs_available(objects->fs, objects->directory, err);
    if (available < 0)
        return -1;
    if ((uint64_t)available >= bytes + OBJECTS_SPARE_BYTES)
        return 0;
    return error_set(err, ERROR_FULL,
                     "the hub's disk has no room for it: objects leave %" PRIu64 " MB for the log",
                     OBJECTS_SPARE_BYTES / MIB);
}

int spool_write(struct objects *objects, struct file *spool, struct slice data, uint64_t offset,
                struct error *err)
{
    return spool_check_room(objects, data.length, err) < 0 ? -1
                                                           : file_write(spool, data, offset, err);
}

static int digest_file(EVP_MD_CTX *context, struct file *file, struct error *err)
{
    char *piece = memory_resize(NULL, PIECE_BYTES, 1);
    int64_t count = 0;
    for (uint64_t at = 0; (count = file_read(file, piece, PIECE_BYTES, at, err)) > 0;
         at += (uint64_t)count)
        EVP_DigestUpdate(context, piece, (size_t)count);
    free(piece);
    return (int)count;
}

char *spool_checksum(struct file *spool, struct error *err)
{
    EVP_MD_CTX *context = EVP_MD_CTX_new();
    unsigned char digest[SHA256_DIGEST_LENGTH];
    char *text = NULL;
    if (!context || !EVP_DigestInit_ex(context, EVP_sha256(), NULL)) {
        error_format(err, ERROR_IO, "OpenSSL has no SHA-256");
    } else if (digest_file(context, spool, err) == 0) {
        EVP_DigestFinal_ex(context, digest, NULL);
        text = memory_new(2 * sizeof digest + 1, 1);
        text_write_hex(text, digest, sizeof digest);
    }
    EVP_MD_CTX_free(context);
    return text;
}
