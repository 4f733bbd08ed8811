#include "cli/import_csv.h"

#include <csv.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"

enum column {
	COLUMN_NAME,
	COLUMN_HOST,
	COLUMN_PORT,
	COLUMN_USER,
	COLUMN_KEY_FILE,
	COLUMN_TAGS,
	COLUMN_VIA,
	COLUMN_CERT_FILE,
	COLUMN_COUNT,
};

enum {
	HEADER_WITHIN_LINES = 100,
	ABSENT = -1,
};

/* A heading is compared by its letters and digits. The first is ours, and wins over the others. */
static const char *const headings[COLUMN_COUNT][6] = {
	[COLUMN_NAME] = {"name", "vm", "vmname", "alias"},
	[COLUMN_HOST] = {"host", "hostname", "address", "ip", "ipaddress"},
	[COLUMN_PORT] = {"port", "sshport"},
	[COLUMN_USER] = {"user", "username", "sshuser", "login"},
	[COLUMN_KEY_FILE] = {"keyfile", "key", "keypath", "identityfile", "sshkey"},
	[COLUMN_TAGS] = {"tags", "tag"},
	[COLUMN_VIA] = {"via", "jumphost", "proxyjump"},
	[COLUMN_CERT_FILE] = {"certfile", "certificatefile"},
};

struct reader {
	const char *at;
	size_t line; /* of at */
	char separator;
	struct strlist cells;
	size_t row_line;
	bool row_ended;
	bool unclosed; /* a quote in this row never ends */
};

struct csv_sheet {
	struct import_plan *plan;
	const char *path;
	struct reader reader;
	struct strlist header;
	int positions[COLUMN_COUNT];
	char *source; /* of the current row */
};

/* Drops spaces of any kind, and other invisible characters, from both ends. */
static void on_cell(void *bytes, size_t len, void *argument)
{
	struct reader *reader = argument;
	const char *cell = bytes;
	size_t start = 0, end = 0;

	for (size_t at = 0, size; at < len; at += size) {
		uint32_t codepoint = 0;

		size = utf8_decode(cell + at, len - at, &codepoint);
		size = size ? size : 1;
		if (codepoint != ' ' && !codepoint_is_hidden(codepoint))
			end = at + size;
		else if (start == at)
			start = at + size;
	}

	char *trimmed = start < end ? xmemdup(cell + start, end - start) : xstrdup("");

	strlist_add(&reader->cells, trimmed);
	free(trimmed);
}

static void on_row_end(int terminator UNUSED, void *argument)
{
	struct reader *reader = argument;

	reader->row_ended = true;
}

static void keep_bytes(void *bytes, size_t len, void *cell)
{
	buf_add(cell, bytes, len);
}

/*
 * libcsv has stopped at a quote within a cell, or at text after a closing quote. Both are taken as
 * they stand, up to the separator. Its own lenient mode would read on into the next cells.
 */
static void take_irregular_cell(struct reader *reader, struct csv_parser *parser)
{
	const char ends[] = {reader->separator, '\n', '\0'};
	const char *rest = reader->at;
	struct buf cell = {0};

	csv_fini(parser, keep_bytes, NULL, &cell);
	/* A cell that spans lines must end properly, or a stray quote would swallow rows. */
	reader->unclosed = strchr(buf_str(&cell), '\n');
	/* ="22" is how a sheet keeps a number as text. The quoted part is then the cell. */
	if (*rest != '"' || !text_equal(buf_str(&cell), "=")) {
		while (rest[-1] == ' ')
			rest--;
		reader->at += strcspn(reader->at, ends);
		buf_add(&cell, rest, (size_t)(reader->at - rest));
		on_cell(cell.data, cell.len, reader);
		reader->at += *reader->at == reader->separator;
	}
	buf_free(&cell);
}

