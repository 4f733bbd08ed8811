#include "core/inventory/masks.h"

#include <stdlib.h>
#include <string.h>

#include "base/guess.h"
#include "core/helpers/judge.h"
#include "core/store/keyring.h"
#include "core/store/state.h"

struct masks {
	struct store *store;
	const struct config *config;
	const struct scopes *scopes;
	struct buf others;
	struct mask_spec *site; /* NULL while out of date */
	int64_t revision;
};

struct masks *masks_new(struct store *store, const struct config *config,
                        const struct scopes *scopes)
{
	struct masks *masks = xmalloc(sizeof(*masks));

	*masks = (struct masks){
		.store = store, .config = config, .scopes = scopes, .others = SECRET_BUF};
	return masks;
}

void masks_free(struct masks *masks)
{
	if (!masks)
		return;
	mask_spec_release(masks->site);
	buf_free(&masks->others);
	free(masks);
}

void masks_changed(struct masks *masks)
{
	mask_spec_release(masks->site);
	masks->site = NULL;
}

void masks_set_others(struct masks *masks, const struct buf *lines)
{
	buf_truncate(&masks->others, 0);
	buf_add(&masks->others, buf_str(lines), lines->len);
	masks_changed(masks);
}

/* Leaves secret empty if it can't be read. That is reported when the scope is used. */
static void load_scope_secret(struct masks *masks, const struct scope *scope, struct buf *secret)
{
	struct error unreadable;

	if (!store_scope_secret_load(masks->store, scope->id, secret, &unreadable))
		buf_truncate(secret, 0);
}

static void add_scope(struct masks *masks, const struct scope *scope)
{
	struct buf secret = SECRET_BUF;

	load_scope_secret(masks, scope, &secret);
	if (!secret_is_guessable(secret.data, secret.len))
		mask_spec_add_secret(masks->site, secret.data, secret.len);
	buf_free(&secret);
}

/* What the caller typed is their guess, and comes back as it is, right or wrong. */
static bool was_typed(const struct order *order, const struct buf *secret)
{
	return memmem(order->text, strlen(order->text), buf_str(secret), secret->len);
}

static void add_keyring_entry(struct masks *masks, struct mask_spec *spec,
                              const struct keyring_entry *entry, const struct order *order)
{
	struct buf secret = SECRET_BUF;
	struct error unreadable; /* reported when that credential is used */

	if (!store_keyring_unseal(masks->store, entry, &secret, &unreadable))
		goto out;
	if (order && was_typed(order, &secret))
		goto out;
	if (!order && secret_is_guessable(secret.data, secret.len))
		goto out;
	keyring_entry_mask(entry, &secret, spec);
out:
	buf_free(&secret);
}

/* Adds the credentials that the order is sent or, without one, all that can't be guessed. */
static void add_keyring(struct masks *masks, struct mask_spec *spec, const struct order *order)
{
	struct keyring keyring;
	struct error unreadable;

	store_keyring_load(masks->store, &keyring, &unreadable);
	for (size_t i = 0; i < keyring.len; i++)
		if (!order || strlist_has(&order->credentials, keyring.items[i].name))
			add_keyring_entry(masks, spec, &keyring.items[i], order);
	keyring_free(&keyring);
}

struct mask_spec *masks_site(struct masks *masks)
{
	if (masks->site)
		return masks->site;

	masks->site = mask_spec_new(++masks->revision);
	masks->site->patterns = strlist_copy(config_list(masks->config, SETTING_MASK_PATTERNS));
	for (size_t i = 0; i < masks->scopes->len; i++)
		add_scope(masks, masks->scopes->items[i]);
	add_keyring(masks, masks->site, NULL);
	for (const char *line = buf_str(&masks->others); *line;) {
		size_t len = strcspn(line, "\n");

		mask_spec_add_secret(masks->site, line, len);
		line += len + (line[len] == '\n');
	}
	return masks->site;
}

bool masks_apply(struct masks *masks, const char *text, char **masked, struct error *err)
{
	return judge_mask_line(masks_site(masks), text, masked, err);
}

char *masks_apply_or_withhold(struct masks *masks, const char *text)
{
	struct error withheld;
	char *masked;

	if (!masks_apply(masks, text, &masked, &withheld))
		return xstrdup("(not shown, since the judge could not mask it)");
	return masked;
}

static void add_password(struct mask_spec *spec, const struct order *order,
                         const struct buf *password)
{
	if (!password->len || was_typed(order, password))
		return;
	if (!memmem(buf_str(&order->input), order->input.len, password->data, password->len))
		mask_spec_add_password(spec, password->data, password->len);
}

struct mask_spec *masks_for_run(struct masks *masks, const struct order *order,
                                const struct scope *scope, const struct credential *for_sudo)
{
	if (!order->credentials.len && !for_sudo && !scope)
		return NULL;

	struct mask_spec *spec = mask_spec_new(0);

	if (order->credentials.len)
		add_keyring(masks, spec, order);
	if (for_sudo) {
		const struct buf *own = &for_sudo->secrets[SECRET_SUDO_PASSWORD];

		add_password(spec, order, own->len ? own : &for_sudo->secrets[SECRET_PASSWORD]);
	}
	if (scope) {
		struct buf secret = SECRET_BUF;

		load_scope_secret(masks, scope, &secret);
		add_password(spec, order, &secret);
		buf_free(&secret);
	}
	return spec;
}
