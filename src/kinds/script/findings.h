/*
 * What a request knows of the scripts that its line runs. It is sealed with the request:
 *
 *   scripts   [{path, name, place, executed, of_check}], as the judge listed them
 *   found     by target, one {state, path, size, sha256, checkable, binary} for each script
 *   problems  by target, why it could not be asked
 *   texts     by SHA-256
 *   site      the strictest site rule on reading them
 */
#pragma once

#include "core/policy/gate.h"
#include "core/store/approval.h"
#include "kinds/script/found.h"

/* A kind's note_target. */
void findings_note_scripts(const struct gate_question *question, json_t *findings);
/* Borrowed. NULL unless the request is pending and runs a script. */
json_t *findings_of(const struct approval *approval);
/* Whether the script's place is known, so that a VM can be asked for it. */
bool script_can_be_found(const json_t *script);
/* Whether there is a script to read and check on target. */
bool findings_cover(const json_t *findings, const char *target);
/* Whether target is yet to tell of some script. */
bool findings_lack(const json_t *findings, const char *target);
/* Appends a call of function, with these arguments, NULL at their end, and then the script's. */
void script_add_call(struct buf *out, const json_t *script, const char *function,
                     const char *const *arguments);

/* One item of found. It adds the text to texts, if that is to be kept. */
json_t *findings_item(const struct found_script *found, json_t *texts);
/* A sentence on how a script on target differs from before, to be freed; or NULL. */
char *findings_compare(const json_t *findings, const char *target, const json_t *found);
/* What a message calls the script at index, on target. */
const char *findings_name(const json_t *findings, const char *target, size_t index);

/* What the caller could read on the targets anyway, or must see to decide. */
enum script_access {
	SCRIPTS_NO_TEXT,
	SCRIPTS_UNLESS_HELD,
	SCRIPTS_UNLESS_FORBIDDEN,
};

/* A request's `scripts`, as doc/dev/protocol.md has them. */
json_t *findings_to_json(const struct approval *approval, enum script_access access,
                         bool is_being_read);
