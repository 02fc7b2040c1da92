/* A computation reads its inputs long after the request that applied it. So that request is judged
 * and recorded as a query of each. */
#pragma once

#include "api/request.h"

/* Comes before a process, rule or model is stored. Fails unless both the caller and its owner may
 * read its inputs. Never blocks. */
int computing_gate_admit(struct request *request, const struct document *document,
                         struct error *err);
/* The same for one stream or contract that a document of another kind will read. It judges only the
 * caller. */
int computing_gate_admit_source(struct request *request, const struct document *document,
                                const struct document *source, struct error *err);
