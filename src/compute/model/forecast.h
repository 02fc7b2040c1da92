/* The operator of a regression: for each reading of its input, what its fit expects to follow. */
#pragma once

#include "compute/model/model.h"

/* Sets the model's operator, and its stream's fields. Its `shape` must be known. */
void forecast_equip(struct model *model);
