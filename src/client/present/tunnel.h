/* What a tunnel carried. */
#pragma once

#include "client/present/sheet.h"

/* For a run's field `tunnel`. */
formatter format_traffic;
/* 512 B, 1.5 KiB, 20.0 MiB */
formatter format_byte_count;