/* libcsv counts no lines, so it is given a byte at a time. A row has at least one cell. */
static bool read_row(struct reader *reader)
{
	struct csv_parser parser;

	strlist_free(&reader->cells);
	if (!*reader->at)
		return false;
	reader->row_line = reader->line;
	reader->row_ended = false;
	csv_init(&parser, CSV_REPALL_NL | CSV_STRICT);
	csv_set_delim(&parser, (unsigned char)reader->separator);
	while (!reader->row_ended && !reader->unclosed) {
		if (!csv_parse(&parser, *reader->at ? reader->at : "\n", 1, on_cell, on_row_end,
		               reader))
			take_irregular_cell(reader, &parser);
		else if (!*reader->at)
			reader->unclosed = !reader->row_ended;
		else
			reader->line += *reader->at++ == '\n';
	}
	csv_free(&parser);
	if (!reader->cells.len)
		strlist_add(&reader->cells, "");
	return true;
}

/* "Key File (optional)" gives "keyfile". The caller frees it. */
static char *simplify(const char *heading)
{
	struct buf plain = {0};

	for (; *heading && !(*heading == '(' && plain.len); heading++)
		if (isalnum((unsigned char)*heading))
			buf_addc(&plain, (char)tolower((unsigned char)*heading));
	return buf_take(&plain);
}

/* Returns the column or ABSENT, and whether this is its own name. */
static int column_of(const char *heading, bool *exact)
{
	char *plain = simplify(heading);
	int column = COLUMN_COUNT - 1, which = -1;

	while (column >= 0 &&
	       (which = text_index(plain, headings[column], ARRAY_LEN(headings[0]))) < 0)
		column--;
	free(plain);
	*exact = which == 0;
	return column;
}

static size_t count_columns(const struct strlist *cells)
{
	bool seen[COLUMN_COUNT] = {0}, exact;
	size_t count = 0;

	for (size_t i = 0; i < cells->len; i++) {
		int column = column_of(cells->items[i], &exact);

		if (column != ABSENT && !seen[column]) {
			seen[column] = true;
			count++;
		}
	}
	return count;
}

/* Leaves best on the first row that names the most columns, and returns how many that is. */
static size_t find_header(const char *text, struct reader *best)
{
	size_t most = 0;

	*best = (struct reader){0};
	for (size_t line = 1; *text && line <= HEADER_WITHIN_LINES; line++) {
		for (const char *separator = ",;\t|"; *separator; separator++) {
			struct reader reader = {.at = text, .line = line, .separator = *separator};
			read_row(&reader);

			size_t count = reader.unclosed ? 0 : count_columns(&reader.cells);

			if (count > most) {
				most = count;
				strlist_free(&best->cells);
				*best = reader;
			} else {
				strlist_free(&reader.cells);
			}
		}
		/* No title names this many, and a later row must not pass for the header. */
		if (most >= 3)
			break;
		text += strcspn(text, "\n");
		text += *text == '\n';
	}
	return most;
}

bool import_csv_recognise(const char *text)
{
	struct reader reader;
	size_t count = find_header(text, &reader);
	/* An ssh_config can have a comment with commas, or "Host<tab>vm". */
	bool found = count >= (reader.separator == '\t' ? 3 : 2) && reader.cells.items[0][0] != '#';

	strlist_free(&reader.cells);
	return found;
}

static void place_columns(struct csv_sheet *sheet, bool exact_wanted)
{
	bool taken_now[COLUMN_COUNT] = {0}, exact;

	for (size_t i = 0; i < sheet->header.len; i++) {
		int column = column_of(sheet->header.items[i], &exact);

		if (column == ABSENT || exact != exact_wanted)
			continue;
		if (taken_now[column])
			import_problem(sheet->plan, sheet->source,
			               "The columns \"%s\" and \"%s\" could both be the %s. Remove "
			               "or rename one.",
			               clip(sheet->header.items[sheet->positions[column]], 40),
			               clip(sheet->header.items[i], 40), headings[column][0]);
		else if (sheet->positions[column] == ABSENT) {
			sheet->positions[column] = (int)i;
			taken_now[column] = true;
		}
	}
}

