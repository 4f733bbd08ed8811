#include "kinds/probe/probe.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/json.h"
#include "base/text.h"
#include "core/approvals/submit.h"
#include "core/inventory/accounts.h"
#include "core/inventory/vms.h"
#include "core/policy/checks.h"
#include "core/policy/verdicts.h"
#include "core/ssh/refusals.h"
#include "kinds/probe/facts.h"
#include "protocol/host_key.h"

enum {
	PROBE_TIMEOUT_SECONDS = 30
};

/* For a first Test: the key that a person confirmed. Without it the key is only fetched. */
#define PROBE_ORDER_FIELDS(X) \
	X(TEXT, fingerprint) \
	X(TEXT, key_type)

struct probe_order {
	PROBE_ORDER_FIELDS(ORDER_MEMBER)
};

ORDER_LAYOUT(probe_order, PROBE_ORDER_FIELDS);

struct test_state {
	struct control *control;
	int64_t revision; /* of the VM when the test began */
	void (*done)(void *context, json_t *details, const struct error *err);
	void *context;
};

/* Pinning again, and a second entry for one host and account, would shed that VM's protections. */
static bool may_pin(struct inventory *inventory, const struct actor *actor, const struct vm *vm,
                    const char *fingerprint, struct error *err)
{
	struct rights rights = accounts_rights(inventory, actor);

	if (vm->fingerprint || !(rights_on(&rights, vm) & PERM_REGISTER))
		return true;
	if (vm->was_pinned && !(rights_on(&rights, vm) & PERM_ADMIN))
		return rights_refuse(&rights, PERM_ADMIN, "pinning a VM again", err);
	for (size_t i = 0; fingerprint && i < inventory->registry.len; i++) {
		const struct vm *other = inventory->registry.vms[i];
		/* A host has keys of several types, so its address counts too. */
		bool same_host = text_equal(other->fingerprint, fingerprint) ||
		                 (strcasecmp(other->host, vm->host) == 0 &&
		                  other->port == vm->port && text_equal(other->via, vm->via));

		if (other != vm && other->was_pinned && same_host &&
		    text_equal(other->user, vm->user) && !(rights_on(&rights, other) & PERM_ADMIN))
			return rights_refuse(&rights, PERM_ADMIN,
			                     "a second entry for the same host key and account",
			                     err);
	}
	return true;
}

static json_t *key_details(const char *name, const struct ssh_result *result)
{
	json_t *details = json_pack("{ss ss ss}", "name", name, "fingerprint", result->fingerprint,
	                            "host_key_type", result->host_key_type);
	struct buf text = {0};

	host_key_randomart(&text, result->host_key_type, result->host_key_bits,
	                   result->fingerprint);
	set_text(details, "randomart", buf_str(&text));
	buf_truncate(&text, 0);
	host_key_verify_command(&text, result->host_key_type);
	set_text(details, "verify_command", buf_str(&text));
	buf_free(&text);
	return details;
}

static json_t *ask_to_confirm(const char *name, const struct ssh_result *result, struct error *err)
{
	json_t *details = key_details(name, result);

	error_set(err, REASON_HOST_KEY_UNCONFIRMED,
	          "%s presents the %s host key %s. Compare that with what `%s` prints on the VM, "
	          "then confirm it: sandboxvm vm test %s --fingerprint %s",
	          name, result->host_key_type, result->fingerprint,
	          field_text(details, "verify_command"), name, result->fingerprint);
	return details;
}

static json_t *explain_failure(const struct job *job, const struct ssh_result *result,
                               struct error *err)
{
	const struct run *run = job->run;

	if (run->reason == REASON_NONE)
		error_set(err, REASON_FAILED,
		          "%s let us log in, but the probe failed. `sandboxvm runs show %" PRId64
		          "` has its output.",
		          run->vm, run->id);
	else
		error_set(err, run->reason, "%s", run->message);
	if (!result || run->reason != REASON_HOST_KEY_MISMATCH)
		return json_pack("{ss}", "name", run->vm);

	struct route route = job_question(job).route;
	const struct vm *hop =
		result->failed_hop < route.len ? route.hops[result->failed_hop] : NULL;
	json_t *details = key_details(hop ? hop->name : run->vm, result);

