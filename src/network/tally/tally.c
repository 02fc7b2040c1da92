#pragma GCC diagnostic ignored "-Wunused-parameter"
#include "network/tally/tally.h"
struct tallies *tallies_open(struct catalog *catalog, struct lake *lake, struct error *err)
{
    return (void *)1;
}
void tallies_start(struct tallies *tallies, struct refinery *refinery, struct listener *listener)
{
}
void tallies_stop(struct tallies *tallies)
{
}
void tallies_close(struct tallies *tallies)
{
}
struct tally *tally_open(struct tallies *tallies, const struct question *question)
{
    return 0;
}
void tally_close(struct tally *tally)
{
}
bool tally_read(struct tally *tally, struct figure *figure)
{
    return 0;
}
