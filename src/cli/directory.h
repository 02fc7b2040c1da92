/* A hub's data directory, and the two small files through which commands find the hub. */
#pragma once

#include "base/socket.h"
#include "catalog/catalog.h"

#define DIRECTORY_DEFAULT "./weir-data"
#define DIRECTORY_TOKEN_FILE "admin.token"

struct addresses {
    char mqtt[SOCKET_ADDRESS_SIZE];
    char http[SOCKET_ADDRESS_SIZE];
};

/* Makes the directory if need be, and returns a descriptor that keeps any other hub out until it
 * is closed, or -1. */
int directory_lock(const char *directory, struct error *err);

/* Issues a token for admin unless the file holds a valid one. */
int directory_ensure_token(const char *directory, struct catalog *catalog, struct error *err);
/* For free(). */
char *directory_read_token(const char *directory, struct error *err);

int directory_write_addresses(const char *directory, const struct addresses *addresses,
                              struct error *err);
void directory_remove_addresses(const char *directory);
/* False if no hub is running there. */
bool directory_read_addresses(const char *directory, struct addresses *addresses);
