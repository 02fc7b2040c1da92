/* What a kind of store provides. store.c checks keys, adds the prefix and names the store in
 * errors, so a driver sees only whole names within its container. */
#pragma once

#include "base/memory.h"
#include "remote/store/content.h"

/* With its prefix, in S3 and in Swift. */
#define STORE_NAME_MAX 1024

struct store {
    const struct store_driver *driver;
    struct store *parent; /* of a sibling */
    void *account;        /* the driver's, which siblings share */
    char *container;      /* a bucket's name, or a directory's path */
    char *prefix;         /* empty, or ends in "/" */
    char *url;
    atomic_bool is_cancelled;
};

struct store_driver {
    const char *scheme; /* with "://" */
    int (*check_container)(struct slice name, struct error *err);
    /* Returns an account. */
    void *(*open)(struct error *err);
    void (*close)(void *account);
    /* Makes requests that wait look whether they are cancelled. May be NULL, as may `close`. */
    void (*wake)(void *account);
    /* For free(). */
    char *(*name_sibling)(const char *container, const char *suffix);

    int (*prepare)(struct store *store, struct error *err);
    int (*retire)(struct store *store, struct error *err);
    int (*put)(struct store *store, const char *name, const struct store_upload *upload,
               struct error *err);
    int (*get)(struct store *store, const char *name, struct download *download, struct error *err);
    int (*remove)(struct store *store, const char *name, struct error *err);
    int (*list)(struct store *store, const char *folder, store_visit *visit, void *context,
                struct error *err);
};

extern const struct store_driver store_directory_driver, store_s3_driver, store_swift_driver;

/* Fails if it, or the store of which it is a sibling, has been cancelled. */
int store_check_cancelled(const struct store *store, struct error *err);
