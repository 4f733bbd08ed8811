/* Secrets known by the line that they are on: blocks, columns, and what a known source prints. */
#include "mask/scan.h"

enum {
	MAX_ROW = 2048,
	MAX_COLUMNS = 32,
	MAX_SETTING_DIGITS = 5,
};

bool is_line_prefix(struct slice before)
{
	static const char decoration[] = " \t+-<>#;*/|" DIGITS BOX_BAR;
	struct slice first = slice_before(before, " \t"), rest = slice_from(before, first.len);

	if (is_quote(slice_last(before)))
		before.len--;
	if (slice_has_only(before, decoration))
		return true;
	/* Compose's "web-1  | " */
	if (slice_starts_with(slice_trim(rest, " "), "|"))
		return slice_has_only(rest, decoration);

	/* grep's "file:", "file:12:" and "file-12-" */
	struct slice place = {first.text, first.len - slice_after(first, ":-").len};

	if (!place.len || !slice_has_only(slice_from(before, place.len), decoration))
		return false;
	return slice_has_any(place, "/.") || (place.len > 1 && is_digit(place.text[place.len - 2]));
}

/* Takes the first cell off a row. A space as the delimiter stands for two or more. */
static struct slice next_cell(struct slice *row, char delimiter)
{
	size_t len = 0;
	bool in_quotes = false;

	for (; len < row->len; len++) {
		in_quotes ^= delimiter == ',' && row->text[len] == '"';
		if (row->text[len] == delimiter && !in_quotes &&
		    (delimiter != ' ' || slice_starts_with(slice_from(*row, len), "  ")))
			break;
	}

	struct slice cell = slice_trim((struct slice){row->text, len}, " \"");

	*row = slice_from(*row, len + 1);
	while (delimiter == ' ' && slice_starts_with(*row, " "))
		*row = slice_from(*row, 1);
	return cell;
}

static char delimiter_of_header(struct slice line)
{
	char delimiter = '\0';

	for (size_t i = 0; i < line.len; i++) {
		char c = line.text[i];

		if (is_one_of(c, "|,\t;") && (!delimiter || delimiter == ' '))
			delimiter = c;
		else if (c == ' ' && i && !delimiter && is_letter(line.text[i - 1]) &&
		         slice_starts_with(slice_from(line, i), "  "))
			delimiter = ' ';
		else if (!is_alnum(c) && !is_one_of(c, " _-\"") && c != delimiter)
			return '\0';
	}
	if (delimiter == ',' && slice_contains(line, ", "))
		return '\0';
	return delimiter;
}

static void note_header(struct context *context, struct slice line)
{
	char delimiter = delimiter_of_header(line);
	uint32_t secret = 0, doubtful = 0;
	unsigned char columns = 0;
	bool has_owner = false;

	line = slice_trim(line, " ");
	for (; delimiter && line.len && columns < MAX_COLUMNS; columns++) {
		struct slice cell = next_cell(&line, delimiter);
		enum strength strength = name_strength(cell);

		if (strength == SECRET || is_among(cell, "passwd authentication_string"))
			secret |= 1U << columns;
		else if (strength == MAYBE_SECRET)
			doubtful |= 1U << columns;
		else
			has_owner |= is_among(
				slice_after(cell, " _"),
				"user username usename rolname name id email login host account");
	}
	if (!has_owner || !(secret | doubtful))
		return;
	context->delimiter = delimiter;
	context->columns = columns;
	context->secret_columns = secret;
	context->doubtful_columns = doubtful;
}

/* The rows of a PostgreSQL dump follow a COPY with their columns' names. */
static void note_copy(struct context *context, struct slice line)
{
	struct slice list = slice_after(line, "(");
	size_t columns = 1;

	for (size_t i = 0; i < list.len; i++)
		columns += list.text[i] == ',';
	context->secret_columns = secret_columns(slice_before(line, ")"));
	context->doubtful_columns = 0;
	context->columns = (unsigned char)(columns < MAX_COLUMNS ? columns : MAX_COLUMNS);
	context->delimiter = context->secret_columns ? '\t' : '\0';
}

static void mark_row(struct scan *scan)
{
	struct context *context = scan->context;
	struct slice line = slice_ahead(scan, 0, line_end_ahead(scan, 0, MAX_ROW));
	struct slice row = slice_trim(line, " "), cells[MAX_COLUMNS];
	size_t count = 0;

	if (row.len && slice_has_only(row, "-+=|: "))
		return;
	while (row.len && count < MAX_COLUMNS)
		cells[count++] = next_cell(&row, context->delimiter);
	/* An empty last cell is not counted. */
	if (count + (slice_last(slice_trim(line, " ")) == context->delimiter) < context->columns ||
	    count > context->columns) {
		context->delimiter = '\0';
		return;
	}
	for (size_t i = 0; i < count; i++) {
		size_t from = (size_t)(cells[i].text - line.text);
		bool is_secret = context->secret_columns >> i & 1 ||
		                 (context->doubtful_columns >> i & 1 && is_mixed(cells[i]) &&
		                  !is_resource_name(cells[i]));

		if (is_secret && !is_placeholder(cells[i]))
			mark(scan, from, from + cells[i].len);
	}
}

