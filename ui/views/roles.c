/* Who holds which role. */
#include "ui/views/dialog.h"
#include "ui/views/form.h"
#include "ui/views/views.h"

enum {
	SUBJECT,
	ROLE,
	TAGS,
	POLICY,
	READ_ONLY,
	EARLIER_LIMITS,
};

static void render_limits(struct rich *out, const json_t *grant, const char *field)
{
	if (json_array_size(json_object_get(grant, field))) {
		rich_adds(out, FACE_MUTED, "VMs tagged ");
		render_field(out, grant, field);
	} else {
		rich_adds(out, FACE_MUTED, "every VM");
	}
	if (field_is(grant, "role", "agent"))
		rich_addf(out, FACE_MUTED, ", policy %s", field_text_or(grant, "policy", "open"));
	if (field_bool(grant, "read_only"))
		rich_adds(out, FACE_MUTED, ", read-only");
	if (field_bool(grant, "built_in"))
		rich_adds(out, FACE_MUTED, " (built in)");
}

static const struct column columns[] = {
	{"WHO", "subject", render_accent, .widest = 32},
	{"ROLE", "role", .widest = 10},
	{"ON", "tags", render_limits, .widest = 0},
	{0},
};

static const struct view_type roles_view = {
	.title = "Roles",
	.contexts = IN_ROLES | LIST_CONTEXTS,
	.needs = PERM_AUDIT,
	.columns = columns,
	.method = "role.list",
	.event = view_refresh_on_audit,
};

void roles_open(struct view *view)
{
	console_open(view->console, &roles_view, NULL);
}

static bool check_subject(UNUSED struct view *form, const char *text, struct error *err)
{
	if (!*text)
		return failure(err, REASON_INVALID, "Name a login, or a Unix group after %%.");
	return true;
}

static bool is_agent(struct view *form)
{
	return form_is(form, ROLE, "agent");
}

static void granted(struct view *form, json_t *grant)
{
	console_report(form->console, "Granted.", grant);
	console_close(form);
}

static void submit(struct view *form)
{
	json_t *params = json_object();
	struct strlist tags = {0};

	set_text(params, "subject", form_get(form, SUBJECT));
	set_text(params, "role", form_get(form, ROLE));
	strlist_split(&tags, form_get(form, TAGS), ", ");
	set_list(params, "tags", &tags);
	if (is_agent(form)) {
		set_text(params, "policy", form_get(form, POLICY));
		set_bool(params, "read_only", form_is(form, READ_ONLY, "yes"));
	}
	set_bool(params, "keep_limits", form_is(form, EARLIER_LIMITS, "keep"));
	form_send(form, "role.grant", params, granted);
	strlist_free(&tags);
}

void role_grant(struct view *view)
{
	static const struct form_field fields[] = {
		[SUBJECT] = {"Who", FIELD_TEXT, NULL, "A login name, or %group.", check_subject,
	                     NULL},
		[ROLE] = {"Role", FIELD_CHOICE, "operator|approver|auditor|agent|admin",
	                  "An operator runs commands, an approver decides requests, an auditor "
	                  "reads.",
	                  NULL, NULL},
		[TAGS] = {"Only on tags", FIELD_TEXT, NULL, "Blank means every VM.", NULL, NULL},
		[POLICY] = {"Policy", FIELD_CHOICE, "reviewed|open|catalog",
	                    "For this agent, every VM counts as at least this strict.", NULL,
	                    is_agent},
		[READ_ONLY] = {"Read-only", FIELD_CHOICE, "no|yes",
	                       "Whether it is refused all but read-only commands.", NULL, is_agent},
		[EARLIER_LIMITS] =
			{"Earlier limits", FIELD_CHOICE, "keep|replace",
	                 "If they have this role already: whether this can lift a limit.", NULL,
	                 NULL},
	};
	static const struct form_type grant_form = {fields, ARRAY_LEN(fields), submit};

	form_open(view->console, &grant_form, "Grant a role", NULL);
}

void role_revoke(struct view *view)
{
	const char *subject = field_text_or(view_subject(view), "subject", "");
	const char *role = field_text_or(view_subject(view), "role", "");
	struct view *dialog = dialog_confirm_request(
		view->console, "Revoke this role?", "role.revoke",
		json_pack("{ssss}", "subject", subject, "role", role), "Revoked.");

	dialog_say(dialog, "%s is no longer %s, from now on and in open consoles too.", subject,
	           role);
}
