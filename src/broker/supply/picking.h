/* Answers FETCH_GREETINGS: the readings of a few scattered positions. Private to the supplier. */
#pragma once

#include "broker/supply/job.h"

int picking_answer(struct supply_job *job, struct error *err);
