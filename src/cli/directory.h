/* A hub's data directory, and the small files through which commands find the hub. */
#pragma once

#include "catalog/catalog.h"
#include "cli/doors.h"

#define DIRECTORY_DEFAULT "./weir-data"
#define DIRECTORY_TOKEN_FILE "admin.token"
/* By which commands know the hub over HTTPS, whatever names its certificate has. */
#define DIRECTORY_PUBLIC_KEY_FILE "https.pub"

/* Makes the directory if need be, and returns a descriptor that keeps any other hub out until it
 * is closed, or -1. */
int directory_lock(const char *directory, struct error *err);

/* Issues a token for admin unless the file holds a valid one. */
int directory_ensure_token(const char *directory, struct catalog *catalog, struct error *err);
/* For free(). */
char *directory_read_token(const char *directory, struct error *err);

int directory_write_addresses(const char *directory, const struct addresses *addresses,
                              struct error *err);
int directory_write_public_key(const char *directory, struct slice pem, struct error *err);
/* And the public key. */
void directory_remove_addresses(const char *directory);
/* False if no hub is running there. */
bool directory_read_addresses(const char *directory, struct addresses *addresses);
