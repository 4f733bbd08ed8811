#include "kinds/script/findings.h"

#include <openssl/sha.h>
#include <stdlib.h>
#include <string.h>

#include "base/encode.h"
#include "base/json.h"
#include "base/script.h"
#include "base/text.h"
#include "core/policy/order_stored.h"

enum {
	MOST_TEXTS = MAX_SCRIPTS * 2, /* a fleet may have other texts on each VM */
	/* A shell runs a file that has a NUL further on, so that one is shown. */
	BINARY_SIGN_BYTES = 80,
};

static const char *const place_names[] = {
	[SCRIPT_FROM_START] = "start",
	[SCRIPT_FROM_HOME] = "home",
	[SCRIPT_IN_PATH] = "path",
	[SCRIPT_UNKNOWN] = "unknown",
};

static json_t *find_equal(const json_t *array, const json_t *value)
{
	json_t *item;
	size_t i;

	json_array_foreach (array, i, item)
		if (json_equal(item, value))
			return item;
	return NULL;
}

void findings_note_scripts(const struct gate_question *question, json_t *findings)
{
	const struct judgement *judgement = gate_judgement(question);

	if (judgement->script_count)
		json_object_update_missing_new(findings, json_pack("{s[] s{} s{} s{}}", "scripts",
		                                                   "found", "problems", "texts"));

	json_t *scripts = json_object_get(findings, "scripts");

	for (size_t i = 0; i < judgement->script_count; i++) {
		const struct script_file *file = &judgement->scripts[i];
		json_t *script = json_object();

		set_exact(script, "path", file->path);
		set_text(script, "name", file->path);
		set_text(script, "place", place_names[file->place]);
		set_bool(script, "executed", file->executed);
		if (question->order->is_check)
			set_bool(script, "of_check", true);
		if (!find_equal(scripts, script))
			json_array_append(scripts, script);
		json_decref(script);
	}
}

json_t *findings_of(const struct approval *approval)
{
	json_t *findings = json_object_get(approval->exact, STORED_FINDINGS);

	if (approval->state != APPROVAL_PENDING || !field_given(findings, "scripts"))
		return NULL;
	return findings;
}

bool script_can_be_found(const json_t *script)
{
	return !field_is(script, "place", place_names[SCRIPT_UNKNOWN]);
}

static const json_t *found_on(const json_t *findings, const char *target)
{
	return json_object_get(json_object_get(findings, "found"), target);
}

bool findings_lack(const json_t *findings, const char *target)
{
	const json_t *script;
	size_t i;

	json_array_foreach (json_object_get(findings, "scripts"), i, script)
		if (script_can_be_found(script))
			return !found_on(findings, target);
	return false;
}

bool findings_cover(const json_t *findings, const char *target)
{
	return found_on(findings, target) || findings_lack(findings, target);
}

void script_add_call(struct buf *out, const json_t *script, const char *function,
                     const char *const *arguments)
{
	char *path = field_exact(script, "path");
	struct strlist words = {0};

	for (; arguments && *arguments; arguments++)
		strlist_add(&words, *arguments);
	strlist_add(&words, field_text(script, "place"));
	strlist_add(&words, path);
	strlist_add(&words, field_bool(script, "executed") ? "yes" : "");
	script_call_with(out, function, words.items);
	strlist_free(&words);
	free(path);
}

static bool is_binary(const struct buf *text)
{
	size_t len = text->len < BINARY_SIGN_BYTES ? text->len : BINARY_SIGN_BYTES;

	return memchr(buf_str(text), '\0', len);
}

/* The digest is of the very text that is shown, whatever the file held a moment earlier. */
static void set_content(json_t *item, const struct buf *text, json_t *texts)
{
	unsigned char digest[SHA256_DIGEST_LENGTH];
	struct buf hex = {0};

	SHA256((const unsigned char *)buf_str(text), text->len, digest);
	hex_encode(&hex, digest, sizeof(digest));
	set_text(item, "sha256", hex.data);
	set_bool(item, "binary", is_binary(text));
	if (!is_binary(text) && json_object_size(texts) < MOST_TEXTS)
		set_bytes(texts, hex.data, buf_str(text), text->len);
	buf_free(&hex);
}

json_t *findings_item(const struct found_script *found, json_t *texts)
{
	json_t *item = json_object();

	set_text(item, "state", found_state_names[found->state]);
	set_text(item, "path", found->path.len ? found->path.data : NULL);
	if (found->state != FOUND_FILE)
		return item;
	set_int(item, "size", found->size);
	set_bool(item, "checkable", found->digest[0]);
	if (found->size <= MAX_SCRIPT_BYTES)
		set_content(item, &found->text, texts);
	else
		set_text(item, "sha256", found->digest[0] ? found->digest : NULL);
	return item;
}

