/* Code that can't be followed is destructive anyway, but sudo and site rules must still be seen. */
#include <ctype.h>
#include <string.h>

#include "judge/classify/judge.h"
#include "judge/classify/words.h"
#include "shell/escape.h"

bool name_escalates(const char *name)
{
	return words_have("sudo|su|doas|pkexec|run0|sudoedit|sudo-rs|runuser|ksu|dzdo|pbrun", name);
}

static void search_words(struct judge *j, const char *text, size_t len, struct span span)
{
	char *word = arena_alloc(&j->arena, len + 1), *end = word;
	struct args words = {0};

	for (size_t i = 0; i <= len; i++) {
		unsigned char c = i < len ? (unsigned char)text[i] : ' ';

		if (c == '\\' && i + 1 < len && text[i + 1] == '\n')
			i++;
		if (c == '\\' || c == '\'' || c == '"')
			continue;
		bool ends_default = c == '-' && i && text[i - 1] == ':';

		if (isalnum(c) || c >= 0x80 || (c && strchr("_-./@%+*~", c) && !ends_default)) {
			*end++ = (char)c;
		} else if (end > word) {
			j->out->escalates |= name_escalates(path_name(word));
			if (j->site)
				args_add(j, &words, (struct arg){.text = word, .span = span});
			word = ++end;
		}
	}
	site_restrict(j, words, true);
}

static void search_text(struct judge *j, const char *text, size_t len, struct span span)
{
	search_words(j, text, len, span);
	if (!memchr(text, '\\', len))
		return;
	struct buf decoded = {0};

	shell_unescape(&decoded, text, len);
	search_words(j, decoded.data, decoded.len, span);
	buf_free(&decoded);
}

void search_line(struct judge *j)
{
	if (j->line_searched)
		return;
	j->line_searched = true;
	search_text(j, j->line, j->len, (struct span){0, j->len});
}

void search_call(struct call *call)
{
	struct judge *j = call->judge;
	struct arg all = args_join(j, call->args, ' ');
	const struct arg *input = call->input.text;

	if (all.value & VALUE_TEXT || (call->input.present && (!input || input->computed)))
		search_line(j);
	if (judge_spend(j, strlen(all.text)))
		search_text(j, all.text, strlen(all.text), all.span);
	if (input && j->fuel && judge_spend(j, strlen(input->text)))
		search_text(j, input->text, strlen(input->text), input->span);
}

void note_interpreter(struct call *call, struct args operands)
{
	const struct arg *script = operands.items;

	if (!call->input.text &&
	    (!operands.len || script->computed || words_have("-|+*|/dev/*|/proc/*", script->text)))
		call->judge->out->runs_input = true;
}
