#include "refine/file/partition.h"

#define VALUES_MAX 5000
#define VALUE_BYTES_MAX 128

void course_add(struct course *course, int64_t time, uint64_t row_hash)
{
    if (course->rows++ == 0) {
        course->earliest = course->latest = time;
    } else {
        course->ups += time > course->last;
        course->downs += time < course->last;
        course->ties += time == course->last && row_hash != course->last_hash;
    }
    course->earliest = MIN(course->earliest, time);
    course->latest = MAX(course->latest, time);
    course->last = time;
    course->last_hash = row_hash;
}

uint64_t course_disorder(const struct course *course)
{
    return course->ties + MIN(course->ups, course->downs);
}

void partition_free(struct partition *partition)
{
    map_clear(&partition->courses);
    partition->current = NULL;
}

void partition_add(struct partition *partition, struct slice value, int64_t time, uint64_t row_hash,
                   size_t *budget)
{
    if (partition->is_given_up)
        return;
    struct course *course = map_find(&partition->courses, value);
    if (!course && (*budget == 0 || map_count(&partition->courses) == VALUES_MAX ||
                    value.length > VALUE_BYTES_MAX)) {
        *budget += map_count(&partition->courses);
        partition->is_given_up = true;
        partition_free(partition);
        return;
    }
    if (!course) {
        course = map_add(&partition->courses, value, sizeof *course);
        --*budget;
    }
    partition->changes += partition->current && partition->current != course;
    partition->current = course;
    course_add(course, time, row_hash);
}

uint64_t partition_count_ties(const struct partition *partition)
{
    uint64_t ties = 0;
    for (const struct course *course = map_first(&partition->courses); course;
         course = map_next(course))
        ties += course->ties;
    return ties;
}

bool partition_repeats(const struct partition *partition, const struct course *whole)
{
    size_t count = map_count(&partition->courses);
    return count > 0 && count * 2 <= whole->rows;
}

bool partition_explains(const struct partition *partition, const struct course *whole)
{
    uint64_t disorder = course_disorder(whole);
    uint64_t left = 0;
    double spans = 0;
    size_t count = map_count(&partition->courses);
    for (const struct course *course = map_first(&partition->courses); course;
         course = map_next(course)) {
        left += course_disorder(course);
        spans += (double)(course->latest - course->earliest);
    }
    /* A few stray rows, or an hour that the clocks repeat, would be explained by almost anything.
     * Devices take turns all through a file, or else come in blocks that overlap in time. */
    bool take_turns = disorder * 4 >= whole->rows;
    bool are_blocks = partition->changes < count + count / 2 && disorder * 2 >= count - 1 &&
                      spans > 1.3 * (double)(whole->latest - whole->earliest);
    return count > 1 && partition_repeats(partition, whole) && left * 10 <= disorder &&
           (take_turns || are_blocks);
}
