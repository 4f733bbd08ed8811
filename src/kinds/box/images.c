/* Bringing an image into a group, and the logins that registries need. */
#include <stdlib.h>
#include <string.h>

#include "base/encode.h"
#include "base/json.h"
#include "base/text.h"
#include "kinds/box/access.h"
#include "kinds/box/assets.h"
#include "kinds/box/groups.h"

#define ALPHANUMERICS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

enum {
	MAX_REFERENCE_LEN = 400,
	MAX_LOGIN_BYTES = 16 * 1024,
};

static bool is_made_of(const char *text, const char *characters)
{
	return strspn(text, ALPHANUMERICS) > 0 && !text[strspn(text, characters)] &&
	       strlen(text) <= MAX_REFERENCE_LEN;
}

static bool reference_check(const char *reference, struct error *err)
{
	if (is_made_of(reference, ALPHANUMERICS "._-:/@") && !strstr(reference, ":/"))
		return true;
	return failure(err, REASON_INVALID,
	               "\"%s\" is not an image's name. Write it like "
	               "registry.example.com/team/tools:1.2.",
	               clip(reference, 200));
}

/* Admits the task, records the intent and writes the script. If it fails, the task is over. */
static bool prepare(struct task *task, const json_t *params, const char *source,
                    struct engine_new_image image)
{
	const struct box_group *group = task_admit_group(task, field_text(params, "group"));

	if (!group)
		return false;

	struct box_asset *asset =
		asset_draft(task, ASSET_IMAGE, field_text(params, "name"), source);

	if (!asset_intend(task, asset))
		return false;
	image.handle = asset->handle;
	group_engine(group)->add_image(&task->script, group_for_engine(group), &image);
	task->order->timeout_seconds = LONG_TASK_SECONDS;
	return true;
}

struct task *image_import_task(struct sandboxes *sandboxes, const struct asker *asker,
                               const json_t *params, const char *source, int64_t size)
{
	struct task *task = task_new(sandboxes, asker, &box_change_kind, "import the image %s",
	                             clip(field_text(params, "name"), 63));
	struct engine_new_image image = {.way = IMAGE_IMPORTED, .bytes = size};

	if (!prepare(task, params, source, image))
		return NULL;
	return task;
}

/* As Docker reads it: without a registry's name in front, it is on Docker Hub. Caller frees. */
static char *qualify(const char *reference)
{
	size_t first = strcspn(reference, "/");
	bool has_registry = reference[first] && (strcspn(reference, ".:") < first ||
	                                         text_starts_with(reference, "localhost/"));

	return xasprintf("%s%s", has_registry ? "" : "docker.io/", reference);
}

static char *login_name(const char *registry)
{
	return xasprintf("login for %s", registry);
}

/* In the format of containers-auth.json(5). It is input without has_input: no digest is kept. */
static bool add_login(struct task *task, const struct box_group *group, const char *reference,
                      struct error *err)
{
	char *registry = xmemdup(reference, strcspn(reference, "/")), *name = login_name(registry);
	struct buf login = SECRET_BUF, *input = &task->order->input;
	bool ok = store_group_secret_load(task->sandboxes->store, group->id, name, &login, err);

	buf_adds(input, "{\"auths\":{");
	if (login.len) {
		buf_addf(input, "\"%s\":{\"auth\":\"", registry);
		base64_encode(input, login.data, login.len);
		buf_adds(input, "\"}");
	}
	buf_adds(input, "}}");
	buf_free(&login);
	free(name);
	free(registry);
	return ok;
}

void image_pull(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params)
{
	const struct box_group *group = group_named(sandboxes, field_text(params, "group"));
	struct error err;

	if (!reference_check(field_text(params, "reference"), &err)) {
		asker_answer(asker, NULL, &err);
		return;
	}

	char *reference = qualify(field_text(params, "reference"));
	struct task *task = task_new(sandboxes, asker, &box_change_kind, "pull %s as the image %s",
	                             reference, clip(field_text(params, "name"), 63));
	struct engine_new_image image = {.way = IMAGE_PULLED, .reference = reference};

	if (group && !add_login(task, group, reference, &err))
		task_refuse(task, &err);
	else if (prepare(task, params, reference, image))
		task_start(task);
	free(reference);
}

