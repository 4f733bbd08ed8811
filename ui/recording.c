#include "ui/recording.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/json.h"

enum {
	USUAL_ROWS = 24,
	USUAL_COLUMNS = 80,
	EVENTS_AT_ONCE = 1024,
};

/* A new size if it has rows, and otherwise output. */
struct recorded_event {
	int64_t at_ms;
	size_t start, len;
	int rows, columns;
};

void recording_add(struct recording *recording, const json_t *item)
{
	struct recorded_event event = {
		.at_ms = MAX(field_int(item, "at_ms", 0), recording_length_ms(recording)),
		.start = recording->output.len,
	};

	if (field_is(item, "event", "size")) {
		event.rows = (int)field_int(item, "rows", 0);
		event.columns = (int)field_int(item, "columns", 0);
	} else if (field_is(item, "event", "output")) {
		struct buf data = {0};

		field_bytes(item, "data", &data);
		buf_add(&recording->output, buf_str(&data), data.len);
		event.len = data.len;
		buf_free(&data);
	} else {
		return;
	}
	if (recording->count % EVENTS_AT_ONCE == 0)
		recording->events = xreallocarray(recording->events,
		                                  recording->count + EVENTS_AT_ONCE, sizeof(event));
	recording->events[recording->count++] = event;
}

void recording_free(struct recording *recording)
{
	emulator_free(recording->emulator);
	buf_free(&recording->output);
	free(recording->events);
	*recording = (struct recording){0};
}

int64_t recording_length_ms(const struct recording *recording)
{
	return recording->count ? recording->events[recording->count - 1].at_ms : 0;
}

int64_t recording_next_ms(const struct recording *recording)
{
	return recording->played < recording->count ? recording->events[recording->played].at_ms
	                                            : -1;
}

void recording_seek(struct recording *recording, int64_t position_ms)
{
	position_ms = MAX(0, MIN(position_ms, recording_length_ms(recording)));
	/* A terminal has no way back but from the start. */
	if (!recording->emulator || position_ms < recording->position_ms) {
		emulator_free(recording->emulator);
		recording->emulator = emulator_new(USUAL_ROWS, USUAL_COLUMNS);
		recording->played = 0;
	}
	recording->position_ms = position_ms;
	for (; recording->played < recording->count; recording->played++) {
		const struct recorded_event *event = &recording->events[recording->played];

		if (event->at_ms > position_ms)
			break;
		if (event->rows)
			emulator_resize(recording->emulator, event->rows, event->columns);
		else
			emulator_write(recording->emulator,
			               buf_str(&recording->output) + event->start, event->len);
	}
	buf_truncate(emulator_input(recording->emulator), 0);
}
