#include "cli/output.h"

#include <errno.h>
#include <langinfo.h>
#include <limits.h>
#include <locale.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <wchar.h>

#include "base/clock.h"
#include "base/text.h"
#include "client/export.h"

enum {
	FLUSH_AT_BYTES = 32 * 1024,
	HURRIED_WRITE_MS = 200,
	NARROWEST_WRAP = 20,
	FIRST_PROGRESS_MS = 300,
	PROGRESS_EVERY_MS = 100,
};

static const char *const tone_codes[TONE_COUNT] = {
	[TONE_STRONG] = "\033[1m", [TONE_FAINT] = "\033[2m",  [TONE_HUNK] = "\033[2m",
	[TONE_GOOD] = "\033[32m",  [TONE_BUSY] = "\033[33m",  [TONE_WARNING] = "\033[33m",
	[TONE_BAD] = "\033[31m",   [TONE_ALERT] = "\033[31m", [TONE_MARKED] = "\033[1;4;31m",
};

static struct {
	bool terminal[STREAM_COUNT];
	bool capable; /* the terminal can move its cursor */
	bool colour;
	bool ascii;
	bool mid_line; /* on the terminal */
	bool progress_shown;
	int64_t progress_due_ms;
	struct buf pending;
	int error;
	const volatile sig_atomic_t *give_up;
} out;

static int descriptor(enum stream stream)
{
	return stream == STREAM_OUT ? STDOUT_FILENO : STDERR_FILENO;
}

void output_init(void)
{
	const char *term = getenv("TERM"), *no_colour = getenv("NO_COLOR");

	out.terminal[STREAM_OUT] = isatty(STDOUT_FILENO);
	out.terminal[STREAM_ERR] = isatty(STDERR_FILENO);
	out.capable = term && *term && !text_equal(term, "dumb");
	out.colour = out.capable && !(no_colour && *no_colour);
	out.progress_due_ms = clock_steady_ms() + FIRST_PROGRESS_MS;
	if (out.terminal[STREAM_OUT] || out.terminal[STREAM_ERR])
		out.ascii = !setlocale(LC_CTYPE, "") || !text_equal(nl_langinfo(CODESET), "UTF-8");
	format_set_time_style(out.terminal[STREAM_OUT] ? TIMES_RELATIVE : TIMES_FOR_SCRIPTS);
}

bool output_is_terminal(enum stream stream)
{
	return out.terminal[stream];
}

size_t output_columns(enum stream stream)
{
	struct winsize size;

	if (!out.terminal[stream])
		return SIZE_MAX;
	return ioctl(descriptor(stream), TIOCGWINSZ, &size) == 0 && size.ws_col ? size.ws_col : 80;
}

/* Returns an errno, or 0. */
static int write_now(enum stream stream, const char *data, size_t len)
{
	struct pollfd ready = {.fd = descriptor(stream), .events = POLLOUT};

	while (len) {
		bool hurried = out.give_up && *out.give_up;

		if (hurried && poll(&ready, 1, HURRIED_WRITE_MS) == 0)
			return EINTR;

		/* A pipe that is ready takes only this much without blocking. */
		ssize_t wrote = write(ready.fd, data, hurried && len > PIPE_BUF ? PIPE_BUF : len);

		if (wrote >= 0) {
			data += wrote;
			len -= (size_t)wrote;
		} else if (errno == EAGAIN) {
			poll(&ready, 1, -1);
		} else if (errno != EINTR) {
			return errno;
		}
	}
	return 0;
}

void output_flush(void)
{
	if (!out.error)
		out.error = write_now(STREAM_OUT, out.pending.data, out.pending.len);
	buf_free(&out.pending);
}

void output_write(enum stream stream, const char *data, size_t len)
{
	if (!len)
		return;
	if (out.terminal[stream]) {
		progress_clear();
		out.mid_line = data[len - 1] != '\n';
	}
	if (stream == STREAM_ERR) {
		output_flush();
		write_now(stream, data, len);
		return;
	}
	buf_add(&out.pending, data, len);
	if (out.pending.len >= FLUSH_AT_BYTES || (out.terminal[stream] && !out.mid_line))
		output_flush();
}

