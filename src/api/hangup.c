#include "api/hangup.h"

#include "api/request.h"

#include <poll.h>

bool hangup_has_happened(void *request)
{
    return poll(&(struct pollfd){request_socket(request), POLLRDHUP, 0}, 1, 0) > 0;
}
