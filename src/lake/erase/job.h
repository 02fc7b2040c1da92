/* One erasure from one table. Private to src/lake/erase.
 *
 * It starts from the table's files at one moment, with upkeep barred, and writes others beside
 * them. Then it does the same for what has been flushed since, and commits all as one revision. */
#pragma once

#include "lake/erase/erase.h"
#include "lake/internal.h"
#include "lake/rollup/summary.h"

struct erase_job {
    const struct lake_erasure *asked;
    struct lake_erased counts;
    struct grants *victims;   /* as asked, with those that touch joined; NULL for rejects */
    struct buffer of_devices; /* SQL that is true of their devices' rows */

    /* It stands in for the table, which may be dropped meanwhile. Its `tiers` are the files as
     * they will be, as far as the job has come. */
    struct lake_table table;
    struct rollup_layout layout;
    struct file_set seen[TIERS]; /* the table's own, when it was last looked at */
    struct workshop workshop;
    struct revision revision;
};

/* Whatever takes an error blocks. */

/* job.c */

/* Returns 1, 0 if there is no such table, or -1. Close the job only after 1. */
int erase_job_open(struct erase_job *job, struct lake *lake, const struct lake_erasure *asked,
                   struct error *err);
void erase_job_close(struct erase_job *job);
/* Fills in the files that the table has gained since the last look. */
int erase_job_look(struct erase_job *job, struct file_set gained[TIERS], struct error *err);
/* Fails if the job has been called off. It is given the job. */
int erase_job_check(void *context, struct error *err);
/* With the flush lock, for as long as which the table is valid. NULL as for erase_job_check. */
struct lake_table *erase_job_original(struct erase_job *job, struct error *err);
bool erase_job_has_changed(const struct erase_job *job);

/* The victims, and all of their devices' times from `from` on. */
struct grants *erase_job_widen(const struct erase_job *job, int64_t from);
/* Some files of a tier as a snapshot. It borrows all but `folder`, which is for free(). */
struct lake_snapshot erase_job_source(const struct erase_job *job, enum tier tier,
                                      const struct file_set *files);

/* The rows of the victims' devices in some files, in slices that are sorted, oldest first. */
struct erase_sweep {
    enum tier tier;
    const struct file_set *files;
    int64_t from, until;
    int (*visit)(void *context, struct batch *rows, struct error *err); /* may change the rows */
    void *context;
};

int erase_job_sweep(struct erase_job *job, const struct erase_sweep *asked, struct error *err);

/* sift.c */

/* Whether the grants cover a reading, or a bucket's start. */
bool erase_covers(const struct grants *grants, const struct batch *rows, size_t row);
/* Takes out of the files what `doomed` covers, or with NULL the unwanted rejects, and adds to
 * `left` those that then hold the rest. */
int erase_sift(struct erase_job *job, enum tier tier, const struct file_set *files,
               const struct grants *doomed, struct file_set *left, struct error *err);

/* survey.c: what the erasure means for the rollups. */

struct survey {
    int64_t seams[TIERS];         /* the buckets from here on have all of their readings */
    struct grants *doomed[TIERS]; /* the starts of the buckets whose stored rows must go */
    struct batch amended[TIERS]; /* of those before the seam, the ones that stay, as they must be */
    struct counters counters;    /* the last values before the horizon, but for the victims' */
};

/* Counts the buckets too. Free the survey whatever the result. */
int survey_make(struct survey *survey, struct erase_job *job, const struct file_set files[TIERS],
                struct error *err);
void survey_free(struct survey *survey);

/* mend.c: each sifts the files of every tier of a table of readings, and makes the rest whole. */

int mend_table(struct erase_job *job, const struct file_set files[TIERS], struct error *err);
int mend_arrivals(struct erase_job *job, const struct file_set files[TIERS], struct error *err);

/* purge.c: removes from the disk all that the table no longer has, once the job is committed. */
int erase_purge(struct erase_job *job, struct error *err);
