#include "core/inventory/masks.h"

#include <string.h>

#include "core/store/keyring.h"

/* Leaves secret empty if it can't be read. That is reported when the scope is used. */
static void load_scope_secret(struct executor *executor, const struct scope *scope,
                              struct buf *secret)
{
	struct error unreadable;

	if (!store_scope_secret_load(executor->store, scope->id, secret, &unreadable))
		buf_truncate(secret, 0);
}

static void add_scope(struct executor *executor, const struct scope *scope)
{
	struct buf secret = SECRET_BUF;

	load_scope_secret(executor, scope, &secret);
	if (!secret_is_guessable(secret.data, secret.len))
		mask_rules_add_secret(executor->masks, secret.data, secret.len);
	buf_free(&secret);
}

/* What the caller typed is their guess, and comes back as it is, right or wrong. */
static bool was_typed(const struct order *order, const struct buf *secret)
{
	return memmem(order->text, strlen(order->text), buf_str(secret), secret->len);
}

/* Adds the credentials that the order is sent or, without one, all that can't be guessed. */
static void add_keyring(struct executor *executor, struct mask_rules *rules,
                        const struct order *order)
{
	struct keyring keyring;
	struct error unreadable; /* reported when that credential is used */

	store_keyring_load(executor->store, &keyring, &unreadable);
	for (size_t i = 0; i < keyring.len; i++) {
		const struct keyring_entry *entry = &keyring.items[i];
		struct buf secret = SECRET_BUF;

		if (order && !strlist_has(&order->credentials, entry->name))
			continue;
		if (store_keyring_unseal(executor->store, entry, &secret, &unreadable) &&
		    !(order ? was_typed(order, &secret)
		            : secret_is_guessable(secret.data, secret.len)))
			keyring_entry_mask(entry, &secret, rules);
		buf_free(&secret);
	}
	keyring_free(&keyring);
}

struct mask_rules *executor_masks(struct executor *executor)
{
	if (executor->masks)
		return executor->masks;

	const struct strlist *patterns = config_list(executor->config, SETTING_MASK_PATTERNS);
	struct error checked_on_load;

	executor->masks = mask_rules_new();
	for (size_t i = 0; i < patterns->len; i++)
		mask_rules_add_pattern(executor->masks, patterns->items[i], &checked_on_load);
	for (size_t i = 0; i < executor->scopes.len; i++)
		add_scope(executor, executor->scopes.items[i]);
	add_keyring(executor, executor->masks, NULL);
	if (executor->box_targets.mask_secrets)
		executor->box_targets.mask_secrets(executor->box_targets.context, executor->masks);
	return executor->masks;
}

char *executor_mask(struct executor *executor, const char *text, int64_t *count)
{
	struct buf masked = {0};

	if (!text)
		return NULL;

	unsigned found = mask_command(executor_masks(executor), text, strlen(text), &masked);

	if (count)
		*count += found;
	return buf_take(&masked);
}

static void add_password(struct mask_rules *rules, const struct order *order,
                         const struct buf *password)
{
	if (!password->len || was_typed(order, password))
		return;
	if (!memmem(buf_str(&order->input), order->input.len, password->data, password->len))
		mask_rules_add_password(rules, password->data, password->len);
}

struct mask_rules *masks_for_run(struct executor *executor, const struct order *order,
                                 const struct scope *scope, const struct credential *for_sudo)
{
	struct mask_rules *rules = mask_rules_extend(executor_masks(executor));

	if (order->credentials.len)
		add_keyring(executor, rules, order);
	if (for_sudo) {
		const struct buf *own = &for_sudo->secrets[SECRET_SUDO_PASSWORD];

		add_password(rules, order, own->len ? own : &for_sudo->secrets[SECRET_PASSWORD]);
	}
	if (scope) {
		struct buf secret = SECRET_BUF;

		load_scope_secret(executor, scope, &secret);
		add_password(rules, order, &secret);
		buf_free(&secret);
	}
	return rules;
}
