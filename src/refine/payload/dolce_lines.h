/* DOLCE's wire format, one event a line: `1 Temp int id 12 float v 8.5`. */
#pragma once

#include "refine/payload/translation.h"

/* The field that gets an event's name. */
#define DOLCE_EVENT_FIELD "event"

/* Whether it begins with sound events, one of which has an attribute, and is not CSV as well. */
bool dolce_lines_are_likely(struct slice text);
/* A bad line is rejected alone. */
void dolce_lines_translate(struct translation *translation, struct slice text);
