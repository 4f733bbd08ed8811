/* A sandbox, and what it may reach. */
#pragma once

#include "client/present/sheet.h"

extern const struct field box_fields[];
/* A group's egress policy. */
extern const struct field egress_fields[];

formatter format_box_state;
formatter format_box_origin;                  /* its image, or its snapshot */
formatter format_tier;                        /* with its size */
formatter format_enforced, format_unenforced; /* the limits of an enforces object */
formatter format_timer;                       /* seconds, where 0 is never */
