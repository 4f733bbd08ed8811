/* Carries a stream's input to the job on a channel, in the orders that pump.sh understands. */
#pragma once

#include "helpers/ssh/channel.h"

/* Whether the VM has confirmed the last order, and the job is to go on. */
bool pump_is_ready(const struct channel *channel);
/* Queues an order, unless there is no news. */
void pump_send(struct channel *channel, const struct ssh_input *input, const char *data,
               size_t len);
/*
 * Output that ends like the start of a report is held until more comes. If there is such, this
 * queues an empty order, to make some come, and is true.
 */
bool pump_free_held_output(struct channel *channel);
