/* Takes in the large file of a put, and then submits the order like any other. */
#pragma once

#include "core/policy/order.h"
#include "service/service.h"

/* For an order with spooled_bytes, which it takes over. */
void call_submit_upload(struct call *call, struct order *order, const struct strlist *targets);
/* Ends those whose file is still arriving. Called before work_free. */
void upload_calls_stop_all(void);
