#include "client/present/box.h"

#include "client/present/format.h"

enum tone format_box_state(struct buf *out, const json_t *box, const char *key)
{
	if (field_bool(box, "halted")) {
		buf_adds(out, "halted");
		return TONE_WARNING;
	}
	format_value(out, box, key);
	if (field_bool(box, "halt_pending")) {
		buf_adds(out, ", not halted");
		return TONE_WARNING;
	}
	if (field_given(box, "suspend_mode"))
		buf_addf(out, " (%s)", field_text_or(box, "suspend_mode", ""));
	if (field_is(box, key, "running"))
		return TONE_GOOD;
	return field_is(box, key, "suspended") ? TONE_FAINT : TONE_WARNING;
}

static void add_limits(struct buf *out, const json_t *enforces, bool enforced)
{
	static const char *const limits[] = {"cpu", "memory", "processes", "disk"};
	const char *separator = "";

	for (size_t i = 0; i < ARRAY_LEN(limits); i++)
		if (field_bool(enforces, limits[i]) == enforced) {
			buf_addf(out, "%s%s", separator, limits[i]);
			separator = ", ";
		}
}

enum tone format_enforced(struct buf *out, const json_t *object, const char *key)
{
	add_limits(out, json_object_get(object, key), true);
	return TONE_PLAIN;
}

enum tone format_unenforced(struct buf *out, const json_t *object, const char *key)
{
	add_limits(out, json_object_get(object, key), false);
	return TONE_WARNING;
}

enum tone format_timer(struct buf *out, const json_t *object, const char *key)
{
	int64_t seconds = field_int(object, key, 0);

	buf_adds(out, seconds ? duration_format(seconds * 1000).text : "never");
	return TONE_PLAIN;
}

enum tone format_box_origin(struct buf *out, const json_t *box, const char *key)
{
	if (field_given(box, "snapshot"))
		buf_addf(out, "snapshot %s", field_text_or(box, "snapshot", ""));
	return format_value(out, box, key);
}

enum tone format_tier(struct buf *out, const json_t *box, const char *key)
{
	buf_addf(out, "%s (cores %g, memory %g GiB, disk %lld GiB)", field_text_or(box, key, ""),
	         json_number_value(json_object_get(box, "cores")),
	         (double)field_int(box, "memory_mib", 0) / 1024,
	         (long long)field_int(box, "disk_gib", 0));
	return TONE_PLAIN;
}

static enum tone format_mounts(struct buf *out, const json_t *box, const char *key)
{
	const json_t *mount;
	size_t i;

	json_array_foreach (json_object_get(box, key), i, mount)
		buf_addf(out, "%s%s:%s%s", i ? ", " : "", field_text_or(mount, "volume", ""),
		         field_text_or(mount, "path", ""),
		         field_bool(mount, "read_only") ? ":ro" : "");
	return TONE_PLAIN;
}

static enum tone format_gate(struct buf *out, const json_t *box, const char *key)
{
	const char *exposure = field_text(box, key);

	if (exposure)
		buf_addf(out, "as on %s, since %s", field_text_or(box, "vm", ""), exposure);
	else
		buf_adds(out, "not needed: it can harm only itself");
	return exposure ? TONE_WARNING : TONE_PLAIN;
}

static enum tone format_owner(struct buf *out, const json_t *box, const char *key)
{
	const json_t *owner = json_object_get(box, key);

	if (field_given(box, key)) {
		format_person(out, owner, "user");
		buf_addf(out, ", chat %s", field_text_or(owner, "chat", ""));
	}
	return TONE_PLAIN;
}

const struct field box_fields[] = {
	{"Sandbox", .key = "name"},
	{"State", .key = "state", .format = format_box_state},
	{"Workspace of", .key = "workspace", .format = format_owner},
	{"Its own hosts", .key = "hosts"},
	{"Group", .key = "group"},
	{"VM", .key = "vm"},
	{"From", .key = "image", .format = format_box_origin},
	{"Tier", .key = "tier", .format = format_tier},
	{"Not enforced", .key = "enforces", .format = format_unenforced},
	{"Volumes", .key = "mounts", .format = format_mounts},
	{"Approval", .key = "exposure", .format = format_gate},
	{"Created by", .key = "created_by"},
	{"Shared", .key = "shared"},
	{"Created", .key = "created_at", .format = format_time},
	{"Last used", .key = "used_at", .format = format_time},
	{"Suspend after", .key = "idle_seconds", .format = format_timer},
	{"Delete after", .key = "delete_after_seconds", .format = format_timer},
	{"To be deleted", .key = "delete_at"},
	{"Container", .key = "container"},
	{0},
};

static enum tone format_mode(struct buf *out, const json_t *policy, const char *key)
{
	if (field_is(policy, key, "none"))
		buf_adds(out, "none: no network at all");
	else if (field_is(policy, key, "allowlist"))
		buf_adds(out, "allowlist: only the allowed hosts, through the proxy");
	else if (field_bool(policy, "proxy"))
		buf_adds(out, "open: any host that is not blocked, through the proxy");
	else
		buf_adds(out, "open: any address, without a proxy");
	return TONE_PLAIN;
}

static enum tone format_private(struct buf *out, const json_t *policy, const char *key)
{
	buf_adds(out, field_bool(policy, key) ? "connected" : "closed");
	return field_bool(policy, key) ? TONE_WARNING : TONE_PLAIN;
}

static enum tone format_workspaces(struct buf *out, const json_t *policy, const char *key)
{
	if (field_bool(policy, key))
		buf_adds(out, "HTTPS to any public host");
	else if (!field_is(policy, "mode", "none"))
		buf_adds(out, "HTTPS to forges, their credentials' hosts and allowed hosts; "
		              "others on request");
	return field_bool(policy, key) ? TONE_WARNING : TONE_PLAIN;
}

static enum tone format_secrets(struct buf *out, const json_t *policy, const char *key)
{
	const json_t *secrets = json_object_get(policy, key);

	for (size_t i = 0; i < json_array_size(secrets); i++)
		buf_addf(out, "%s%s for %s", i ? ", " : "",
		         field_text_or(json_array_get(secrets, i), "header", ""),
		         field_text_or(json_array_get(secrets, i), "host", ""));
	return TONE_PLAIN;
}

const struct field egress_fields[] = {
	{"Group", .key = "group"},
	{"Mode", .key = "mode", .format = format_mode},
	{"HTTPS only", .key = "https_only", .format = format_if_true},
	{"Private net", .key = "private_network", .format = format_private},
	{"Workspaces", .key = "open_workspaces", .format = format_workspaces},
	{"Allowed", .key = "allow"},
	{"Blocked", .key = "block"},
	{"Secrets", .key = "secrets", .format = format_secrets},
	{0},
};
