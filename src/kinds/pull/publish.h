/* Carrying out an approved proposal, so that a repeat after any failure finishes it. */
#pragma once

#include "core/policy/order.h"

/* Fits pull_hooks; the context is the struct pulls. */
void publish_equip(void *pulls, struct order *order);
