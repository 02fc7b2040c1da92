/* What listener.c offers errand.c, and no other file. */
#pragma once

#include "broker/listener.h"

struct log *listener_log(const struct listener *listener);
