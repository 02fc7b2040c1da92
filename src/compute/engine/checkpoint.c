#include "compute/engine/checkpoint.h"

#include "base/report.h"

struct edit {
    const struct document *document;
    struct checkpoint checkpoint;
    struct slice bytes;
    uint64_t count;
};

static int enrol(struct database *database, void *context, struct error *err)
{
    const struct edit *edit = context;
    return database_run(database, err,
                        "INSERT OR IGNORE INTO computations VALUES (?1, ?2, 0, ?2, ?3)", "iii",
                        edit->document->id, edit->checkpoint.outputs_from,
                        computation_of(edit->document)->state_format);
}

int checkpoint_enrol(struct database *database, const struct document *document, log_position start,
                     struct error *err)
{
    struct edit edit = {document, .checkpoint.outputs_from = start};
    return database_transact(database, enrol, &edit, err);
}

static int read_checkpoint(void *context, sqlite3_stmt *row, struct error *err)
{
    (void)err;
    *(struct checkpoint *)context = (struct checkpoint){
        {(log_position)sqlite3_column_int64(row, 0), (uint64_t)sqlite3_column_int64(row, 1)},
        (log_position)sqlite3_column_int64(row, 2)};
    return 0;
}

int checkpoint_find(struct database *database, const struct document *document,
                    struct checkpoint *checkpoint, struct error *err)
{
    return database_select(
        database, read_checkpoint, checkpoint, err,
        "SELECT position, rank, outputs_from FROM computations WHERE document = ?", "i",
        document->id);
}

struct loading {
    const struct document *document;
    struct states *states;
    void *operator_self;
    size_t dropped;
};

static int load_state(void *context, sqlite3_stmt *row, struct error *err)
{
    (void)err;
    struct loading *loading = context;
    loading->dropped += !states_load(loading->states, loading->operator_self,
                                     database_bytes(row, 0), database_bytes(row, 1));
    return 0;
}

static int load_states(struct database *database, void *context, struct error *err)
{
    const struct loading *loading = context;
    uint64_t id = loading->document->id;
    uint64_t format = computation_of(loading->document)->state_format;
    if (database_run(database, err,
                     "DELETE FROM states WHERE document = (SELECT document FROM computations"
                     " WHERE document = ? AND state_format != ?)",
                     "ii", id, format) < 0 ||
        database_run(database, err,
                     "UPDATE computations SET state_format = ?2"
                     " WHERE document = ?1 AND state_format != ?2",
                     "ii", id, format) < 0)
        return -1;
    if (!loading->states)
        return 0;
    return database_query(database, load_state, context, err,
                          "SELECT key, state FROM states WHERE document = ?", "i", id);
}

int checkpoint_load_states(struct database *database, const struct document *document,
                           struct states *states, void *operator_self, struct error *err)
{
    struct loading loading = {document, states, operator_self, 0};
    int result = database_transact(database, load_states, &loading, err);
    if (loading.dropped > 0)
        report(REPORT_WARNING,
               "the %s \"%s\" begins afresh where it cannot read a state: %zu times",
               document->kind->name, document->name, loading.dropped);
    return result;
}

static int save(struct database *database, void *context, struct error *err)
{
    const struct edit *edit = context;
    const struct checkpoint *checkpoint = &edit->checkpoint;
    uint64_t id = edit->document->id;
    for (struct reader changed = {.rest = edit->bytes}; reader_has_more(&changed);) {
        struct slice key = reader_sized(&changed);
        struct slice state = reader_sized(&changed);
        if (database_run(database, err,
                         "INSERT INTO states VALUES (?1, ?2, ?3)"
                         " ON CONFLICT DO UPDATE SET state = ?3",
                         "ibb", id, key, state) < 0)
            return -1;
    }
    return database_run(
        database, err,
        "UPDATE computations SET position = ?, rank = ?, outputs_from = ? WHERE document = ?",
        "iiii", checkpoint->place.position, checkpoint->place.rank, checkpoint->outputs_from, id);
}

int checkpoint_save(struct database *database, const struct document *document,
                    struct checkpoint checkpoint, struct slice changed, struct error *err)
{
    return database_transact(database, save, &(struct edit){document, checkpoint, .bytes = changed},
                             err);
}

static int forget(struct database *database, void *context, struct error *err)
{
    const struct edit *edit = context;
    if (computation_of(edit->document)->mixes_devices)
        return database_run(database, err, "DELETE FROM states WHERE document = ?", "i",
                            edit->document->id);
    return database_run(database, err, "DELETE FROM states WHERE document = ? AND key IN (?, x'')",
                        "ib", edit->document->id, edit->bytes);
}

int checkpoint_forget(struct database *database, const struct document *document,
                      struct slice device, struct error *err)
{
    return database_transact(database, forget, &(struct edit){document, .bytes = device}, err);
}

static int lower_rank(struct database *database, void *context, struct error *err)
{
    const struct edit *edit = context;
    struct place place = edit->checkpoint.place;
    return database_run(database, err,
                        "UPDATE computations SET rank = rank - ?"
                        " WHERE document = ? AND position = ? AND rank = ?",
                        "iiii", edit->count, edit->document->id, place.position, place.rank);
}

int checkpoint_lower_rank(struct database *database, const struct document *document,
                          struct place place, uint64_t count, struct error *err)
{
    struct edit edit = {document, .checkpoint.place = place, .count = count};
    return database_transact(database, lower_rank, &edit, err);
}

static int drop(struct database *database, void *id, struct error *err)
{
    return database_run(database, err, "DELETE FROM computations WHERE document = ?", "i",
                        *(uint64_t *)id);
}

int checkpoint_drop(struct database *database, const struct document *document, struct error *err)
{
    return database_transact(database, drop, &(uint64_t){document->id}, err);
}

static int read_horizon(void *horizon, sqlite3_stmt *row, struct error *err)
{
    (void)err;
    *(log_position *)horizon = (log_position)sqlite3_column_int64(row, 0);
    return 0;
}

int checkpoint_find_horizon(struct database *database, log_position *horizon, struct error *err)
{
    return database_each(database, "SELECT outputs_from FROM computing", read_horizon, horizon,
                         err);
}

static int save_horizon(struct database *database, void *horizon, struct error *err)
{
    return database_run(database, err, "UPDATE computing SET outputs_from = ?", "i",
                        *(log_position *)horizon);
}

int checkpoint_save_horizon(struct database *database, log_position horizon, struct error *err)
{
    return database_transact(database, save_horizon, &horizon, err);
}