/* Whether the line is an option or a setting alone, as where a list has one item a line. */
static bool announces_value(struct slice line)
{
	struct slice word = slice_after(slice_trim(line, " \"'"), " \"'");
	struct slice before = {line.text, (size_t)(word.text - line.text)};

	if (!slice_has_only(before, " -\"')" DIGITS))
		return false;
	if (slice_starts_with(word, "--"))
		return name_strength(word) >= MAYBE_SECRET;
	return is_among(word, "requirepass masterauth");
}

/* A line that ends with a secret's name and a colon has its value, or a list of them, below. */
static enum strength next_line_strength(struct slice line, enum strength previous)
{
	struct slice trimmed = slice_trim(line, " ["), item = slice_trim(line, " \t");

	if (slice_last(trimmed) == ':') {
		struct slice name = last_word(slice_trim(trimmed, "\"':"));

		/* Compose and Kubernetes list the names of secrets. */
		if (slice_ends_with(name, "secrets"))
			return NOT_SECRET;
		if (name_strength(name) >= IF_MIXED || slice_starts_with(trimmed, "password for "))
			return IF_MIXED;
		return NOT_SECRET;
	}
	if (previous == IF_MIXED &&
	    (slice_starts_with(item, "- ") || slice_ends_with(item, "\",")) &&
	    !slice_contains(item, ": "))
		return previous;
	return announces_value(line) ? SECRET : NOT_SECRET;
}

/* Whether the line has the start of a word that a header, an option or a label needs. */
static bool may_announce(struct slice line)
{
	static const unsigned char seconds[32] = {['p' & 31] = 'a',
	                                          ['s' & 31] = 'e',
	                                          ['t' & 31] = 'o',
	                                          ['k' & 31] = 'e',
	                                          ['a' & 31] = 'u'};

	if (line.len && (is_one_of(line.text[0], "+-") || is_one_of(slice_last(line), ":[")))
		return true;
	for (size_t i = 0; i + 2 < line.len; i++) {
		int first = line.text[i] | 0x20, second = line.text[i + 1] | 0x20;

		if ((seconds[first & 31] == second &&
		     is_one_of(line.text[i + 2] | 0x20, "scykt")) ||
		    (first == 'p' && second == 'w'))
			return true;
	}
	return false;
}

bool may_open_context(struct slice line)
{
	while (line.len && (unsigned char)line.text[line.len - 1] <= ' ')
		line.len--;
	if (line.len < strlen("pw:"))
		return false;

	char first = line.text[0], last = line.text[line.len - 1];

	/* A list, a mapping, a block or a key; or a diff's header. */
	if (is_one_of(last, ":[{-") || (first == '+' && line.text[1] == '+'))
		return true;
	if (is_one_of(last, "|>+2") && is_one_of(slice_last(slice_trim(line, "|>+-2 \t")), ":="))
		return true;
	if (is_one_of(last, "t\"',") && slice_ends_with(slice_trim(line, "\"',"), "secret"))
		return true;
	if (last == ';' && slice_ends_with(line, " from stdin;"))
		return true;
	/* Colours hide how the line ends. */
	if (is_one_of(last, "mK") && memchr(line.text, '\x1b', line.len))
		return true;
	line = slice_from(line, line.len > LOOK_BEHIND ? line.len - LOOK_BEHIND : 0);
	return delimiter_of_header(line) && may_announce(line);
}

/* At a newline. */
void note_line_end(struct scan *scan)
{
	struct context *context = scan->context;
	struct slice line = line_behind(scan, 1 + (behind(scan, 1) == '\r'));

	context->line_begins = true;
	context->in_cookies = false;
	if (context->pair_lines && !--context->pair_lines)
		context->pair = NOT_SECRET;
	if (context->login_lines)
		context->login_lines--;
	if (scan->command)
		return;
	context->after_editor = false;
	/* Spares most lines the rest. */
	if (!context->next_line && !may_announce(line))
		return;
	if (slice_starts_with(line, "+++ "))
		context->in_code_diff = is_code_path(slice_before(slice_from(line, 4), "\t"));
	if (slice_is(line, "---")) {
		context->in_secret_document = false;
		context->section = SECTION_NONE;
	}
	context->next_line = next_line_strength(line, context->next_line);
	if (slice_starts_with(line, "copy ") && slice_ends_with(line, " from stdin;"))
		note_copy(context, line);
	else if (!context->delimiter)
		note_header(context, line);
}

