/* Files for content on its way in or out. A start removes any that a crash left. */
#pragma once

#include "objects/objects.h"

int spool_clear_all(struct objects *objects, struct error *err);

int spool_open(struct objects *objects, struct file *spool, struct error *err);
/* Closes any file, and removes it if it is still a spool. */
void spool_close(struct objects *objects, struct file *file);

/* ERROR_FULL unless the disk can take so much more, and still has its spare room. */
int spool_check_room(struct objects *objects, uint64_t bytes, struct error *err);
/* Checks that first. */
int spool_write(struct objects *objects, struct file *spool, struct slice data, uint64_t offset,
                struct error *err);

/* The SHA-256 of all of it, in hexadecimal, for free(). */
char *spool_checksum(struct file *spool, struct error *err);
