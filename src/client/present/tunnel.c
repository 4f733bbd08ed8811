#include "client/present/tunnel.h"

#include "client/present/format.h"

enum tone format_byte_count(struct buf *out, const json_t *object, const char *key)
{
	static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
	double amount = (double)field_int(object, key, 0);
	size_t unit = 0;

	for (; amount >= 1024 && unit + 1 < ARRAY_LEN(units); unit++)
		amount /= 1024;
	buf_addf(out, "%.*f %s", unit ? 1 : 0, amount, units[unit]);
	return TONE_PLAIN;
}

enum tone format_traffic(struct buf *out, const json_t *run, const char *key)
{
	const json_t *totals = json_object_get(run, key);

	if (!json_is_object(totals))
		return TONE_PLAIN;
	format_sentence(out, "{connections} connection{connections:s}, ", totals);
	format_byte_count(out, totals, "bytes_sent");
	buf_adds(out, " sent, ");
	format_byte_count(out, totals, "bytes_received");
	buf_adds(out, " received");
	if (field_int(totals, "unreachable", 0))
		format_sentence(out, "; {unreachable} did not reach the destination", totals);
	if (field_int(totals, "prohibited", 0))
		format_sentence(out, "; {prohibited} prohibited by the VM", totals);
	if (!field_int(totals, "turned_away", 0))
		return TONE_PLAIN;
	format_sentence(out, "; {turned_away} turned away on this host", totals);
	return TONE_WARNING;
}
