/* Passwords in SQL statements that have no name just before them. */
#include "mask/scan.h"

enum {
	MAX_VALUES_BYTES = 4096
};

/* After IDENTIFIED BY, and IDENTIFIED WITH plugin BY. */
bool find_identification(struct scan *scan, struct found *found)
{
	struct slice before = line_behind(scan, 4);

	if (!slice_is(last_word(before), "identified") &&
	    !slice_is(last_word(without_last_word(without_last_word(before))), "identified"))
		return false;
	if (!find_value(scan, 1, "", found))
		return false;

	struct slice value = slice_ahead(scan, found->from, found->to);

	if (found->ending.kind == ENDS_WITH_QUOTE)
		return is_upper(behind(scan, 1)) || is_mixed(value) ||
		       slice_contains(before, "user") || slice_contains(before, "grant");
	return (is_upper(behind(scan, 1)) || slice_contains(before, "user ")) &&
	       !is_among(value, "password values random") && !is_prose_word(value);
}

/* At the = of SET PASSWORD FOR user = 'x'. */
bool find_set_password(struct scan *scan, struct found *found)
{
	if (behind(scan, 1) != ' ' || !looking_at(scan, 0, "= '"))
		return false;
	return slice_contains(line_behind(scan, 1), "set password for ") &&
	       find_value(scan, 2, "", found);
}

uint32_t secret_columns(struct slice line)
{
	struct slice list = slice_after(line, "(");
	uint32_t columns = 0;

	for (unsigned i = 0; list.len && i < 32; i++) {
		struct slice name = slice_before(list, ",");

		if (name_strength(name) >= MAYBE_SECRET)
			columns |= 1U << i;
		list = slice_from(list, name.len + 1);
	}
	return columns;
}

void mark_inserted(struct scan *scan)
{
	struct slice line = slice_trim(line_behind(scan, strlen("values") + 1), " ");
	uint32_t columns = slice_last(line) == ')' ? secret_columns(line) : 0;
	unsigned column = 0, depth = 0;

	for (size_t at = 0; columns && at < MAX_VALUES_BYTES; at++) {
		int c = peek(scan, at);
		struct found text;

		if (is_line_end(c) || c == ';' || (!depth && is_letter(c)))
			return;
		if (c == '(' && !depth++)
			column = 0;
		if (c == ')' && depth)
			depth--;
		if (c == ',' && depth == 1)
			column++;
		if (c != '\'')
			continue;
		text = measure(scan, at + 1, (struct ending){ENDS_WITH_QUOTE, "'"});
		if (peek(scan, text.to) != '\'')
			return;
		if (column < 32 && columns >> column & 1 &&
		    !is_placeholder(slice_ahead(scan, text.from, text.to)))
			mark(scan, text.from, text.to);
		at = text.to;
	}
}
