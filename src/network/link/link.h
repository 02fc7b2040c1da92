/* The link document: where this hub connects to, and which topics cross. */
#pragma once

#include "catalog/document.h"
#include "network/hello.h"

extern const struct kind link_kind;

struct link_spec {
    struct passages out, in; /* their filters are without any $replay/… or $share/… */
    bool takes_personal;
};

static inline const struct link_spec *link_spec(const struct document *link)
{
    return link->spec;
}
