#include "base/script.h"

#include <inttypes.h>
#include <stdarg.h>

#include "base/quote.h"

void script_set(struct buf *script, const char *name, const char *value)
{
	buf_addf(script, "%s=", name);
	shell_quote(script, value ? value : "");
	buf_addc(script, '\n');
}

void script_set_int(struct buf *script, const char *name, int64_t value)
{
	buf_addf(script, "%s=%" PRId64 "\n", name, value);
}

void script_set_flag(struct buf *script, const char *name, bool value)
{
	script_set(script, name, value ? "yes" : "");
}

static void add_word(struct buf *script, const char *word)
{
	buf_addc(script, ' ');
	shell_quote(script, word);
}

void script_set_arguments(struct buf *script, char *const *words)
{
	script_call_with(script, "set --", words);
}

void script_call_with(struct buf *script, const char *function, char *const *words)
{
	buf_adds(script, function);
	for (; words && *words; words++)
		add_word(script, *words);
	buf_addc(script, '\n');
}

void script_call(struct buf *script, const char *function, ...)
{
	va_list words;

	buf_adds(script, function);
	va_start(words, function);
	for (const char *word; (word = va_arg(words, const char *));)
		add_word(script, word);
	va_end(words);
	buf_addc(script, '\n');
}

void script_add_sealed(struct buf *script, const struct buf *body)
{
	buf_adds(script, "{\n");
	buf_adds(script, buf_str(body));
	buf_adds(script, "} </dev/null\n");
}

void script_line_add(struct buf *line, const char *step)
{
	if (line->len)
		buf_adds(line, "; ");
	buf_adds(line, step);
}

void script_line_set(struct buf *line, const char *name, const char *value)
{
	script_line_add(line, name);
	buf_adds(line, "='");
	for (const char *at = value ? value : ""; *at; at++) {
		if (*at == '\'')
			buf_adds(line, "'\\''");
		else if (*at == '\n')
			buf_adds(line, "'\"$sv_nl\"'");
		else
			buf_addc(line, *at);
	}
	buf_addc(line, '\'');
}

void script_line_set_int(struct buf *line, const char *name, int64_t value)
{
	script_line_add(line, name);
	buf_addf(line, "=%" PRId64, value);
}

void script_line_set_bytes(struct buf *line, const char *name, const struct buf *bytes)
{
	script_line_add(line, name);
	buf_adds(line, "='");
	for (size_t i = 0; i < bytes->len; i++) {
		unsigned char byte = (unsigned char)bytes->data[i];
		char octal[] = {'\\', (char)('0' + (byte >> 6)), (char)('0' + (byte >> 3 & 7)),
		                (char)('0' + (byte & 7))};

		/* A first byte could pass for an option. */
		if (byte < ' ' || byte > '~' || byte == '\'' || byte == '\\' || i == 0)
			buf_add(line, octal, sizeof(octal));
		else if (byte == '%')
			buf_adds(line, "%%");
		else
			buf_addc(line, (char)byte);
	}
	buf_addc(line, '\'');
}

void script_line_add_subshell(struct buf *line, const struct buf *body)
{
	script_line_add(line, "(");
	buf_add(line, body->data, body->len);
	buf_addc(line, ')');
}

void script_line_add_braced(struct buf *line, const struct buf *body)
{
	script_line_add(line, "{ ");
	buf_add(line, body->data, body->len);
	buf_adds(line, "; }");
}