/* A mistyped "port" must not quietly mean 22. */
static void check_unused_column(struct csv_sheet *sheet, size_t position)
{
	const char *heading = sheet->header.items[position];
	char *plain = simplify(heading);
	struct nearest nearest = {.typed = plain};
	bool used = !*plain;

	for (int column = 0; column < COLUMN_COUNT; column++) {
		used |= sheet->positions[column] == (int)position;
		if (sheet->positions[column] == ABSENT && column != COLUMN_VIA)
			nearest_offer(&nearest, headings[column][0]);
	}
	if (!used && nearest.best && nearest.distance <= 1)
		import_problem(sheet->plan, sheet->source,
		               "There is no column \"%s\". Did you mean %s? If not, rename it.",
		               clip(heading, 40), nearest.best);
	else if (!used)
		import_warning(sheet->plan, sheet->source, "The column \"%s\" is not used.",
		               clip(heading, 40));
	free(plain);
}

static bool read_header(struct csv_sheet *sheet)
{
	size_t problems = sheet->plan->problems.len;

	for (int column = 0; column < COLUMN_COUNT; column++)
		sheet->positions[column] = ABSENT;
	place_columns(sheet, true);
	place_columns(sheet, false);
	for (size_t i = 0; i < sheet->header.len; i++)
		check_unused_column(sheet, i);
	for (int column = COLUMN_NAME; column <= COLUMN_HOST; column++)
		if (sheet->positions[column] == ABSENT)
			import_problem(
				sheet->plan, sheet->source,
				"There is no %s column. The columns are name, host, port, user, "
				"key_file and tags.",
				headings[column][0]);
	return sheet->plan->problems.len == problems;
}

/* NULL if it is blank. */
static const char *cell_of(const struct csv_sheet *sheet, enum column column)
{
	static const char *const blanks[] = {"", "-", "\u2013", "\u2014", "n/a", "#n/a", "null"};
	int position = sheet->positions[column];

	if (position == ABSENT || (size_t)position >= sheet->reader.cells.len)
		return NULL;

	const char *cell = sheet->reader.cells.items[position];

	/* A sheet's mark for "this is text". */
	cell += *cell == '\'' && !strchr(cell + 1, '\'');
	for (size_t i = 0; i < ARRAY_LEN(blanks); i++)
		if (strcasecmp(cell, blanks[i]) == 0)
			return NULL;
	return cell;
}

/* A sheet may format a port as 22.0, 2,222 or 2 222,00. */
static bool parse_port(const char *text, int *port)
{
	static const char *const groupers[] = {",", ".", " ", "'", "\u00a0", "\u202f", "\u2019"};
	const char *digits = "0123456789";
	size_t len = strspn(text, digits);
	struct buf number = {0};
	int64_t value = 0;

	buf_add(&number, text, len);
	text += len;
	/* 22.000 could be 22 or 22000, so it is neither. */
	for (size_t i = 0; len && len <= 2 && i < ARRAY_LEN(groupers); i++) {
		size_t size = strlen(groupers[i]);

		if (text_starts_with(text, groupers[i]) && strspn(text + size, digits) == 3 &&
		    (i >= 2 || !text_starts_with(text + size, "000"))) {
			buf_add(&number, text + size, 3);
			text += size + 3;
			break;
		}
	}
	if (*text && strchr(".,", *text) && strspn(text + 1, "0") <= 2)
		text += 1 + strspn(text + 1, "0");

	bool ok = !*text && text_to_int(buf_str(&number), 1, 65535, &value);

	*port = (int)value;
	buf_free(&number);
	return ok;
}

/* Beside the inventory if it is there, and otherwise from the working directory. */
static char *locate(const struct csv_sheet *sheet, const char *written)
{
	if (!written)
		return NULL;

	char *path = import_expand_home(sheet->plan, written);
	char *beside = import_path_beside(sheet->path, path);

	if (import_path_exists(sheet->plan, beside) || !import_path_exists(sheet->plan, path))
		replace_string(&path, beside);
	free(beside);
	return path;
}

