#include "protocol/listing.h"

#include <stdlib.h>
#include <string.h>

#include "base/text.h"

/* The end of the year 9999. */
#define LAST_SECOND INT64_C(253402300799)

static int compare_names(const void *a, const void *b)
{
	const struct listing_entry *first = a, *second = b;

	return strcmp(first->name, second->name);
}

static void add_entry(struct listing *listing, char *details, const char *name)
{
	const char *mode = strsep(&details, " ");
	const char *size = strsep(&details, " ");
	const char *time = strsep(&details, " ");
	struct listing_entry entry = {
		.name = xstrdup(name),
		.mode = xstrdup(mode),
		.owner = xstrdup(details),
		.is_directory = mode[0] == 'd',
	};
	int64_t seconds;

	if (!size || !text_to_int(size, 0, INT64_C(1) << 53, &entry.size))
		entry.size = -1;
	if (time && text_to_int(time, 0, LAST_SECOND, &seconds))
		entry.modified_ms = seconds * 1000;
	listing->entries[listing->count++] = entry;
}

static void note_link(struct listing *listing, const char *kind, char *name, const char *target)
{
	struct listing_entry *entry =
		bsearch(&(struct listing_entry){.name = name}, listing->entries, listing->count,
	                sizeof(*entry), compare_names);

	/* It appeared while the directory was being listed. */
	if (!entry)
		return;
	entry->is_link = true;
	entry->is_directory = text_equal(kind, "link-to-directory");
	replace_string(&entry->target, *target ? target : NULL);
}

struct record {
	char *details, *name, *target;
};

/* Cuts the record at *text into its parts, and moves *text past it. */
static bool take_record(char **text, struct record *record)
{
	record->details = strsep(text, "/");
	record->name = strsep(text, "/");
	record->target = strsep(text, "\n");
	if (!*text || !*record->name)
		return false;

	size_t len = strlen(record->details);

	if (len < 2 || !text_equal(record->details + len - 2, " ."))
		return false;
	record->details[len - 2] = '\0';
	return true;
}

static bool is_link(const char *text)
{
	return text_starts_with(text, "link");
}

static bool read_end(char *text, struct listing *listing)
{
	const char *total = strsep(&text, " ");

	if (!text || text[0] != '/' || !text_to_int(total, 0, INT64_C(1) << 53, &listing->total))
		return false;

	size_t len = strlen(text);

	if (text[len - 1] != '\n')
		return false;
	listing->directory = xmemdup(text, len - 1);
	return true;
}

static bool read_records(char *text, struct listing *listing)
{
	struct record record;

	while (*text != '/' && !is_link(text)) {
		if (listing->count == MAX_LISTED_ENTRIES || !take_record(&text, &record))
			return false;
		add_entry(listing, record.details, record.name);
	}
	qsort(listing->entries, listing->count, sizeof(*listing->entries), compare_names);
	while (is_link(text)) {
		if (!take_record(&text, &record))
			return false;
		note_link(listing, record.details, record.name, record.target);
	}
	return *text == '/' && read_end(text + 1, listing);
}

bool listing_read(const struct buf *text, struct listing *listing)
{
	*listing = (struct listing){0};
	if (text->len > MAX_LISTING_BYTES || strlen(buf_str(text)) != text->len)
		return false;
	listing->entries = xcalloc(MAX_LISTED_ENTRIES, sizeof(*listing->entries));

	char *copy = xstrdup(buf_str(text));
	bool ok = read_records(copy, listing);

	free(copy);
	return ok;
}

void listing_clear(struct listing *listing)
{
	for (size_t i = 0; i < listing->count; i++) {
		free(listing->entries[i].name);
		free(listing->entries[i].mode);
		free(listing->entries[i].owner);
		free(listing->entries[i].target);
	}
	free(listing->entries);
	free(listing->directory);
	*listing = (struct listing){0};
}
