/* Listing, granting and revoking roles. */
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "core/control/access.h"
#include "service/handlers.h"
#include "service/params.h"
#include "service/session.h"

enum {
	ENTRY_BYTES = 1024 * 1024
};

static json_t *built_in_grant(const char *name)
{
	struct grant grant = {.subject = xstrdup(name), .role = ROLE_ADMIN};
	json_t *object = grant_to_json(&grant);

	set_bool(object, "built_in", true);
	grant_clear(&grant);
	return object;
}

json_t *answer_role_list(struct call *call, struct error *err UNUSED)
{
	const struct service *service = call->service;
	const struct grants *grants = &service->inventory->grants;

	call_item(call, built_in_grant(service->owner->name));
	if (service->shared && strcmp(service->owner->name, "root") != 0)
		call_item(call, built_in_grant("root"));
	for (size_t i = 0; i < grants->len; i++)
		call_item(call, grant_to_json(&grants->items[i]));
	return json_object();
}

static bool may_hold_role(const struct service *service, const char *subject, struct error *err)
{
	if (!subject_check(subject, err))
		return false;
	if (strcmp(subject, "root") == 0 || strcmp(subject, service->owner->name) == 0)
		return failure(err, REASON_INVALID,
		               "%s is always an admin and nothing else, so that the service is "
		               "never left without its last admin. Give roles to other logins.",
		               subject);
	return true;
}

/* The caller clears grant either way. */
static bool parse_grant(const struct call *call, struct grant *grant, struct error *err)
{
	int role = 0, policy = POLICY_OPEN;

	*grant = (struct grant){.subject = xstrdup(field_text(call->params, "subject")),
	                        .read_only = field_bool(call->params, "read_only")};
	if (!params_choice(call->params, "role", role_names, ROLE_COUNT, &role, err))
		return false;
	if (!params_choice(call->params, "policy", vm_policy_names, ARRAY_LEN(vm_policy_names),
	                   &policy, err))
		return false;
	if (!may_hold_role(call->service, grant->subject, err))
		return false;
	grant->role = (enum role)role;
	grant->policy = (enum vm_policy)policy;
	if (grant->role != ROLE_AGENT && (grant->read_only || grant->policy != POLICY_OPEN))
		return failure(err, REASON_INVALID,
		               "Only the agent role can be bound to a policy or to read-only. "
		               "Leave those out.");
	field_list(call->params, "tags", &grant->tags);
	return tags_tidy(&grant->tags, err);
}

struct granting {
	struct call *call;
	struct grant grant;
	bool subject_exists;
};

static void look_up_subject(void *argument)
{
	struct granting *granting = argument;
	const char *subject = granting->grant.subject;
	char *scratch = xmalloc(ENTRY_BYTES);
	struct passwd user, *found_user = NULL;
	struct group group, *found_group = NULL;

	if (subject[0] == '%')
		getgrnam_r(subject + 1, &group, scratch, ENTRY_BYTES, &found_group);
	else
		getpwnam_r(subject, &user, scratch, ENTRY_BYTES, &found_user);
	granting->subject_exists = found_user || found_group;
	free(scratch);
}

static void warn_of_unused_tags(json_t *warnings, const struct registry *registry,
                                const struct strlist *tags)
{
	for (size_t t = 0; t < tags->len; t++) {
		bool used = false;

		for (size_t i = 0; !used && i < registry->len; i++)
			used = strlist_has(&registry->vms[i]->tags, tags->items[t]);
		if (!used)
			json_array_append_new(
				warnings,
				json_sprintf("No VM has the tag %s yet. Check the spelling.",
			                     tags->items[t]));
	}
}

static json_t *grant_warnings(const struct granting *granting)
{
	const struct service *service = granting->call->service;
	const struct grant *grant = &granting->grant;
	const struct grants *grants = &service->inventory->grants;
	json_t *warnings = json_array();
	bool has_other = false;

	for (enum role role = 0; role < ROLE_AGENT; role++)
		has_other |= role == grant->role || grants_find(grants, grant->subject, role);
	if (!granting->subject_exists)
		json_array_append_new(
			warnings,
			json_sprintf("This host has no %s %s yet. Check the spelling: whoever gets "
		                     "that name gets the role.",
		                     grant->subject[0] == '%' ? "group" : "user", grant->subject));
	warn_of_unused_tags(warnings, &service->inventory->registry, &grant->tags);
	if (has_other &&
	    (grant->role == ROLE_AGENT || grants_find(grants, grant->subject, ROLE_AGENT)))
		json_array_append_new(
			warnings,
			json_sprintf("%s has the agent role, so its other roles have no effect.",
		                     grant->subject));
	if (!service->shared)
		json_array_append_new(
			warnings, json_string("This is a personal service, which only its owner "
		                              "can reach. Roles matter on a shared one."));
	return warnings;
}

/* A limit of the earlier grant stays unless the request names it. */
static void keep_limits(const struct call *call, struct grant *grant)
{
	const struct grant *old =
		grants_find(&call->service->inventory->grants, grant->subject, grant->role);
	/* For a form, which sends every field whether or not anyone chose its value. */
	bool lifts_none = field_bool(call->params, "keep_limits");

	if (!old)
		return;
	if (!grant->tags.len && (lifts_none || !field_given(call->params, "tags"))) {
		strlist_free(&grant->tags);
		grant->tags = strlist_copy(&old->tags);
	}
	if (old->policy > grant->policy && (lifts_none || !field_given(call->params, "policy")))
		grant->policy = old->policy;
	if (lifts_none || !field_given(call->params, "read_only"))
		grant->read_only |= old->read_only;
}

static json_t *save_grant(struct granting *granting, struct error *err)
{
	struct call *call = granting->call;

	/* The caller's own role may have gone during the look-up. */
	if (!call_is_permitted(call, err))
		return NULL;
	keep_limits(call, &granting->grant);

	json_t *result = grant_to_json(&granting->grant);

	json_object_set_new(result, "warnings", grant_warnings(granting));
	if (control_save_grant(call->service->control, &granting->grant, call_user(call), err))
		return result;
	json_decref(result);
	return NULL;
}

static void finish_granting(void *argument)
{
	struct granting *granting = argument;
	struct error err;

	call_end(granting->call, save_grant(granting, &err), &err);
	grant_clear(&granting->grant);
	free(granting);
}

void handle_role_grant(struct call *call)
{
	struct granting *granting = xcalloc(1, sizeof(*granting));
	struct error err;

	granting->call = call;
	if (parse_grant(call, &granting->grant, &err)) {
		work_start(call->service->work, look_up_subject, finish_granting, granting);
		return;
	}
	call_fail(call, &err);
	grant_clear(&granting->grant);
	free(granting);
}

static json_t *revoke_grant(struct call *call, const struct grant *asked, struct error *err)
{
	struct grant *grant =
		grants_find(&call->service->inventory->grants, asked->subject, asked->role);

	if (!grant) {
		error_set(err, REASON_NOT_FOUND,
		          "%s has no %s grant of its own. `sandboxvm role list` shows the grants, "
		          "also those of groups.",
		          asked->subject, role_names[asked->role]);
		return NULL;
	}

	json_t *result = grant_to_json(grant);

	json_object_set_new(result, "warnings", json_array());
	if (control_delete_grant(call->service->control, grant, call_user(call), err))
		return result;
	json_decref(result);
	return NULL;
}

json_t *answer_role_revoke(struct call *call, struct error *err)
{
	struct grant asked;
	json_t *result = NULL;

	if (parse_grant(call, &asked, err))
		result = revoke_grant(call, &asked, err);
	grant_clear(&asked);
	return result;
}
