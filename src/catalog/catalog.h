/* The stored documents. Any thread may call; changes block on the disk, and reads never do. */
#pragma once

#include "catalog/database.h"
#include "catalog/document.h"

struct catalog;

/* `kinds` ends with NULL. Both arguments must outlive the catalogue. */
struct catalog *catalog_open(struct database *database, const struct kind *const *kinds,
                             struct error *err);
void catalog_close(struct catalog *catalog);
/* For the catalogue's other tables. */
struct database *catalog_database(const struct catalog *catalog);

/* The documents as they are now. Release it. */
struct snapshot *catalog_snapshot(struct catalog *catalog);
/* Replaces *held, which may be NULL, if it is out of date. Says whether it did. Cheap. */
bool catalog_refresh(struct catalog *catalog, struct snapshot **held);
/* A change reaches snapshots a moment after it reaches the database. This waits for that moment,
 * for a thread that has read of the change in another table. */
void catalog_catch_up(struct catalog *catalog);
/* Waits for the whole of a change that is under way, if one is. Not within a transaction. */
void catalog_await_change(struct catalog *catalog);

/* Grows with each change, and with each call of the second, which follows one to another table. */
uint64_t catalog_edition(const struct catalog *catalog);
void catalog_count_change(struct catalog *catalog);

/* Sets the one function that is called, on the changing thread, after each change. It may
 * wake another thread, and wait only for a write that cannot block. NULL removes it. */
void catalog_watch(struct catalog *catalog, void (*changed)(void *context), void *context);

/* Stores a new document, or one in place of its namesake, and sets its id. */
int catalog_put(struct catalog *catalog, struct document *document, struct error *err);
int catalog_delete(struct catalog *catalog, const struct document *document, struct error *err);

/* Makes any number of those, with no other change in between: all of them, or none.
 * Must not call the catalogue but through `change`, and must fail if any of those calls does. */
typedef int catalog_edit(struct change *change, void *context, struct error *err);

int catalog_change(struct catalog *catalog, catalog_edit *edit, void *context, struct error *err);
/* Has the same result, but keeps nothing. */
int catalog_rehearse(struct catalog *catalog, catalog_edit *edit, void *context, struct error *err);

/* The documents with the change so far. Each put and delete moves those on its shelf. */
const struct snapshot *change_snapshot(const struct change *change);
/* The transaction, for the catalogue's other tables; NULL in a rehearsal. */
struct database *change_database(const struct change *change);
int change_put(struct change *change, struct document *document, struct error *err);
/* Makes the document, and puts it. Takes the body. */
int change_write(struct change *change, const struct kind *kind, const char *name, uint64_t owner,
                 json_t *body, struct error *err);
/* As change_put without its kind's `admit`, for the hub's own edit of a document that is in
 * already. */
int change_amend(struct change *change, struct document *document, struct error *err);
/* Puts a document that is worked out from others in place of its stored namesake, in memory only.
 * For a kind's `follow`. */
void change_derive(struct change *change, const struct document *document);
int change_delete(struct change *change, const struct document *document, struct error *err);