	set_text(details, "expected_fingerprint",
	         hop && hop->fingerprint ? hop->fingerprint : run->fingerprint);
	if (hop && !hop->fingerprint)
		error_set(
			err, REASON_HOST_KEY_MISMATCH,
			"%s presents the host key %s, not the confirmed %s. Nothing was pinned and "
			"no credential was sent. Check the address, and the key on the VM: %s",
			hop->name, result->fingerprint, run->fingerprint,
			field_text(details, "verify_command"));
	return details;
}

/* Someone who names a fingerprint must not hear "ok" about another one. */
static bool agrees_with_pin(const struct probe_order *confirmed, const struct vm *vm,
                            struct error *err)
{
	if (!vm->fingerprint || !confirmed->fingerprint ||
	    text_equal(vm->fingerprint, confirmed->fingerprint) ||
	    (confirmed->key_type && !text_equal(confirmed->key_type, vm->host_key_type)))
		return true;
	return failure(err, REASON_HOST_KEY_MISMATCH,
	               "%s presents its pinned host key %s, not the given %s. Check which is right "
	               "on the VM.",
	               vm->name, vm->fingerprint, confirmed->fingerprint);
}

static bool audit(struct inventory *inventory, const struct job *job, const char *pinned_before,
                  const char *presented, const char *outcome, struct error *err)
{
	return store_audit_add(inventory->store, job->run->user, "vm.test", job->run->vm,
	                       json_pack("{ss?}", "fingerprint", pinned_before),
	                       json_pack("{ss? ss}", "fingerprint", presented, "result", outcome),
	                       err);
}

static bool pin(const struct job *job, const struct vm *vm, const struct ssh_result *result,
                struct error *err)
{
	const struct test_state *state = job->context;
	struct scheduler *scheduler = job->scheduler;
	const struct buf *output = &job->run->output[STREAM_OUT];
	json_t *facts = probe_facts(buf_str(output), output->len);

	if (!facts)
		return failure(err, REASON_FAILED,
		               "%s did not answer the probe as a shell would. `sandboxvm runs show "
		               "%" PRId64 "` has its output.",
		               vm->name, job->run->id);

	struct vm_change change = {.vm = vm_copy(vm)};

	ssh_result_note_guard(result, facts);
	json_decref(change.vm->facts);
	change.vm->facts = facts;
	change.vm->tested_at = clock_wall_ms();
	change.vm->was_pinned = true;
	if (!vm->fingerprint) {
		change.vm->fingerprint = xstrdup(job->run->fingerprint);
		replace_string(&change.vm->host_key_type, result->host_key_type);
	}

	bool ok = store_begin(scheduler->store, err);

	if (ok)
		ok = inventory_write(scheduler->inventory, &change, err);
	if (ok)
		ok = audit(scheduler->inventory, job, vm->fingerprint, change.vm->fingerprint, "ok",
		           err);
	if (!store_end(scheduler->store, ok, err)) {
		vm_free(change.vm);
		return false;
	}
	control_adopt_vm(state->control, change.vm);
	return true;
}

static bool accept_probe(const struct job *job, const struct ssh_result *result, struct error *err)
{
	const struct test_state *state = job->context;
	const struct vm *vm = registry_find(&job->scheduler->inventory->registry, job->run->vm);

	if (!vm || !target_equal(vm_target(vm), job->run->target) ||
	    (vm->revision != state->revision &&
	     !text_equal(vm->fingerprint, job->run->fingerprint)))
		return failure(err, REASON_VM_CHANGED,
		               "%s was changed during the test. Test it again.", job->run->vm);
	if (!agrees_with_pin(job->batch->order->own, vm, err))
		return false;
	if (!may_pin(job->scheduler->inventory, &job->batch->actor, vm, job->run->fingerprint, err))
		return false;
	return pin(job, vm, result, err);
}

static void on_over(struct job *job, const struct ssh_result *result)
{
	struct test_state *state = job->context;
	const struct run *run = job->run;
	struct error err = {0}, unsaved;
	json_t *details = NULL;

	if (!result || run->status != RUN_SUCCEEDED)
		details = explain_failure(job, result, &err);
	else if (result->outcome == SSH_KEY_FETCHED)
		details = ask_to_confirm(run->vm, result, &err);

	bool passed = !details && accept_probe(job, result, &err);
	const struct vm *vm = registry_find(&job->scheduler->inventory->registry, run->vm);

	if (passed) {
		details = vm_to_json(vm);
		set_int(details, "run", run->id);
		set_int(details, "duration_ms", run->finished_at - run->started_at);
	} else if (vm) {
		audit(job->scheduler->inventory, job, vm->fingerprint,
		      result && result->fingerprint[0] ? result->fingerprint : NULL,
		      reason_name(err.reason), &unsaved);
	}
	state->done(state->context, details ? details : json_pack("{ss}", "name", run->vm),
	            passed ? NULL : &err);
	free(state);
}