int output_error(void)
{
	return out.error;
}

bool output_check(struct error *err)
{
	if (out.error)
		return failure(err, REASON_FAILED,
		               "Can't write standard output: %s. What was written is incomplete.",
		               strerror(out.error));
	return true;
}

void output_note_line_start(void)
{
	out.mid_line = false;
}

void output_reset_style(enum stream stream)
{
	output_flush();
	write_now(stream, "\033[m", 3);
}

void output_give_up_on(const volatile sig_atomic_t *flag)
{
	out.give_up = flag;
}

void output_escape(struct buf *escaped, enum stream stream, const char *text, size_t len,
                   unsigned flags)
{
	text_escape(escaped, text, len,
	            flags | (out.terminal[stream] && out.ascii ? ESCAPE_ASCII : 0));
}

/* Takes one character off the front of text, and returns its width. */
static size_t take_character(const char *text, size_t len, size_t *at)
{
	uint32_t codepoint = '?';
	size_t size = utf8_decode(text + *at, len - *at, &codepoint);
	int width = codepoint < 0x80 ? 1 : wcwidth((wchar_t)codepoint);

	*at += size ? size : 1;
	return width < 0 ? 1 : (size_t)width;
}

size_t text_columns(const char *text, size_t len)
{
	size_t columns = 0;

	for (size_t at = 0; at < len;)
		columns += take_character(text, len, &at);
	return columns;
}

size_t text_fitting(const char *text, size_t len, size_t columns)
{
	size_t fits = 0;

	for (size_t at = 0, used = 0; at < len; fits = at)
		if ((used += take_character(text, len, &at)) > columns)
			break;
	return fits;
}

static void add_styled(struct buf *line, enum stream stream, enum tone tone, const char *text)
{
	bool styled = tone_codes[tone] && out.terminal[stream] && out.colour && *text;

	if (styled)
		buf_adds(line, tone_codes[tone]);
	output_escape(line, stream, text, strlen(text), ESCAPE_KEEP_LINES);
	if (styled)
		buf_adds(line, "\033[m");
}

void print(enum stream stream, enum tone tone, const char *format, ...)
{
	struct buf shown = {0};
	va_list args;

	va_start(args, format);

	char *text = xvasprintf(format, args);

	va_end(args);
	add_styled(&shown, stream, tone, text);
	output_write(stream, shown.data, shown.len);
	if (out.terminal[stream] && *text)
		out.mid_line = text[strlen(text) - 1] != '\n';
	buf_free(&shown);
	free(text);
}

void print_json(const json_t *object)
{
	struct buf line = {0};

	export_json_line(&line, object);
	output_write(STREAM_OUT, line.data, line.len);
	buf_free(&line);
}

/*
 * Where to end a line of which fits bytes have room: at the last space among them, or else the
 * first after. A command to be copied, in backquotes or after a colon, stays in one piece.
 */
static size_t find_break(const char *text, size_t len, size_t fits)
{
	size_t best = len;

	for (size_t at = 1; at < len && fits < len && (at <= fits || best == len); at++) {
		const char *closing = text[at - 1] == '`' ? memchr(text + at, '`', len - at) : NULL;

		if (closing)
			at = (size_t)(closing + 1 - text);
		if (text[at] != ' ' || (at > fits && best < len))
			continue;
		best = at;
		if (text[at - 1] == ':' &&
		    text_starts_with(text + at + strspn(text + at, " "), "sandboxvm "))
			break;
	}
	return best;
}

void print_wrapped(enum stream stream, enum tone tone, const char *text, size_t indent,
                   size_t width)
{
	size_t room = width > indent + NARROWEST_WRAP ? width - indent : SIZE_MAX;

	for (;;) {
		size_t len = strcspn(text, "\n");
		size_t end = find_break(text, len, text_fitting(text, len, room));

		print(stream, tone, "%.*s", (int)end, text);
		print(stream, TONE_PLAIN, "\n");
		if (!text[end] || !text[end + 1])
			return;
		text += end + 1;
		print(stream, TONE_PLAIN, "%*s", *text == '\n' ? 0 : (int)indent, "");
	}
}

