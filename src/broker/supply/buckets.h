/* Answers FETCH_BUCKETS. A bucket goes out when it closes; and again, as it then is, at the first
 * closing after any reading that came too late for that. Private to the supplier. */
#pragma once

#include "broker/supply/job.h"

int buckets_answer(struct supply_job *job, struct error *err);