/* A record that may not tell where the VM is has no host. */
static void record_confirmed_key(struct job *job)
{
	const struct probe_order *confirmed = job->batch->order->own;

	if (job->run->host && !job->run->fingerprint)
		job->run->fingerprint = xstrdup(confirmed->fingerprint);
}

/* A warm connection would hide a replaced host key, and a remembered refusal a repaired login. */
static void start_afresh(struct scheduler *scheduler, const struct route *route)
{
	int64_t tested_id = route_target(route)->id;

	ssh_pool_close_vm(scheduler->pool, tested_id);
	for (size_t i = 0; i + 1 < route->len; i++)
		refusals_forget_for_test(route->hops[i]->id, tested_id);
}

static bool may_test(const struct job *job, const struct gate_question *question, struct error *err)
{
	const struct probe_order *confirmed = question->order->own;

	if (gate_decide(question, err) != GATE_RUN)
		return false;
	return may_pin(job->scheduler->inventory, question->rights.actor,
	               route_target(&question->route), confirmed->fingerprint, err);
}

void vm_test_start(struct control *control, const struct actor *actor, const struct vm_test *test)
{
	const struct vm *vm = registry_find(&control->inventory->registry, test->name);
	struct order *order = order_new(&probe_kind, PROBE_TIMEOUT_SECONDS);
	struct probe_order *confirmed = order->own;
	struct buf script = {0};
	struct error err;

	script_probe(&script);
	order->script = buf_take(&script);
	order->text = xstrdup("probe");
	order->ticket = xstrdup(test->ticket);
	confirmed->fingerprint = xstrdup(test->fingerprint);
	confirmed->key_type = xstrdup(test->key_type);

	struct submission submission = submission_new(control->scheduler, actor, order);
	struct job *job = submission_add(&submission, test->name);
	struct gate_question question = job_question(job);

	record_confirmed_key(job);
	if (!may_test(job, &question, &err))
		job_set_end(job, RUN_BLOCKED, &err);
	else
		job->unrecorded = !route_target(&question.route)->fingerprint && !test->fingerprint;
	if (!submission_save(&submission, &err)) {
		submission_discard(&submission);
		test->done(test->context, json_object(), &err);
		return;
	}

	struct test_state *state = xmalloc(sizeof(*state));

	*state = (struct test_state){control, vm ? vm->revision : 0, test->done, test->context};
	if (vm && !run_is_over(job->run))
		start_afresh(control->scheduler, &question.route);
	job->over = on_over;
	job->context = state;
	submission_release(&submission);
}

static bool may_ask(const struct gate_question *question, struct error *why)
{
	return check_permission(question, PERM_REGISTER, why);
}

/* This alone runs on a VM that has no pinned key. */
static bool check_target(const struct gate_question *question, struct error *why)
{
	if (!check_jump_hosts(question, why))
		return false;
	if (!check_enabled(question, why))
		return false;
	return check_not_box(question, why);
}

static void complete_terms(const struct gate_question *question, struct permit_terms *terms)
{
	const struct probe_order *confirmed = question->order->own;
	struct vm *target = terms->route[terms->route_len - 1];

	if (!target->fingerprint) {
		replace_string(&target->fingerprint, confirmed->fingerprint);
		replace_string(&target->host_key_type, confirmed->key_type);
	}
	if (!target->fingerprint)
		replace_string(&terms->script, NULL);
	/* A Test must work whichever shell the VM turns out to have. */
	terms->dialect = DIALECT_SH;
	terms->proves_guard = true;
}

static bool prepare(struct job *job, struct error *why UNUSED)
{
	record_confirmed_key(job);
	return true;
}

const struct run_kind probe_kind = {
	.name = "probe",
	.own = &probe_order_layout,
	.may_ask = may_ask,
	.check_target = check_target,
	.decide = decide_to_run,
	.complete_terms = complete_terms,
	.most_stored = MAX_STORED_STDOUT,
	.prepare = prepare,
};