const char *findings_name(const json_t *findings, const char *target, size_t index)
{
	const json_t *script = json_array_get(json_object_get(findings, "scripts"), index);

	return field_text_or(json_array_get(found_on(findings, target), index), "path",
	                     field_text_or(script, "name", ""));
}

static const char *name_difference(const json_t *then, const json_t *now)
{
	const char *missing = found_state_names[FOUND_MISSING];

	if (text_equal(field_text(then, "state"), field_text(now, "state")) &&
	    text_equal(field_text(then, "sha256"), field_text(now, "sha256")))
		return NULL;
	if (field_is(then, "state", missing))
		return "has appeared";
	return field_is(now, "state", missing) ? "has gone" : "has changed";
}

char *findings_compare(const json_t *findings, const char *target, const json_t *found)
{
	const json_t *then;
	size_t i;

	json_array_foreach (found_on(findings, target), i, then) {
		const char *difference = name_difference(then, json_array_get(found, i));

		if (difference)
			return xasprintf("The script %s on %s %s since the request was made.",
			                 clip(findings_name(findings, target, i), 400), target,
			                 difference);
	}
	return NULL;
}

struct showing {
	const json_t *findings;
	bool has_texts, is_being_read;
};

static void show_file(json_t *shown, const json_t *item, const json_t *texts)
{
	json_t *text = json_object_get(texts, field_text_or(item, "sha256", ""));

	if (text)
		set_text(shown, "state", "text");
	else
		set_text(shown, "state", field_bool(item, "binary") ? "binary" : "too_long");
	set_int(shown, "size", field_int(item, "size", 0));
	set_text(shown, "sha256", field_text(item, "sha256"));
	set_bool(shown, "checkable", field_bool(item, "checkable"));
	json_object_set(shown, "text", text);
}

static json_t *show(const struct showing *showing, size_t index, const char *target)
{
	const json_t *findings = showing->findings;
	const json_t *script = json_array_get(json_object_get(findings, "scripts"), index);
	const json_t *item = json_array_get(found_on(findings, target), index);
	const char *problem = field_text(json_object_get(findings, "problems"), target);
	json_t *shown = json_object();

	set_text(shown, "path", findings_name(findings, target, index));
	if (!script_can_be_found(script)) {
		set_text(shown, "state", "unknown");
	} else if (!item && !problem && showing->is_being_read) {
		set_text(shown, "state", "reading");
	} else if (!item) {
		set_text(shown, "state", "unread");
		set_text(shown, "message", problem);
	} else if (!showing->has_texts) {
		set_text(shown, "state", "withheld");
	} else if (field_is(item, "state", found_state_names[FOUND_FILE])) {
		show_file(shown, item, json_object_get(findings, "texts"));
	} else {
		set_text(shown, "state", field_text(item, "state"));
	}
	return shown;
}

/* Targets that have the same share one item. */
static void show_on_each(json_t *list, const struct showing *showing, size_t index,
                         const json_t *targets)
{
	json_t *versions = json_array(), *names = json_array(), *version;
	const json_t *target;
	size_t i, v;

	json_array_foreach (targets, i, target) {
		json_t *shown = show(showing, index, field_text(target, "name"));

		json_array_foreach (versions, v, version)
			if (json_equal(version, shown))
				break;
		if (v == json_array_size(versions)) {
			json_array_append(versions, shown);
			json_array_append_new(names, json_array());
		}
		json_array_append(json_array_get(names, v), json_object_get(target, "name"));
		json_decref(shown);
	}
	json_array_foreach (versions, v, version)
		json_object_set(version, "targets", json_array_get(names, v));
	json_array_extend(list, versions);
	json_decref(versions);
	json_decref(names);
}

json_t *findings_to_json(const struct approval *approval, enum script_access access,
                         bool is_being_read)
{
	const json_t *findings = findings_of(approval);
	int64_t site = field_int(findings, "site", SITE_NONE);
	struct showing showing = {findings, .is_being_read = is_being_read};
	json_t *list = json_array();

	if (access == SCRIPTS_UNLESS_FORBIDDEN)
		showing.has_texts = site < SITE_FORBID;
	else if (access == SCRIPTS_UNLESS_HELD)
		showing.has_texts = site < SITE_HOLD;
	for (size_t i = 0; i < json_array_size(json_object_get(findings, "scripts")); i++)
		show_on_each(list, &showing, i, approval->targets);
	return list;
}
