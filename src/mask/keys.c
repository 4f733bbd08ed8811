/*
 * Private keys. After a header, runs of Base64 are masked rather than everything up to a footer:
 * a key may be cut short or have a prefix on each line, and a header alone must hide nothing.
 */
#include "mask/scan.h"

enum {
	MAX_LABEL = 48,
	MAX_FILLER = 96,
	/* Runs longer than this are taken in steps. */
	MAX_RUN = 1024,
	LONG_RUN = 32,
	SLACK_BYTES = 400,
	PEM_COLUMNS = 64,
	OPENSSH_COLUMNS = 70,
	MAX_BODY = 8192,
	UNMASKED_START = 8,
};

/* The start of a key that has no PEM header, or whose header is itself encoded. */
static const char *const bare_starts[] = {
	"b3BlbnNzaC1rZXktdjE",
	"LS0tLS1CRUdJTiBQUklWQVRFIEtFW",
	"LS0tLS1CRUdJTiBSU0EgUFJJVkFURSBLRV",
	"LS0tLS1CRUdJTiBFQyBQUklWQVRFIEtFW",
	"LS0tLS1CRUdJTiBPUEVOU1NIIFBSSVZBVEUgS0VZ",
	"LS0tLS1CRUdJTiBFTkNSWVBURUQgUFJJVkFURSBLRV",
};

static bool is_base64(int c)
{
	return is_alnum(c) || c == '+' || c == '/' || c == '=';
}

/* The length of a private key's header or footer at from, or 0. */
static size_t armour_length(struct scan *scan, size_t from, const char *opening)
{
	size_t at = from + strlen(opening), limit = at + MAX_LABEL;
	bool private_key = false;

	if (!looking_at(scan, from, opening))
		return 0;
	for (; at < limit && (is_alnum(peek(scan, at)) || peek(scan, at) == ' '); at++)
		private_key |=
			looking_at(scan, at, "PRIVATE KEY") || looking_at(scan, at, "Static key");
	return private_key && looking_at(scan, at, "-----") ? at + 5 - from : 0;
}

/* White space, also as JSON writes it. */
static size_t filler_length(struct scan *scan, size_t from)
{
	size_t at = from;

	while (at - from < MAX_FILLER) {
		if (is_one_of(peek(scan, at), " \t\r\n"))
			at++;
		else if (peek(scan, at) == '\\' && is_one_of(peek(scan, at + 1), "nr"))
			at += 2;
		else if (looking_at(scan, at, "\\\\n"))
			at += 3;
		else
			break;
	}
	return at - from;
}

/* The length of the run at from if it belongs to the key, or 0. */
static size_t part_length(struct scan *scan, size_t from, const struct key_state *state,
                          bool adjoins)
{
	size_t len = 0;

	while (len < MAX_RUN && is_base64(peek(scan, from + len)))
		len++;
	if (len >= (adjoins ? LONG_RUN / 2 : LONG_RUN))
		return len;
	if (!len)
		return 0;

	/* The last line is short. */
	size_t end = from + len;

	if (state->has_body && is_line_end(peek(scan, end)) && len % 2 == 0 &&
	    (peek(scan, end - 1) == '=' || len >= 8))
		return len;
	return looking_at(scan, end + filler_length(scan, end), "-----END ") ? len : 0;
}

/* The length of the Base64 at from; one more than a key's line if it is longer. */
static size_t line_length(struct scan *scan, size_t from)
{
	size_t len = 0;

	while (len <= OPENSSH_COLUMNS && is_base64(peek(scan, from + len)))
		len++;
	return len;
}

/* Judged by what is behind the position, so that ordinary output is not held back. */
static bool follows_start_of_base64_line(const struct scan *scan)
{
	if (scan->at < UNMASKED_START || behind(scan, UNMASKED_START + 1) != '\n')
		return false;
	for (size_t back = 1; back <= scan->at; back++) {
		int c = behind(scan, back);

		if (c == '=' || !(is_base64(c) || (back > UNMASKED_START && is_line_end(c))))
			return false;
	}
	return true;
}

/* Unlike hex. */
static bool has_both_cases(const unsigned char *text, size_t len)
{
	bool upper = false, lower = false;

	for (size_t i = 0; i < len; i++) {
		upper |= is_upper(text[i]);
		lower |= is_letter(text[i]) && !is_upper(text[i]);
	}
	return upper && lower;
}

