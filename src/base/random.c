#include "base/random.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>

void random_fill(void *bytes, size_t count)
{
    for (size_t done = 0; done < count;) {
        ssize_t got = getrandom((char *)bytes + done, count - done, 0);
        if (got >= 0) {
            done += (size_t)got;
        } else if (errno != EINTR) {
            perror("weir: getrandom");
            abort();
        }
    }
}