void image_adopt(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params)
{
	const char *reference = field_text(params, "reference");
	struct error err;

	if (!group_admit_admin(sandboxes, asker, field_text(params, "group")))
		return;
	if (!reference_check(reference, &err)) {
		asker_answer(asker, NULL, &err);
		return;
	}

	struct task *task = task_new(sandboxes, asker, &box_change_kind, "adopt %s as the image %s",
	                             reference, clip(field_text(params, "name"), 63));
	struct engine_new_image image = {.way = IMAGE_ADOPTED, .reference = reference};

	if (prepare(task, params, reference, image))
		task_start(task);
}

/* A NULL login removes it. */
static json_t *save_login(struct sandboxes *sandboxes, const char *user, struct box_group *group,
                          const char *registry, const struct buf *login, struct error *err)
{
	struct store *store = sandboxes->store;
	struct strlist before = group->registries;
	char *name = login_name(registry);

	group->registries = strlist_without(&before, registry);
	if (login)
		strlist_add(&group->registries, registry);

	bool ok = store_begin(store, err);

	if (ok)
		ok = store_group_secret_save(store, group->id, name, login, err);
	if (ok)
		ok = group_save(sandboxes, group,
		                &(struct audit_note){user, login ? "image.login" : "image.logout",
		                                     NULL, json_pack("{ss}", "registry", registry)},
		                err);
	ok = store_end(store, ok, err);
	strlist_free(ok ? &before : &group->registries);
	if (!ok)
		group->registries = before;
	free(name);
	return ok ? group_to_json(sandboxes, group) : NULL;
}

static bool read_login(const json_t *params, struct buf *login, struct error *err)
{
	const char *registry = field_text(params, "registry"), *user = field_text(params, "user");

	if (!is_made_of(registry, ALPHANUMERICS ".-:"))
		return failure(err, REASON_INVALID,
		               "\"%s\" is not a registry. Write it like registry.example.com:5000.",
		               clip(registry, 200));
	if (!user[0] || strchr(user, ':'))
		return failure(err, REASON_INVALID, "Give a user name, without a colon.");
	buf_addf(login, "%s:", user);
	field_bytes(params, "password", login);
	if (login->len == strlen(user) + 1)
		return failure(err, REASON_INVALID, "The password is empty. Give one.");
	if (login->len <= MAX_LOGIN_BYTES)
		return true;
	return failure(err, REASON_TOO_LARGE, "A login can be at most %d bytes.", MAX_LOGIN_BYTES);
}

void image_login(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params)
{
	const char *registry = field_text(params, "registry");
	struct box_group *group = group_admit_admin(sandboxes, asker, field_text(params, "group"));
	struct buf login = SECRET_BUF;
	json_t *result = NULL;
	struct error err;

	if (!group)
		return;
	if (read_login(params, &login, &err))
		result = save_login(sandboxes, asker->actor->user, group, registry, &login, &err);
	buf_free(&login);
	asker_answer(asker, result, &err);
}

void image_logout(struct sandboxes *sandboxes, const struct asker *asker, const json_t *params)
{
	const char *registry = field_text(params, "registry");
	struct box_group *group = group_admit_admin(sandboxes, asker, field_text(params, "group"));
	json_t *result = NULL;
	struct error err;

	if (!group)
		return;
	if (strlist_has(&group->registries, registry))
		result = save_login(sandboxes, asker->actor->user, group, registry, NULL, &err);
	else
		error_set(&err, REASON_NOT_FOUND,
		          "The group has no login for %s. `sandboxvm group show %s` lists them.",
		          clip(registry, 200), group->name);
	asker_answer(asker, result, &err);
}
