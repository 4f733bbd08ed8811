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
	buf_adds(script, "set --");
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
