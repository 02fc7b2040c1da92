#include "refine/observation.h"

#include <stdlib.h>

void defects_free(struct defects *defects)
{
    free(defects->blanks);
    batch_free(&defects->rejects);
    buffer_free(&defects->is_readable);
    *defects = (struct defects){0};
}

void defects_clear(struct defects *defects)
{
    batch_clear(&defects->rejects);
    defects->blank_count = defects->is_readable.length = 0;
}
