#include "core/approvals/basis.h"

#include <stdlib.h>

#include "base/json.h"
#include "base/text.h"
#include "core/approvals/decisions.h"

static struct strlist list_subjects(const struct approval *approval)
{
	struct strlist subjects = {0};

	field_list(approval->runbook_terms, "to", &subjects);
	strlist_add_once(&subjects, approval->requested_by);
	if (approval->on_behalf_of)
		strlist_add_once(&subjects, approval->on_behalf_of);
	return subjects;
}

static bool is_granted_to(struct inventory *inventory, const struct grant *grant, char *subject)
{
	if (subject[0] == '%')
		return text_equal(grant->subject, subject);

	struct actor actor = {.user = subject};
	struct rights rights = accounts_rights_by(inventory, &actor, MEMBERSHIP_LIKELY);

	return !rights.built_in_admin && rights_match_subject(&rights, grant->subject);
}

/* An object, so that the order in which they were granted makes no difference. */
static json_t *grants_of(struct inventory *inventory, char *subject)
{
	json_t *grants = json_object();

	for (size_t i = 0; i < inventory->grants.len; i++) {
		const struct grant *grant = &inventory->grants.items[i];

		if (!is_granted_to(inventory, grant, subject))
			continue;

		char *key = xasprintf("%s:%s", grant->subject, role_names[grant->role]);
		struct strlist tags = strlist_copy(&grant->tags);

		strlist_sort(&tags);
		json_object_set_new(grants, key,
		                    json_pack("{so ss sb}", "tags", json_list(&tags), "policy",
		                              vm_policy_names[grant->policy], "read_only",
		                              grant->read_only));
		strlist_free(&tags);
		free(key);
	}
	return grants;
}

static const struct vm *vm_named(const struct approvals *approvals, const char *name)
{
	return registry_find(&approvals->inventory->registry, name);
}

static json_t *tags_by_vm(const struct approvals *approvals, const struct approval *approval)
{
	json_t *tags = json_object();
	const json_t *target;
	size_t i;

	json_array_foreach (approval->targets, i, target) {
		const struct vm *vm = vm_named(approvals, field_text(target, "name"));

		if (vm)
			set_list(tags, vm->name, &vm->tags);
	}
	return tags;
}

json_t *basis_take(struct approvals *approvals, const struct approval *approval,
                   const struct strlist *approvers)
{
	struct strlist subjects = list_subjects(approval);
	json_t *rights = json_object();

	for (size_t i = 0; i < subjects.len; i++)
		json_object_set_new(rights, subjects.items[i],
		                    grants_of(approvals->inventory, subjects.items[i]));
	strlist_free(&subjects);
	return json_pack("{so so so}", "approved_by", json_list(approvers), "rights", rights,
	                 "tags", tags_by_vm(approvals, approval));
}

/* A VM that was @staging when the approver looked may be something else now. */
static bool tags_are_kept(const struct approvals *approvals, const struct approval *approval,
                          struct error *why)
{
	json_t *tags, *tag;
	const char *name;
	size_t i;

	json_object_foreach (json_object_get(approval->standing_basis, "tags"), name, tags) {
		const struct vm *vm = vm_named(approvals, name);

		json_array_foreach (tags, i, tag)
			if (!vm || !strlist_has(&vm->tags, json_string_value(tag)))
				return failure(why, REASON_VM_CHANGED, "%s lost the tag %s.", name,
				               json_string_value(tag));
	}
	return true;
}

static bool rights_are_the_same(struct approvals *approvals, const struct approval *approval,
                                struct error *why)
{
	const json_t *rights = json_object_get(approval->standing_basis, "rights");
	struct strlist subjects = list_subjects(approval);
	bool same = true;

	for (size_t i = 0; same && i < subjects.len; i++) {
		const json_t *then = json_object_get(rights, subjects.items[i]);
		json_t *now = grants_of(approvals->inventory, subjects.items[i]);

		if (json_object_size(then) && !json_equal(then, now))
			same = failure(why, REASON_PERMISSION_DENIED, "The rights of %s changed.",
			               subjects.items[i]);
		json_decref(now);
	}
	strlist_free(&subjects);
	return same;
}

static bool approvers_still_may(struct approvals *approvals, const struct approval *approval,
                                struct error *why)
{
	struct strlist approvers = {0};
	bool may = true;

	field_list(approval->standing_basis, "approved_by", &approvers);
	for (size_t i = 0; may && i < approvers.len; i++) {
		struct actor actor = {.user = approvers.items[i]};
		struct rights rights =
			accounts_rights_by(approvals->inventory, &actor, MEMBERSHIP_LIKELY);

		if (!(decision_permissions(approvals->inventory, &rights, approval) & PERM_APPROVE))
			may = failure(why, REASON_PERMISSION_DENIED,
			              "%s, who approved it, may no longer approve on its VMs.",
			              actor.user);
	}
	strlist_free(&approvers);
	return may;
}

bool basis_holds(struct approvals *approvals, const struct approval *approval, struct error *why)
{
	if (!approvals_still_hold(approvals, approval, MEMBERSHIP_LIKELY, why))
		return false;
	if (!tags_are_kept(approvals, approval, why))
		return false;
	if (!rights_are_the_same(approvals, approval, why))
		return false;
	return approvers_still_may(approvals, approval, why);
}

bool basis_note_first_roles(struct approvals *approvals, struct approval *approval)
{
	json_t *rights = json_object_get(approval->standing_basis, "rights");
	struct strlist subjects = list_subjects(approval);
	bool noted = false;

	for (size_t i = 0; i < subjects.len; i++) {
		json_t *then = json_object_get(rights, subjects.items[i]);

		if (json_object_size(then))
			continue;
		json_object_update_new(then, grants_of(approvals->inventory, subjects.items[i]));
		noted |= json_object_size(then) > 0;
	}
	strlist_free(&subjects);
	return noted;
}

void basis_list_people(struct approvals *approvals, const struct approval *approval,
                       struct strlist *names)
{
	struct strlist people = list_subjects(approval);

	field_list(approval->standing_basis, "approved_by", &people);
	for (size_t i = 0; i < people.len; i++)
		if (people.items[i][0] != '%')
			strlist_add_once(names,
			                 accounts_get(approvals->inventory, people.items[i])->name);
	strlist_free(&people);
}
