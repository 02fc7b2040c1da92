#include "contract/quality/monitor.h"

/* PLACEHOLDER */
#pragma GCC diagnostic ignored "-Wunused-parameter"
struct monitor *monitor_open(const struct monitor_options *options, struct error *err)
{
    static int none;
    return (struct monitor *)&none;
}
void monitor_start(struct monitor *monitor, struct refinery *refinery)
{
}
void monitor_stop(struct monitor *monitor)
{
}
void monitor_close(struct monitor *monitor)
{
}
int monitor_usage(struct monitor *monitor, const struct document *contract, struct usage *usage,
                  struct error *err)
{
    *usage = (struct usage){0};
    return 0;
}
json_t *monitor_violations(struct monitor *monitor, const struct document *contract, int64_t from,
                           int64_t until, struct error *err)
{
    return json_array();
}
json_t *monitor_stream_quality(struct monitor *monitor, const struct document *stream)
{
    return json_object();
}