static bool check_row(struct csv_sheet *sheet)
{
	const struct strlist *cells = &sheet->reader.cells;
	size_t width = sheet->header.len;

	while (!*sheet->header.items[width - 1])
		width--;
	if (sheet->reader.unclosed)
		return import_problem(sheet->plan, sheet->source,
		                      "A quote opens here and never closes. Is the file complete?");
	for (size_t i = width; i < cells->len; i++)
		if (*cells->items[i])
			return import_problem(
				sheet->plan, sheet->source,
				"\"%s\" is beyond the last column. Put quotes around a "
				"cell that contains the separator.",
				clip(cells->items[i], 40));
	for (enum column column = COLUMN_NAME; column <= COLUMN_HOST; column++)
		if (!cell_of(sheet, column))
			return import_problem(sheet->plan, sheet->source,
			                      "The %s is missing. Fill it in, or remove the row.",
			                      headings[column][0]);
	if (cell_of(sheet, COLUMN_USER) || sheet->plan->default_user)
		return true;
	return import_problem(sheet->plan, sheet->source,
	                      "The user is missing. Fill it in, or give one with --user.");
}

static void add_host(struct csv_sheet *sheet)
{
	struct import_plan *plan = sheet->plan;
	const char *port = cell_of(sheet, COLUMN_PORT), *user = cell_of(sheet, COLUMN_USER);
	const char *address = cell_of(sheet, COLUMN_HOST), *via = cell_of(sheet, COLUMN_VIA);
	const char *tags = cell_of(sheet, COLUMN_TAGS), *key = cell_of(sheet, COLUMN_KEY_FILE);
	size_t len = strlen(address);
	struct import_host host = {.port = 22, .has_tags = sheet->positions[COLUMN_TAGS] != ABSENT};

	if (port && !parse_port(port, &host.port)) {
		import_problem(plan, sheet->source,
		               "\"%s\" is not a port. Write a number from 1 to 65535.",
		               clip(port, 40));
		return;
	}
	host.name = xstrdup(cell_of(sheet, COLUMN_NAME));
	host.host = *address == '[' && address[len - 1] == ']' ? xmemdup(address + 1, len - 2)
	                                                       : xstrdup(address);
	host.user = xstrdup(user ? user : plan->default_user);
	if (sheet->positions[COLUMN_VIA] != ABSENT)
		host.via = xstrdup(via ? via : "");
	strlist_split(&host.tags, tags ? tags : "", ",;| \t\n");
	host.key_file = key ? locate(sheet, key) : xstrdup(plan->default_key);
	host.cert_file = locate(sheet, cell_of(sheet, COLUMN_CERT_FILE));
	host.source = xstrdup(sheet->source);
	import_plan_add(plan, &host);
}

/* An empty row, a comment, or the header again where two sheets were joined. */
static bool is_filler(const struct csv_sheet *sheet)
{
	const struct strlist *cells = &sheet->reader.cells;
	bool empty = true, header = cells->len == sheet->header.len;

	for (size_t i = 0; i < cells->len; i++) {
		empty &= !*cells->items[i];
		header = header && strcasecmp(cells->items[i], sheet->header.items[i]) == 0;
	}

	const char *first = cells->items[0];
	/* #REF! and #N/A are a sheet's errors, and #1 numbers a row. */
	bool comment = first[0] == '#' && !isdigit((unsigned char)first[1]) &&
	               !text_starts_with(first, "#N/A") && !strchr("!?", first[strlen(first) - 1]);

	return !sheet->reader.unclosed && (empty || header || comment);
}

static void note_source(struct csv_sheet *sheet)
{
	free(sheet->source);
	sheet->source = xasprintf("%s:%zu", sheet->path, sheet->reader.row_line);
}

void import_csv(struct import_plan *plan, const char *path, const char *text)
{
	struct csv_sheet sheet = {.plan = plan, .path = path};
	bool ok = find_header(text, &sheet.reader) >= 2;

	if (!ok)
		import_problem(plan, path,
		               "There is no header row. Start with one that names the columns: "
		               "name,host,port,user,key_file,tags.");
	sheet.header = strlist_copy(&sheet.reader.cells);
	note_source(&sheet);
	if (ok)
		ok = read_header(&sheet);
	while (ok && !sheet.reader.unclosed && read_row(&sheet.reader)) {
		const char *name = cell_of(&sheet, COLUMN_NAME);

		note_source(&sheet);
		if (name && !import_plan_wants(plan, name) && !sheet.reader.unclosed)
			continue;
		if (!is_filler(&sheet) && check_row(&sheet))
			add_host(&sheet);
	}
	strlist_free(&sheet.reader.cells);
	strlist_free(&sheet.header);
	free(sheet.source);
}
