/*
 * Any output, keys and sizes must give a transcript within its limit, and events that the service
 * accepts and a player's filter leaves as they are. A byte of 0xfe parts the reads, and the one
 * after it says what else happens there.
 */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/term_filter.h"
#include "helpers/ssh/recording/recording.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len);

enum {
	TEXT_LIMIT = 4000,
	BETWEEN_READS = 0xfe,
};

struct heard {
	size_t text_bytes;
	int64_t at_ms;
};

static void check(bool holds)
{
	if (!holds)
		abort();
}

static void take_text(void *context, const char *text, size_t len)
{
	struct heard *heard = context;

	heard->text_bytes += len;
	check(heard->text_bytes <= TEXT_LIMIT);
	check(utf8_valid(text, len) && !memchr(text, '\033', len));
}

static void take_event(void *context, const char *encoded, size_t len)
{
	struct heard *heard = context;
	struct wire wire = wire_of(encoded, len);
	struct terminal_event event;
	struct term_filter filter = {0};
	struct buf filtered = {0};

	check(terminal_event_read(&wire, &event) && !wire.len && event.at_ms >= heard->at_ms);
	heard->at_ms = event.at_ms;
	term_filter_feed(&filter, event.data, event.len, &filtered);
	check(filtered.len == event.len);
	buf_free(&filtered);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t len)
{
	struct mask_rules *rules = mask_rules_new();
	struct heard heard = {0};
	struct recording *recording = recording_new(
		rules, 4, 20, (struct recording_sink){take_text, take_event, &heard, TEXT_LIMIT});
	struct wire as_events = wire_of(data, len);
	struct terminal_event event;
	int64_t now_ms = 0;

	while (terminal_event_read(&as_events, &event))
		check(event.len <= len);
	for (size_t at = 0, end; at < len; at = end + 2) {
		const uint8_t *parting = memchr(data + at, BETWEEN_READS, len - at);

		end = parting ? (size_t)(parting - data) : len;
		recording_write(recording, now_ms, (const char *)data + at, end - at);
		if (end + 1 >= len)
			break;

		uint8_t next = data[end + 1];

		if (next >= 0xc0)
			recording_resize(recording, now_ms, next & 7, (next >> 3 & 7) * 5);
		else if (next >= 0x80)
			recording_release(recording, now_ms += (next & 0x3f) * 100);
		else
			recording_note_keys(recording, now_ms, (const char *)&next, 1);
	}
	check(recording_end(recording, now_ms).text_bytes == heard.text_bytes);
	mask_rules_release(rules);
	return 0;
}
