/* Going through the devices of a stream, or the topics of its rejects. */
#pragma once

#include "catalog/document.h"
#include "lake/lake.h"

/* It may be given the same one many times. */
typedef void column_visit(void *context, struct slice text);

/* Each blocks. */
int column_each_device(struct lake *lake, const struct document *stream, column_visit *visit,
                       void *context, struct error *err);
int column_each_rejected_topic(struct lake *lake, const struct document *stream,
                               column_visit *visit, void *context, struct error *err);