/* The window has not moved while the position is this low, so text starts with the stream. */
static bool is_near_stream_start(const struct scan *scan)
{
	return !scan->command && scan->at <= OPENSSH_COLUMNS + 2 + UNMASKED_START;
}

/*
 * A tail or a range of a file can start below a key's header. That shows as lines of a key's
 * width, or as its footer. The first few characters have gone out by the time that is suspected.
 */
static bool starts_within_key(struct scan *scan)
{
	if (!is_near_stream_start(scan) || !follows_start_of_base64_line(scan))
		return false;

	size_t at = 0, len = line_length(scan, 0), width = UNMASKED_START + len;
	size_t lines = 0, full_lines = 0;

	if (len < UNMASKED_START || !has_both_cases(scan->text + scan->at - UNMASKED_START, width))
		return false;
	while (len && width <= OPENSSH_COLUMNS && at < MAX_BODY &&
	       is_line_end(peek(scan, at + len))) {
		lines++;
		full_lines += width == PEM_COLUMNS || width == OPENSSH_COLUMNS;
		at += len + filler_length(scan, at + len);
		width = len = line_length(scan, at);
	}
	if (lines && looking_at(scan, at, "-----END "))
		return armour_length(scan, at, "-----END ") > 0;
	/* Only the first and the last may be short. */
	return full_lines && lines > 1 && lines - full_lines <= 2;
}

static size_t step_outside(struct scan *scan, struct key_state *state)
{
	size_t header = armour_length(scan, 0, "-----BEGIN ");

	if (header) {
		*state = (struct key_state){.slack = SLACK_BYTES};
		state->joined =
			part_length(scan, header + filler_length(scan, header), state, true) > 0;
		return header;
	}
	if (looking_at(scan, 0, "Private-Lines: ")) {
		*state = (struct key_state){.slack = SLACK_BYTES};
		return 1;
	}

	bool bare = starts_within_key(scan);

	for (size_t i = 0; !bare && i < ARRAY_LEN(bare_starts); i++)
		bare = looking_at(scan, 0, bare_starts[i]);
	if (!bare)
		return 1;
	*state = (struct key_state){.slack = SLACK_BYTES, .has_body = true, .joined = true};
	return part_length(scan, 0, state, true);
}

/* Returns how far to go; the bytes are to be masked if state is left joined. */
static size_t step_inside(struct scan *scan, struct key_state *state)
{
	size_t filler = filler_length(scan, 0);
	size_t footer = armour_length(scan, filler, "-----END ");

	if (footer) {
		state->slack = 0;
		return filler + footer;
	}

	/* What is left of a run that was longer than one step. */
	bool continues =
		state->joined && !filler && is_base64(behind(scan, 1)) && is_base64(peek(scan, 0));
	size_t part = continues ? 1 : part_length(scan, filler, state, state->joined);

	if (part && (state->joined || !filler)) {
		*state = (struct key_state){.slack = SLACK_BYTES, .has_body = true, .joined = true};
		return filler + part;
	}

	size_t skipped = filler;

	state->joined = false;
	if (!filler && armour_length(scan, 0, "-----BEGIN "))
		return step_outside(scan, state);
	while (!filler && is_base64(peek(scan, skipped)))
		skipped++;
	skipped += !skipped;
	state->slack -= skipped < state->slack ? skipped : state->slack;
	return skipped;
}

static bool may_start_key(const unsigned char *text, size_t left)
{
	static const unsigned char seconds[256] = {
		['-'] = '-', ['P'] = 'r', ['b'] = '3', ['L'] = 'S'};

	return seconds[text[0]] && (left == 1 || text[1] == seconds[text[0]]);
}

void scan_keys(struct scan *scan, struct key_state *state)
{
	for (;;) {
		while (!state->slack && scan->at < scan->len && !is_near_stream_start(scan) &&
		       !may_start_key(scan->text + scan->at, scan->len - scan->at))
			scan->at++;
		if (scan->at == scan->len)
			return;

		struct key_state next = state->slack ? *state : (struct key_state){0};
		size_t len = state->slack ? step_inside(scan, &next) : step_outside(scan, &next);

		if (scan->starved)
			return;
		if (next.joined)
			mark(scan, 0, len);
		*state = next;
		scan->at += len;
	}
}
