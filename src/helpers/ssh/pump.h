/* Carries a feed to the job on a channel, in the orders that pump.sh understands. */
#pragma once

#include "core/ssh/feed.h"
#include "helpers/ssh/channel.h"

/* Like link_wait, for a running job with a feed. News from the feed is queued on the channel. */
enum wait_result pump_wait(struct channel *channel, struct feed *feed, struct deadline deadline);
