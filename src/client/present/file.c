#include "client/present/file.h"

#include <string.h>

#include "client/present/quote.h"

static const char *type_of(const struct listing_entry *entry)
{
	if (entry->is_link)
		return "link";
	if (entry->is_directory)
		return "directory";
	return entry->mode[0] == '-' ? "file" : "other";
}

json_t *listing_to_json(const struct listing *listing)
{
	json_t *entries = json_array();

	for (size_t i = 0; i < listing->count; i++) {
		const struct listing_entry *entry = &listing->entries[i];
		json_t *object = json_object();

		set_bytes(object, "name", entry->name, strlen(entry->name));
		set_bytes(object, "directory", listing->directory, strlen(listing->directory));
		set_text(object, "type", type_of(entry));
		set_bool(object, "is_directory", entry->is_directory);
		set_text(object, "target", entry->target);
		set_text(object, "mode", entry->mode);
		set_text(object, "owner", entry->owner);
		json_object_set_new(object, "size",
		                    entry->size < 0 ? json_null() : json_integer(entry->size));
		set_time(object, "modified_at", entry->modified_ms);
		json_array_append_new(entries, object);
	}
	return entries;
}

enum tone format_entry_name(struct buf *out, const json_t *entry, const char *key)
{
	field_bytes(entry, key, out);
	if (field_bool(entry, "is_directory"))
		buf_addc(out, '/');
	if (field_given(entry, "target"))
		buf_addf(out, " -> %s", field_text_or(entry, "target", ""));
	return field_bool(entry, "is_directory") ? TONE_STRONG : TONE_PLAIN;
}

enum tone format_entry_size(struct buf *out, const json_t *entry, const char *key)
{
	if (field_is(entry, "type", "file") && field_given(entry, key))
		buf_addf(out, "%lld", (long long)field_int(entry, key, 0));
	return TONE_PLAIN;
}

void diff_present(const json_t *record, struct sheet *sheet)
{
	if (field_bool(record, "diff_pending"))
		sheet->file(sheet, "Diff", NULL, "The file is still being read.");
	if (!field_given(record, "diff"))
		return;
	sheet->heading(sheet, "Diff");
	quote_diff(sheet, record, "diff");
}
