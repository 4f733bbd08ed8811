#include "core/store/approval.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/json.h"
#include "core/store/record.h"
#include "core/store/schema.h"

const char *const approval_state_names[6] = {"pending", "approved",  "denied",
                                             "expired", "withdrawn", "void"};
const char *const standing_names[7] = {NULL,       "active",  "expired", "revoked",
                                       "replaced", "removed", "void"};

#define MEMBER(member) .name = #member, .offset = offsetof(struct approval, member)

static const struct field fields[] = {
	{MEMBER(id), .type = FIELD_TEXT},
	{MEMBER(kind), .type = FIELD_TEXT},
	{MEMBER(state), .type = FIELD_ENUM, ENUM_NAMES(approval_state_names)},
	{MEMBER(message), .type = FIELD_TEXT},
	{MEMBER(targets), .type = FIELD_JSON, .flags = NOT_IN_JSON},
	{MEMBER(command), .type = FIELD_TEXT},
	{MEMBER(cwd), .type = FIELD_TEXT},
	{MEMBER(ticket), .type = FIELD_TEXT},
	{MEMBER(verdict), .type = FIELD_TEXT},
	{MEMBER(why), .type = FIELD_TEXT},
	{MEMBER(requested_by), .type = FIELD_TEXT},
	{MEMBER(on_behalf_of), .type = FIELD_TEXT},
	{MEMBER(trigger), .type = FIELD_TEXT},
	{MEMBER(chat), .type = FIELD_TEXT},
	{MEMBER(justification), .type = FIELD_TEXT},
	{MEMBER(timeout_seconds), .type = FIELD_INT},
	{MEMBER(parallel), .type = FIELD_INT},
	{MEMBER(stop_on_failure), .type = FIELD_BOOL},
	{MEMBER(pause_seconds), .type = FIELD_INT},
	{MEMBER(check_command), .type = FIELD_TEXT},
	{MEMBER(input_bytes), .type = FIELD_INT64},
	{MEMBER(input_sha256), .type = FIELD_TEXT},
	{MEMBER(diff), .type = FIELD_TEXT},
	{MEMBER(required), .type = FIELD_INT},
	{MEMBER(decisions), .type = FIELD_JSON},
	{MEMBER(comments), .type = FIELD_JSON},
	{MEMBER(runs), .type = FIELD_JSON},
	{MEMBER(break_glass), .type = FIELD_BOOL},
	{MEMBER(needs_review), .type = FIELD_BOOL},
	{MEMBER(redacted), .type = FIELD_BOOL},
	{MEMBER(created_at), .type = FIELD_TIME},
	{MEMBER(expires_at), .type = FIELD_TIME},
	{MEMBER(closed_at), .type = FIELD_TIME},
	{MEMBER(standing), .type = FIELD_ENUM, ENUM_NAMES(standing_names)},
	{MEMBER(standing_until), .type = FIELD_TIME},
	{MEMBER(standing_message), .type = FIELD_TEXT},
	{MEMBER(standing_basis), .type = FIELD_JSON, .flags = NOT_IN_JSON},
	{MEMBER(runbook), .type = FIELD_TEXT},
	{MEMBER(runbook_terms), .type = FIELD_JSON},
};

const struct table approval_table = {"approvals", "approval", fields, ARRAY_LEN(fields)};

struct approval *approval_new(void)
{
	struct approval *approval = xmalloc(sizeof(*approval));

	*approval = (struct approval){.targets = json_array(),
	                              .decisions = json_array(),
	                              .runs = json_array(),
	                              .created_at = clock_wall_ms()};
	return approval;
}

void approval_free(struct approval *approval)
{
	if (!approval)
		return;
	record_clear(&approval_table, approval);
	json_decref(approval->exact);
	free(approval);
}

json_t *approval_to_json(const struct approval *approval)
{
	json_t *object = record_to_json(&approval_table, approval, false);
	json_t *names = json_array(), *details = json_array();
	const json_t *target;
	size_t i;

	json_array_foreach (approval->targets, i, target) {
		json_t *detail = json_deep_copy(target);

		json_object_del(detail, "target");
		json_object_del(detail, "vm_id");
		json_object_del(detail, "binding");
		json_array_append_new(details, detail);
		json_array_append_new(names, json_text(field_text(target, "name")));
	}
	json_object_set_new(object, "targets", names);
	json_object_set_new(object, "target_details", details);
	if (!approval->comments)
		json_object_set_new(object, "comments", json_array());
	return object;
}

bool approval_is_open(const struct approval *approval)
{
	return approval->state == APPROVAL_PENDING || approval->needs_review;
}

bool approval_is_kept(const struct approval *approval)
{
	if (approval->standing == STANDING_REVOKED || approval->standing == STANDING_VOID)
		return approval->runbook != NULL;
	return approval->standing == STANDING_ACTIVE;
}

struct target approval_target(const json_t *item)
{
	const char *text = field_text(item, "target");

	return text ? target_parse(text) : schema_old_target(field_int(item, "vm_id", 0));
}