/* Turns spaces of text into newlines. The first line has used some columns already. */
static void wrap_in_place(struct buf *text, size_t used, size_t width)
{
	for (size_t at = 0; width > used + NARROWEST_WRAP && at < text->len; at++, used = 0) {
		const char *rest = text->data + at;

		at += find_break(rest, text->len - at,
		                 text_fitting(rest, text->len - at, width - used));
		if (at < text->len)
			text->data[at] = '\n';
	}
}

PRINTF_LIKE(4, 0)
static void print_line(enum stream stream, enum tone tone, const char *label, const char *format,
                       va_list args)
{
	char *text = xvasprintf(format, args);
	struct buf line = {0}, shown = {0};

	if (out.terminal[stream] && out.mid_line)
		buf_addc(&line, '\n');
	add_styled(&line, stream, tone, label);
	output_escape(&shown, stream, text, strlen(text), 0);
	wrap_in_place(&shown, strlen(label), output_columns(stream));
	buf_addf(&line, "%s\n", buf_str(&shown));
	output_write(stream, line.data, line.len);
	buf_free(&line);
	buf_free(&shown);
	free(text);
}

#define PRINT_LINE(stream, tone, label) \
	va_list args; \
	va_start(args, format); \
	print_line(stream, tone, label, format, args); \
	va_end(args)

void say(const char *format, ...)
{
	PRINT_LINE(STREAM_OUT, TONE_PLAIN, "");
}

void say_labelled(enum tone tone, const char *label, const char *format, ...)
{
	PRINT_LINE(STREAM_OUT, tone, label);
}

void notice(const char *format, ...)
{
	PRINT_LINE(STREAM_ERR, TONE_PLAIN, "");
}

void warning(const char *format, ...)
{
	PRINT_LINE(STREAM_ERR, TONE_WARNING, "Warning: ");
}

void complain(const char *format, ...)
{
	PRINT_LINE(STREAM_ERR, TONE_BAD, "sandboxvm: ");
}

static void print_about(void (*print_one)(const char *format, ...), const json_t *object,
                        const char *words)
{
	struct strlist lines = {0};

	strlist_split(&lines, words, "\n");
	for (size_t i = 0; i < lines.len; i++) {
		struct buf text = {0};

		format_sentence(&text, lines.items[i], object);
		print_one("%s", buf_str(&text));
		buf_free(&text);
	}
	strlist_free(&lines);
}

void say_about(const json_t *object, const char *words)
{
	print_about(say, object, words);
}

void notice_about(const json_t *object, const char *words)
{
	print_about(notice, object, words);
}

bool progress_is_due(void)
{
	return out.terminal[STREAM_ERR] && out.capable && !out.mid_line &&
	       clock_steady_ms() >= out.progress_due_ms;
}

void progress(const char *format, ...)
{
	struct buf shown = {0}, line = {0};
	va_list args;

	if (!progress_is_due())
		return;
	va_start(args, format);

	char *text = xvasprintf(format, args);

	va_end(args);
	output_escape(&shown, STREAM_ERR, text, strlen(text), 0);
	buf_addf(&line, "\r%.*s\033[K",
	         (int)text_fitting(shown.data, shown.len, output_columns(STREAM_ERR) - 1),
	         buf_str(&shown));
	write_now(STREAM_ERR, line.data, line.len);
	out.progress_shown = true;
	out.progress_due_ms = clock_steady_ms() + PROGRESS_EVERY_MS;
	buf_free(&shown);
	buf_free(&line);
	free(text);
}

void progress_clear(void)
{
	if (out.progress_shown)
		write_now(STREAM_ERR, "\r\033[K", 4);
	out.progress_shown = false;
}
