#include "compute/model/fit.h"

int landmark_find(const struct document *model, const char *name, const char *other,
                  struct landmark *landmark, struct error *err)
{
    (void)model;
    (void)name;
    (void)other;
    (void)landmark;
    (void)err;
    return error_set(err, ERROR_UNSUPPORTED, "not built yet");
}

bool fit_locate(const struct document *fit, struct landmark landmark, struct slice device,
                int64_t ts, double *value)
{
    (void)fit;
    (void)landmark;
    (void)device;
    (void)ts;
    (void)value;
    return false;
}

const struct kind fit_kind = {.name = "fit", .plural = "fits", .internal = true};
