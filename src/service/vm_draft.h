/* Turning a request's parameters into a VM and its credential; shared by add, edit and import. */
#pragma once

#include "core/inventory/vms.h"
#include "service/service.h"

/* old, or a new VM if that is NULL, with the parameters applied and checked. */
struct vm *vm_draft_apply(const struct vm *old, const json_t *params, struct error *err);
/* Whether the caller may turn old into vm, and its route in registry is sound. */
bool vm_draft_is_allowed(const struct call *call, const struct registry *registry,
                         const struct vm *old, const struct vm *vm, struct error *err);
/* Sentences about what the change means. */
json_t *vm_draft_warnings(const struct service *service, const struct vm *old, const struct vm *vm);

struct login_draft {
	struct credential credential;
	bool changed;
	bool generate;
	bool optional_certificate; /* nobody asked for it, so it is dropped if it is of no use */
	struct error certificate_fault; /* why it was */
	struct buf public_key;
	struct error error; /* of login_draft_check; its reason is REASON_NONE after a success */
};

void login_draft_init(struct login_draft *login);
void login_draft_clear(struct login_draft *login);
/* Lays the secrets in params over those that login holds. Blank ones change nothing. */
bool login_draft_merge(struct login_draft *login, const json_t *params, struct error *err);
/* Generates or checks the key. Slow, so it is for a worker. */
void login_draft_check(struct login_draft *login, const char *vm_name);
/* Appends a sentence if the check dropped the certificate. */
void login_draft_warn(const struct login_draft *login, json_t *warnings);
/* Sets the VM's public description of its credential. */
void login_draft_describe(const struct login_draft *login, struct vm *vm);
