#include "engines/replies.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"

char *reply_text(const char *printed, const char *key)
{
	size_t len = strlen(key);

	for (const char *line = printed; *line;) {
		size_t line_len = strcspn(line, "\n");

		if (strncmp(line, key, len) == 0 && line[len] == ' ')
			return xmemdup(line + len + 1, line_len - len - 1);
		line += line_len + (line[line_len] != '\0');
	}
	return NULL;
}

int64_t reply_number(const char *printed, const char *key)
{
	char *text = reply_text(printed, key);
	int64_t number;

	if (!text || !text_to_int(text, 0, INT64_MAX, &number))
		number = -1;
	free(text);
	return number;
}

static bool says(const char *printed, const char *key, const char *value)
{
	char *text = reply_text(printed, key);
	bool same = text_equal(text, value);

	free(text);
	return same;
}

struct probe_reply reply_probe(const char *printed)
{
	struct probe_reply probe = {.description = reply_text(printed, "engine"),
	                            .runtime = reply_text(printed, "runtime"),
	                            .uses_gvisor = says(printed, "gvisor", "yes"),
	                            .needs_ulimits = says(printed, "ulimits", "yes")};
	struct error unusable;

	if (probe.runtime && !name_check("runtime", probe.runtime, &unusable))
		replace_string(&probe.runtime, NULL);
	for (size_t i = 0; i < ABILITY_COUNT; i++) {
		probe.can[i] = says(printed, ability_names[i], "yes");
		if (!probe.can[i])
			probe.lacks[i] = reply_text(printed, ability_names[i]);
	}
	return probe;
}

void probe_reply_free(struct probe_reply *probe)
{
	free(probe->description);
	free(probe->runtime);
	for (size_t i = 0; i < ABILITY_COUNT; i++)
		free(probe->lacks[i]);
}

struct outcome_reply reply_outcome(const char *printed)
{
	struct outcome_reply outcome = {.bytes = reply_number(printed, "bytes"),
	                                .has_bash = says(printed, "bash", "yes"),
	                                .is_busy = says(printed, "busy", "yes"),
	                                .halted = says(printed, "halted", "yes"),
	                                .removed = says(printed, "removed", "yes")};

	if (outcome.bytes < 0)
		outcome.bytes = 0;
	if (says(printed, "mode", "memory"))
		outcome.kept = KEPT_CHECKPOINT;
	if (says(printed, "mode", "frozen"))
		outcome.kept = KEPT_FROZEN;
	return outcome;
}

static void list_line(struct listing_reply *listing, const struct strlist *words)
{
	const char *kind = words->items[0], *handle = words->items[1];

	if (words->len == 2 && text_equal(kind, "image"))
		strlist_add(&listing->things.images, handle);
	if (words->len == 2 && text_equal(kind, "volume"))
		strlist_add(&listing->things.volumes, handle);
	if (words->len != 3 || !text_equal(kind, "box"))
		return;
	strlist_add(&listing->things.boxes, handle);
	if (text_equal(words->items[2], "running"))
		strlist_add(&listing->running, handle);
	if (text_equal(words->items[2], "frozen"))
		strlist_add(&listing->frozen, handle);
}

struct listing_reply reply_listing(const char *printed, const char *token)
{
	struct listing_reply listing = {.is_whole = says(printed, "whole", "yes")};
	struct strlist lines = {0};

	strlist_split(&lines, printed, "\n");
	for (size_t i = 0; i < lines.len; i++) {
		struct strlist words = {0};

		strlist_split(&words, lines.items[i], " ");
		if (words.len > 1 && engine_handle_is_of(token, words.items[1]))
			list_line(&listing, &words);
		strlist_free(&words);
	}
	strlist_free(&lines);
	return listing;
}

void listing_reply_free(struct listing_reply *listing)
{
	engine_things_free(&listing->things);
	strlist_free(&listing->running);
	strlist_free(&listing->frozen);
}

/* Takes the next part of a field, as a string that the description owns. Empty gives NULL. */
static bool take_hex(struct description_reply *description, char **rest, const char **text)
{
	const char *hex = strsep(rest, ":");
	struct buf bytes = {0};

	if (!hex)
		return false;
	for (; isxdigit((unsigned char)hex[0]) && isxdigit((unsigned char)hex[1]); hex += 2)
		buf_addc(&bytes, (char)strtol((char[]){hex[0], hex[1], '\0'}, NULL, 16));
	*text = NULL;
	if (bytes.len) {
		strlist_add(&description->texts, bytes.data);
		*text = description->texts.items[description->texts.len - 1];
	}
	buf_free(&bytes);
	return !*hex;
}

static bool take_mount(struct description_reply *description, char **rest)
{
	const char *access = strsep(rest, ":");
	struct engine_mount mount = {.read_only = text_equal(access, "ro")};
	const char **parts[] = {&mount.volume, &mount.directory, &mount.path};

	if (!mount.read_only && !text_equal(access, "rw"))
		return false;
	for (size_t i = 0; i < ARRAY_LEN(parts); i++)
		if (!take_hex(description, rest, parts[i]))
			return false;
	description->mounts =
		xreallocarray(description->mounts, description->mount_count + 1, sizeof(mount));
	description->mounts[description->mount_count++] = mount;
	return true;
}

static bool take_field(struct description_reply *description, char *rest)
{
	const char *key = strsep(&rest, ":");

	if (!rest)
		return false;
	if (text_equal(key, "record"))
		return take_hex(description, &rest, &description->record);
	if (text_equal(key, "group"))
		return take_hex(description, &rest, &description->group);
	if (text_equal(key, "hostname"))
		return take_hex(description, &rest, &description->hostname);
	if (text_equal(key, "image"))
		return take_hex(description, &rest, &description->image);
	if (text_equal(key, "bytes"))
		return text_to_int(rest, 0, INT64_MAX, &description->bytes);
	return text_equal(key, "mount") && take_mount(description, &rest);
}

bool reply_description(const char *printed, const char *handle, struct description_reply *out)
{
	char *line = reply_text(printed, handle), *rest = line;
	bool ok = line != NULL;

	*out = (struct description_reply){0};
	while (ok && rest)
		ok = take_field(out, strsep(&rest, " "));
	free(line);
	if (!ok)
		description_reply_free(out);
	return ok;
}

void description_reply_free(struct description_reply *description)
{
	free(description->mounts);
	strlist_free(&description->texts);
}
