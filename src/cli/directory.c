#include "cli/directory.h"

#include "access/credential.h"
#include "access/party.h"
#include "base/fs.h"
#include "base/memory.h"
#include "base/report.h"
#include "catalog/keys.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#define ADDRESS_FILE "addresses.json"

int directory_lock(const char *directory, struct error *err)
{
    if (fs_make_directory(fs_system(), directory, err) < 0)
        return -1;
    int lock = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (lock < 0)
        return error_system(err, errno, "cannot open the directory %s", directory);
    if (flock(lock, LOCK_EX | LOCK_NB) == 0)
        return lock;
    if (errno == EWOULDBLOCK)
        error_format(err, ERROR_INVALID,
                     "another hub is already using %s: stop it, or give this one another --data",
                     directory);
    else
        error_format_system(err, errno, "cannot lock %s", directory);
    close(lock);
    return -1;
}

char *directory_read_token(const char *directory, struct error *err)
{
    struct buffer text = {0};
    int result =
        fs_read_file(fs_system(), PATH_JOIN(directory, DIRECTORY_TOKEN_FILE), KIB, &text, err);
    char *token = result < 0 ? NULL : slice_copy(slice_trim(buffer_slice(&text)));
    buffer_free(&text);
    return token;
}

static int issue_token(const char *path, struct catalog *catalog, const struct snapshot *snapshot,
                       struct error *err)
{
    char token[CREDENTIAL_TOKEN_SIZE];
    if (credential_issue(catalog, snapshot_find_id(snapshot, &party_kind, PARTY_ADMIN_ID), token,
                         err) < 0)
        return -1;
    token[sizeof token - 1] = '\n';
    if (fs_write_secret(fs_system(), path, (struct slice){token, sizeof token}, err) < 0)
        return -1;
    report(REPORT_INFO, "wrote the token of the party admin to %s", path);
    return 0;
}

int directory_ensure_token(const char *directory, struct catalog *catalog, struct error *err)
{
    char *token = directory_read_token(directory, err);
    if (!token && err->code != ERROR_NOT_FOUND)
        return -1;
    struct snapshot *snapshot = catalog_snapshot(catalog);
    int result =
        token && credential_find(snapshot, slice_of(token))
            ? 0
            : issue_token(PATH_JOIN(directory, DIRECTORY_TOKEN_FILE), catalog, snapshot, err);
    snapshot_release(snapshot);
    free(token);
    return result;
}

int directory_write_addresses(const char *directory, const struct addresses *addresses,
                              struct error *err)
{
    struct buffer text = {0};
    for (enum door door = 0; door < DOORS; door++)
        if (*addresses->of[door])
            buffer_printf(&text, "%s\"%s\": \"%s\"", text.length ? ", " : "{",
                          door_kinds[door].name, addresses->of[door]);
    buffer_append_text(&text, "}\n");
    int result =
        fs_write_file(fs_system(), PATH_JOIN(directory, ADDRESS_FILE), buffer_slice(&text), err);
    buffer_free(&text);
    return result;
}

int directory_write_public_key(const char *directory, struct slice pem, struct error *err)
{
    return fs_write_file(fs_system(), PATH_JOIN(directory, DIRECTORY_PUBLIC_KEY_FILE), pem, err);
}

void directory_remove_addresses(const char *directory)
{
    fs_remove(fs_system(), PATH_JOIN(directory, ADDRESS_FILE), &(struct error){0});
    fs_remove(fs_system(), PATH_JOIN(directory, DIRECTORY_PUBLIC_KEY_FILE), &(struct error){0});
}

bool directory_read_addresses(const char *directory, struct addresses *addresses)
{
    json_t *file = json_load_file(PATH_JOIN(directory, ADDRESS_FILE), 0, NULL);
    bool found = json_object_size(file) > 0;
    for (enum door door = 0; found && door < DOORS; door++) {
        const char *address = keys_get_text(file, door_kinds[door].name);
        snprintf(addresses->of[door], SOCKET_ADDRESS_SIZE, "%s", address ? address : "");
    }
    json_decref(file);
    return found;
}
