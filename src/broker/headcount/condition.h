/* A watch's condition on messages, whose values have no types until one arrives. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

#define CONDITION_NAMES_MAX 32

/* For all that can be told without a message. */
int condition_check(const char *text, struct error *err);

struct content;
/* A condition that is ready for use. */
struct criterion;

/* If the text fails condition_check, nothing meets it. */
struct criterion *criterion_new(const char *text);
/* Takes NULL. */
void criterion_free(struct criterion *criterion);
/* By any of its readings. A value of a type that does not fit is taken for a missing one. */
bool criterion_is_met(struct criterion *criterion, struct content *content);
