/* The steps from a claimed shell to a terminal whose job has been sent. */
#pragma once

#include "helpers/ssh/terminal.h"

/* Sets is_sent, or else end. */
void terminal_open(struct terminal *terminal, struct deadline deadline,
                   struct channel_output output);
/* Takes in the service's messages, of which a cancel sets end. */
void terminal_hear_service(struct terminal *terminal);
