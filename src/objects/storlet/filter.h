/* The system calls that a storlet may make. */
#pragma once

#include "base/error.h"

/* Writes a seccomp program, as bubblewrap reads one. */
int filter_write(int descriptor, struct error *err);
