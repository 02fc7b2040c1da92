/* Lanes: messages that must not be lost go out at once if there is room, else wait in a small
 * queue, and beyond that are left in the log or the lake, to be fetched later. */
#include "broker/internal.h"

static log_position first_waiting(const struct lane *lane)
{
    struct log_record first;
    log_record_unpack(&(struct reader){.rest = queue_front(&lane->waiting)}, &first);
    return first.position;
}

log_position lane_cursor(const struct lane *lane)
{
    const struct broker *broker = lane->inbox->broker;
    if (queue_length(&lane->waiting) > 0)
        return first_waiting(lane);
    if (lane->is_behind)
        return lane->next;
    if (lane->kind == FETCH_BUCKETS)
        return MAX(lane->next, broker->feeds.buckets_end);
    return MAX(lane->next, lane->kind == FETCH_READINGS ? broker->readings_end : broker->log.end);
}

void lane_refetch(struct lane *lane)
{
    catch_up_cancel(lane);
    catch_up_consider(lane);
}

void lane_clear(struct lane *lane)
{
    lane->inbox->broker->waiting_bytes -= queue_length(&lane->waiting);
    queue_free(&lane->waiting);
    catch_up_cancel(lane);
}

static void fall_behind(struct lane *lane, log_position position)
{
    lane->is_behind = true;
    lane->next = position;
    /* Routes leave out those who are both behind and away. */
    if (!inbox_is_attended(lane->inbox))
        lane->inbox->broker->subscriptions_version++;
}

void lane_rewind(struct lane *lane, log_position position)
{
    position = MIN(position, lane_cursor(lane));
    lane_clear(lane);
    fall_behind(lane, position);
}

/* A replay's lane goes back even if it holds nothing, so that it can pause where it is. */
void lane_start_over(struct lane *lane)
{
    if (lane->fetch || queue_length(&lane->waiting) > 0 || lane->inbox->kind == INBOX_REPLAY)
        lane_rewind(lane, lane_cursor(lane));
    catch_up_consider(lane);
}

/* A position is all or nothing to a fetch, so the rest of one's readings always get in. */
static bool may_wait(const struct lane *lane, const struct log_record *message)
{
    return inbox_is_attended(lane->inbox) &&
           (message->position == lane->last || (queue_length(&lane->waiting) < LANE_WAITING_MAX &&
                                                !catch_up_is_memory_short(lane->inbox->broker)));
}

static void add_waiting(struct lane *lane, const struct log_record *message)
{
    size_t before = queue_length(&lane->waiting);
    log_record_pack(message, &lane->waiting.bytes);
    lane->inbox->broker->waiting_bytes += queue_length(&lane->waiting) - before;
}

void lane_offer(struct lane *lane, const struct run *run, const struct log_record *message)
{
    if (message->position < lane->next)
        return; /* a fetch got there first */
    if (lane->is_behind) {
        lane->skipped_end = LOG_AFTER(message->position);
    } else if (queue_length(&lane->waiting) == 0 && deliver_live(run, message)) {
        lane->last = message->position;
    } else if (may_wait(lane, message)) {
        add_waiting(lane, message);
        lane->last = message->position;
    } else {
        fall_behind(lane, message->position);
        catch_up_consider(lane);
    }
}

void lane_miss(struct lane *lane, log_position position)
{
    if (position < lane->next)
        return;
    /* What waits can stay, unless some of it is of this very position. */
    if (!lane->is_behind && lane->kind == FETCH_READINGS && position != lane->last)
        fall_behind(lane, position);
    else if (!lane->is_behind)
        lane_rewind(lane, position);
    lane->skipped_end = LOG_AFTER(position);
    catch_up_consider(lane);
}

void lane_pump(struct lane *lane)
{
    struct reader reader = {.rest = queue_front(&lane->waiting)};
    size_t left = reader.rest.length;
    bool is_stale = false;
    for (struct log_record message; log_record_unpack(&reader, &message);) {
        is_stale = feed_judge(lane->inbox, &message) == FEED_STALE;
        if (is_stale || !deliver_waiting(lane, &message))
            break;
        left = reader.rest.length;
    }
    size_t taken = queue_length(&lane->waiting) - left;
    if (taken > 0) {
        queue_take(&lane->waiting, taken);
        lane->inbox->broker->waiting_bytes -= taken;
        inbox_note_change(lane->inbox, false);
    }
    if (is_stale)
        lane_rewind(lane, lane_cursor(lane));
    catch_up_consider(lane);
}
