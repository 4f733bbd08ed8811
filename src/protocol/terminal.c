#include "protocol/terminal.h"

#include "base/text.h"

void terminal_event_write(const struct terminal_event *event, struct buf *out)
{
	wire_put_u32(out, (uint32_t)event->at_ms);
	wire_put_u32(out, (uint32_t)event->rows << 16 | (uint32_t)event->columns);
	wire_put_string(out, event->len ? event->data : "", event->len);
}

bool terminal_event_read(struct wire *events, struct terminal_event *event)
{
	uint32_t at_ms = wire_u32(events);
	uint32_t size = wire_u32(events);
	struct wire data = wire_string(events);

	*event = (struct terminal_event){at_ms, (int)(size >> 16), (int)(size & UINT16_MAX),
	                                 (const char *)data.data, data.len};
	if (events->bad || data.len > MAX_EVENT_BYTES)
		return false;
	if (!size)
		return data.len && utf8_valid(event->data, event->len);
	return !data.len && event->rows >= FEWEST_RECORDED_ROWS &&
	       event->rows <= MOST_RECORDED_ROWS && event->columns >= FEWEST_RECORDED_COLUMNS &&
	       event->columns <= MOST_RECORDED_COLUMNS;
}