static bool find_rest_of_line(struct scan *scan, size_t at, struct found *found)
{
	/* No byte of a line is a newline, so this quote never closes. */
	*found = measure(scan, at, (struct ending){ENDS_WITH_QUOTE, "\n"});
	return found->to > found->from && !looking_at(scan, at, MASK_MARKER);
}

static bool find_announced(struct scan *scan, size_t at, struct found *found)
{
	size_t number_end = skip_ahead(scan, at, DIGITS);

	if (looking_at(scan, at, "- "))
		at += 2;
	else if (looking_at(scan, number_end, ") "))
		at = number_end + 2;
	if (peek(scan, at) == '-' || !find_value(scan, at, "", found) ||
	    !is_line_end(peek(scan, skip_ahead(scan, found->to, "\"',"))))
		return false;

	struct slice value = slice_ahead(scan, found->from, found->to);

	if (scan->context->next_line == SECRET)
		return true;
	return at && is_mixed(value) && slice_last(value) != ':' && !slice_has_any(value, "(") &&
	       !is_in_code(scan, slice_of(""));
}

/* The field after so many colons: to the end of the line, or else to the next colon. */
static bool find_after_colons(struct scan *scan, struct slice line, size_t at, int colons,
                              struct found *found)
{
	struct slice rest = line;

	for (int i = 0; i < colons; i++) {
		struct slice field = slice_before(rest, ":");

		if (field.len == rest.len || slice_has_any(field, " "))
			return false;
		rest = slice_from(rest, field.len + 1);
	}

	struct slice field = slice_before(rest, ":");

	at += line.len - rest.len;
	if (!rest.len || is_blank(rest.text[0]) || (colons == 1 && is_placeholder(field)))
		return false;
	if (scan->command)
		return find_value(scan, at, "", found);
	/* In shadow, dates follow. */
	if (colons == 1 && slice_has_only(slice_from(rest, field.len), ":" DIGITS)) {
		*found = (struct found){.from = at, .to = at + field.len};
		return true;
	}
	return find_rest_of_line(scan, at, found);
}

/* A row of `vault kv get`, or any other that has a name, several blanks and a value. */
static bool find_row_value(struct scan *scan, struct slice line, size_t at, struct found *found)
{
	struct slice name = slice_before(line, " \t");
	struct slice value = slice_trim(slice_from(line, name.len), " \t");

	/* With further columns, the secret may be any of them. */
	if (field_describes_secret(name) && !slice_contains(value, "  "))
		return false;
	if (slice_is(slice_after(line, " "), "value") || is_placeholder(value))
		return false;
	return find_rest_of_line(scan, at + (size_t)(value.text - line.text), found);
}

/* Whether the line is JSON, YAML or an assignment, whose fields are found one by one. */
static bool has_fields(struct slice line)
{
	struct slice rest = slice_from(line, slice_starts_with(line, "- ") ? 2 : 0);
	struct slice name = slice_before(rest, ":= "), after = slice_from(rest, name.len);

	if (is_one_of(line.text[0], "{[") && (line.len == 1 || is_one_of(line.text[1], "\"{ ]}")))
		return slice_contains(line, "\":") || slice_has_only(line, "{}[], ");
	if (slice_starts_with(after, ": ") || slice_is(after, ":") || slice_contains(line, "\":") ||
	    slice_starts_with(after, " = "))
		return true;
	return slice_starts_with(after, "=") && !slice_has_only(after, "=") &&
	       !slice_has(name, is_lower) && !is_mixed(slice_before(name, "_"));
}

/* A line of what a secret store, or a file that is a secret, printed. */
static bool find_printed_secret(struct scan *scan, struct slice line, size_t at,
                                struct found *found)
{
	unsigned source = scan->context->source;
	struct slice file = slice_before(line, ":");

	if (slice_has_only(line, "-=+|{}[], ") || slice_starts_with(line, "==") ||
	    slice_starts_with(line, "-----") || announces_value(line))
		return false;
	/* grep names the file. */
	if (file.len < line.len && slice_starts_with(file, "/") && source_of_path(file))
		return find_rest_of_line(scan, skip_ahead(scan, at + file.len + 1, " "), found);
	if (source & SOURCE_FIELDS) {
		if (has_fields(line) || slice_starts_with(line, "# ") ||
		    scan->context->section == SECTION_METADATA ||
		    slice_starts_with(line, "\"aws") || slice_starts_with(line, "secret/"))
			return false;
		if (slice_contains(line, "   ") && !(source & SOURCE_MIXED))
			return find_row_value(scan, line, at, found);
	}
	if ((source & SOURCE_MIXED) && (slice_has_any(line, " \t") || is_location(line)))
		return false;
	if (is_quote(line.text[0]) && slice_last(slice_trim(line, ",")) == line.text[0] &&
	    !slice_has_any(slice_trim(line, "\"',"), "\"'"))
		return find_value(scan, at, "", found);
	return find_rest_of_line(scan, at, found);
}

