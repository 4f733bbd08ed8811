#include "cli/announce.h"

#include <stdlib.h>

#include "cli/output.h"
#include "client/present/remark.h"

static void announce(const struct run_follower *follower, enum topic topic)
{
	char *text = remark_on_follower(topic, FOR_CLI, follower);

	notice("%s", text);
	free(text);
}

static void announce_comments(const struct run_follower *follower, const struct run_event *event)
{
	const json_t *comments = json_object_get(event->request, "comments");
	const json_t *comment = NULL;

	for (size_t i = event->known_comments; i < json_array_size(comments); i++) {
		comment = json_array_get(comments, i);
		notice_about(comment, "{user} comments: {text}");
	}
	if (comment && follower->held &&
	    !field_is(comment, "user", field_text(event->request, "requested_by")))
		notice_about(event->request,
		             "  To answer:       sandboxvm approvals comment {id} TEXT");
}

static void announce_decisions(const struct run_event *event)
{
	const json_t *decisions = json_object_get(event->request, "decisions");
	bool is_pending = field_is(event->request, "state", "pending");
	const char *remaining = is_pending ? ", with one more to go" : "";

	for (size_t i = event->known_decisions; i < json_array_size(decisions); i++) {
		const json_t *decision = json_array_get(decisions, i);
		const char *user = field_text_or(decision, "user", "?");

		if (field_given(decision, "note"))
			notice("Approved by %s%s: %s", user, remaining,
			       field_text_or(decision, "note", ""));
		else
			notice("Approved by %s%s.", user, remaining);
	}
}

void announce_request(const struct run_follower *follower, const struct run_event *event,
                      bool withdraws)
{
	if (field_is(event->request, "state", "denied"))
		return;
	if (event->newly_held) {
		announce(follower, TOPIC_WAITING);
		announce(follower, TOPIC_TO_APPROVE);
		if (withdraws)
			announce(follower, TOPIC_FOLLOWING);
	}
	announce_comments(follower, event);
	announce_decisions(event);
}
