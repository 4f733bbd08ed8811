/* A call that stays with some runs, and perhaps their request, until each has a result. */
#pragma once

#include "core/approvals/submit.h"
#include "service/service.h"

/* For the call that submitted the submission; it gets live output. Fits submit's recorded. */
void watch_submission(void *call, const struct submission *submission,
                      const struct approval *approval);
/* Sends the stored output so far, and the rest as it comes. */
void watch_follow(struct call *call, const struct run *run);
/* Replies with the run's summary once it is over. */
void watch_until_over(struct call *call, const struct run *run);
/* A job of the order that made this run, if the call's session was asked for its reason. */
struct job *watches_find_asked(const struct call *call, int64_t run_id);

/* News of runs and requests. */
void watches_run_changed(struct service *service, const struct run *run);
void watches_run_output(struct service *service, const struct run *run, enum output_form form,
                        enum stream stream, const char *data, size_t len);
void watches_run_notice(struct service *service, const struct run *run, const char *message);
void watches_rollout_changed(struct service *service, const struct run *next, json_t *progress);
void watches_ask_why(struct service *service, const struct run *run, const char *cause);
void watches_approval_changed(struct service *service, const struct approval *approval);
/* Ends the calls of those who may no longer see what they watch. */
void watches_check_rights(struct service *service);
void watches_end_all(struct service *service);