/* A setting's value whose name was cut off. Anything may be a secret that is not plainly none. */
static bool find_cut_value(struct scan *scan, struct slice line, size_t at, struct found *found)
{
	struct slice value = slice_trim(line, " \"',;");

	if (is_placeholder(value) || is_location(value) || slice_starts_with(line, "# ") ||
	    (value.len <= MAX_SETTING_DIGITS && is_number(value)) ||
	    (slice_has_any(value, ".") && slice_has_only(value, ".:/" DIGITS)))
		return false;
	if (!(scan->context->source & SOURCE_VALUES) &&
	    (!is_mixed(value) || (slice_has_any(value, ".:") && !slice_has(value, is_upper))))
		return false;
	return find_printed_secret(scan, line, at, found);
}

static bool find_third_word(struct scan *scan, size_t at, struct found *found)
{
	for (int i = 0; i < 2; i++)
		at = skip_ahead(scan, measure(scan, at, (struct ending){ENDS_WITH_BLANK, ""}).to,
		                " \t");
	return find_value(scan, at, "", found);
}

static bool find_by_source(struct scan *scan, size_t at, struct found *found)
{
	unsigned source = scan->context->source;
	struct slice line = slice_ahead(scan, at, line_end_ahead(scan, at, MAX_ROW));

	if (!line.len)
		return false;
	if ((source & SOURCE_LOGINS) || scan->context->login_lines) {
		/* grep may have put a file and a number first. */
		struct slice rest = line;

		while (slice_has_any(rest, ":") &&
		       (rest.text[0] == '/' || is_number(slice_before(rest, ":"))))
			rest = slice_from(rest, slice_before(rest, ":").len + 1);
		if (find_after_colons(scan, rest, at + line.len - rest.len, 1, found))
			return true;
	}
	if ((source & SOURCE_PPP) && line.text[0] != '#')
		return find_third_word(scan, at, found);
	if ((source & SOURCE_PGPASS) && line.text[0] != '#') {
		int extra = (line.text[0] == '/' && source_of_path(slice_before(line, ":"))) ||
		            is_number(slice_before(line, ":"));

		if (find_after_colons(scan, line, at, 4 + extra, found))
			return true;
	}
	if (source & (SOURCE_LINES | SOURCE_FIELDS))
		return find_printed_secret(scan, line, at, found);
	return (source & (SOURCE_VALUES | SOURCE_SETTINGS)) &&
	       find_cut_value(scan, line, at, found);
}

/* The next line of NAME="value, unless it is another variable: grep may have left lines out. */
static bool find_continued(struct scan *scan, struct found *found)
{
	struct context *context = scan->context;
	struct slice line = slice_ahead(scan, 0, line_end_ahead(scan, 0, MAX_ROW));
	struct slice value = slice_before(line, context->open_quote == '"' ? "\"" : "'");

	context->quoted_lines--;
	if (slice_has_any(slice_trim(value, "="), "=")) {
		context->quoted_lines = 0;
		return false;
	}
	if (value.len < line.len)
		context->quoted_lines = 0;
	*found = (struct found){.to = value.len};
	return value.len > 0;
}

/* At the start of a line. */
bool find_in_line(struct scan *scan, struct found *found)
{
	struct context *context = scan->context;
	bool has_source =
		(context->source & ~(unsigned)(SOURCE_CODE | SOURCE_MIXED)) || context->login_lines;

	context->line_begins = false;
	if (context->quoted_lines && find_continued(scan, found))
		return true;
	if (context->delimiter)
		mark_row(scan);
	if (!has_source && !context->block_indent && !context->next_line)
		return false;

	size_t at = skip_ahead(scan, 0, " \t");

	if (context->block_indent) {
		/* The block's name may have had a diff's sign or a line's number before it. */
		size_t indent =
			skip_ahead(scan, skip_ahead(scan, 0, at ? "" : "+-:" DIGITS), " \t");

		if (is_line_end(peek(scan, at)))
			return false;
		if (indent >= context->block_indent && is_blank(peek(scan, indent - 1)))
			return !looking_at(scan, indent, "-----") &&
			       !looking_at(scan, indent, "{{") &&
			       find_rest_of_line(scan, indent, found);
		context->block_indent = 0;
	}
	if (context->next_line && find_announced(scan, at, found))
		return true;
	return has_source && find_by_source(scan, at, found);
}
