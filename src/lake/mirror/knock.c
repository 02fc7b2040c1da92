#include "lake/mirror/knock.h"

#include "base/memory.h"
#include "lake/mirror/layout.h"

#define LOOK_INTERVAL (250 * MILLISECOND)

/* Returns 1 or 0, or -1. */
static int is_unanswered(struct store *store, struct error *err)
{
    struct buffer text = {0};
    int result = store_get(store, LAYOUT_KNOCK, KIB, &text, err);
    buffer_free(&text);
    if (result == 0)
        return 1;
    return err->code == ERROR_NOT_FOUND ? 0 : -1;
}

int knock(struct store *store, int64_t patience, struct error *err)
{
    if (store_put(store, LAYOUT_KNOCK, &(struct store_upload){.bytes = SLICE("\n")}, err) < 0)
        return -1;
    int result = 1;
    for (int64_t deadline = clock_steady() + patience; result > 0 && clock_steady() < deadline;) {
        clock_sleep(LOOK_INTERVAL);
        result = is_unanswered(store, err);
    }
    if (result == 0)
        return error_set(err, ERROR_CONFLICT,
                         "a running hub has that lake: stop it, or give this one another place");
    return result < 0 ? -1 : store_delete(store, LAYOUT_KNOCK, err);
}

void knock_answer(struct store *store, const struct tenancy *tenancy)
{
    /* The mirror reports a store that is down. */
    struct error ignored;
    if (is_unanswered(store, &ignored) > 0 && tenancy_check(store, tenancy, &ignored) == 0)
        store_delete(store, LAYOUT_KNOCK, &ignored);
}
