#include "judge/classify/match.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>
#include <strings.h>

#include "judge/classify/words.h"

enum {
	INHERITED_FLAGS = RULE_LONG | RULE_ABBREV | RULE_ANY_CASE | RULE_INSTALLS | RULE_HELP,
	WRAPS = RULE_RUN | RULE_SHELL,
};

static const char *path_shown(struct match *m)
{
	struct arg path = {.text = "", .span = m->path};

	if (m->path.end == m->call->args.items->span.end)
		return arg_shown(m->judge, m->call->args.items);
	return arg_shown(m->judge, &path);
}

void match_blame(struct match *m, const char *what)
{
	m->objected = true;
	call_flag(m->call, VERDICT_DESTRUCTIVE, m->path, "`%s` %s", path_shown(m), what);
}

static void blame(struct match *m, const struct arg *arg, const char *effect)
{
	m->objected = true;
	call_blame(m->call, arg, effect ? effect : "change something");
}

static void blame_unknown(struct match *m, const struct arg *arg)
{
	const char *shown = arg_shown(m->judge, arg), *otherwise = m->rule->otherwise;

	m->objected = true;
	if (otherwise)
		call_flag(m->call, VERDICT_DESTRUCTIVE, arg->span, "`%s` can make %s %s", shown,
		          m->call->name, otherwise);
	else
		call_flag(m->call, VERDICT_DESTRUCTIVE, arg->span,
		          "`%s` is not known to keep %s read-only", shown, m->call->name);
}

static void blame_subcommand(struct match *m, const struct arg *word)
{
	m->objected = true;
	call_flag(m->call, VERDICT_DESTRUCTIVE, word->span,
	          "`%s` is not among the commands of %s that only read", arg_shown(m->judge, word),
	          m->depth ? path_shown(m) : m->call->name);
}

/* Whether the number and place of the operands matter. */
static bool is_positional(const struct match *m)
{
	const struct rule *rule = m->rule;

	return rule->subcommands || rule->max_operands != UNLIMITED || rule->min_operands ||
	       rule->only || rule->never || m->flags & (WRAPS | RULE_NAMED) ||
	       (m->flags & RULE_MODES && !m->has_mode) ||
	       (m->flags & RULE_COUNTED && !m->operands.len);
}

static bool minds_options(const struct match *m)
{
	return !m->options_ended && (m->flags & RULE_GUARDED || !(m->flags & RULE_OPEN));
}

static const struct rule *rule_at(const struct match *m, size_t level)
{
	const struct rule *rule = level ? m->outer[m->depth - level] : m->rule;

	return level && rule->flags & RULE_LOCAL ? NULL : rule;
}

static const struct option_rule *find_short(const struct match *m, char letter)
{
	for (size_t level = 0; level <= m->depth; level++) {
		const struct rule *rule = rule_at(m, level);

		for (const struct option_rule *o = rule ? rule->options : NULL; o; o = o->next)
			if (o->letter == letter ||
			    (o->letter == '#' && isdigit((unsigned char)letter)))
				return o;
	}
	return NULL;
}

static bool can_object(const struct option_rule *option)
{
	return option->effect == EFFECT_WRITES || option->values || option->handler;
}

/* A shortened name may always be a writing option, but a harmless one only under @abbrev. */
static const struct option_rule *find_long(const struct match *m, const char *name, size_t len)
{
	const struct option_rule *risky = NULL, *harmless = NULL;
	bool any_case = m->flags & RULE_ANY_CASE, clash = false;

	for (size_t level = 0; level <= m->depth; level++) {
		const struct rule *rule = rule_at(m, level);

		for (const struct option_rule *o = rule ? rule->options : NULL; o; o = o->next) {
			if (!o->name || (*o->name != '*' && (*o->name ^ *name) & ~0x20))
				continue;
			if (words_match(o->name, name, len, any_case))
				return o;
			if ((any_case ? strncasecmp : strncmp)(o->name, name, len) != 0)
				continue;
			if (can_object(o) && o->effect != EFFECT_READS &&
			    (!risky || o->effect == EFFECT_WRITES))
				risky = o;
			clash |= harmless &&
			         (harmless->arity != o->arity || harmless->effect != o->effect);
			harmless = o;
		}
	}
	if (risky && (risky->effect == EFFECT_WRITES || m->flags & (RULE_ABBREV | RULE_OPEN)))
		return risky;
	return m->flags & RULE_ABBREV && !clash ? harmless : NULL;
}

/* Returns what it costs that value may not be one that the patterns allow. */
static enum verdict check_patterns(const struct match *m, const char *patterns, bool refuse,
                                   const struct arg *value)
{
	bool fits = words_match(patterns, value->text, strlen(value->text),
	                        refuse || m->flags & RULE_ANY_CASE);

	if (fits == refuse)
		return VERDICT_DESTRUCTIVE;
	return refuse ? arg_doubt(value) : VERDICT_READ_ONLY;
}

static void check_value(struct match *m, const struct option_rule *option, const struct arg *word,
                        const struct arg *value)
{
	if (option->handler)
		option->handler(m, value);
	if (!option->values)
		return;
	bool refuse = *option->values == '^';
	enum verdict verdict = check_patterns(m, option->values + refuse, refuse, value);
	struct arg both = {.text = "", .span = {word->span.start, value->span.end}};

	if (value->computed)
		call_doubt(m->call, value, verdict);
	else if (verdict != VERDICT_READ_ONLY)
		blame_unknown(m, &both);
}

/*
 * If a range does match files, the second one becomes the command. It runs only if there is a host,
 * so the range must be all that names any.
 */
static bool names_first_hosts(const struct match *m, const struct option_rule *option)
{
	return option->handler == value_hosts && !match_option(m, "awgH", "all|group");
}

/* The next word, unless it may really be an option. */
static const struct arg *take_value(struct match *m, const struct option_rule *option)
{
	if (m->next == m->call->args.len)
		return NULL;
	const struct arg *value = &m->call->args.items[m->next];

	if (m->shaky && ((value->text[0] == '-' && value->text[1]) || value->is_option))
		return NULL;
	m->next++;
	if (names_first_hosts(m, option) && is_host_range(m->judge, value))
		return value;
	if (minds_options(m))
		call_doubt(m->call, value, value->adds_options);
	if (is_positional(m) || m->flags & RULE_COUNTED)
		call_doubt(m->call, value, value->splits);
	m->shaky |= value->splits != VERDICT_READ_ONLY;
	return value;
}

/* An option that takes a value before a subcommand may take none after it. */
static bool may_be_writing_option(const struct match *m, const struct arg *value)
{
	if (!m->depth || !minds_options(m) || !words_have("--?*", value->text))
		return false;
	const char *name = value->text + 2;
	const struct option_rule *option = find_long(m, name, strcspn(name, "="));

	return option && option->effect == EFFECT_WRITES;
}

static void apply_option(struct match *m, const struct option_rule *option, const struct arg *word,
                         const char *attached)
{
	struct given_option given = {option, *word, attached ? arg_tail(word, attached) : *word,
	                             attached != NULL};

	if (option->effect == EFFECT_WRITES)
		blame(m, word, option->why);
	if (!attached && option->arity == TAKES_VALUE) {
		const struct arg *value = take_value(m, option);

		if (value && may_be_writing_option(m, value))
			blame_unknown(m, value);
		if (value)
			given = (struct given_option){option, *word, *value, true};
		else if (can_object(option))
			blame_unknown(m, word);
	}
	if (given.has_value)
		check_value(m, option, word, &given.value);
	if (option->effect == EFFECT_READS && attached && option->arity == TAKES_NOTHING &&
	    !(option->name && strchr(option->name, '*')))
		blame_unknown(m, word); /* as in --dry-run=false */
	else if (option->effect == EFFECT_READS && !m->after_stray)
		m->has_mode |= !m->operands.len || m->flags & (RULE_ANYWHERE | RULE_ABBREV);
	m->options = arena_grow(&m->judge->arena, m->options, m->option_count, sizeof(given));
	m->options[m->option_count++] = given;
}

/* Returns whether the option may take the next word. */
static bool stray_option(struct match *m, const struct arg *word, bool has_value)
{
	bool may_hide = !has_value && (m->rule->subcommands || m->flags & WRAPS);

	if (!(m->flags & RULE_OPEN) || (may_hide && m->next < m->call->args.len && !m->has_mode))
		blame_unknown(m, word);
	m->shaky |= !has_value;
	return !has_value;
}

static bool read_long(struct match *m, const struct arg *word)
{
	const char *name = word->text + (word->text[1] == '-' ? 2 : 1);
	size_t len = strcspn(name, "=");
	const char *attached = name[len] ? name + len + 1 : NULL;
	const struct option_rule *option = find_long(m, name, len);

	if (word->computed && memchr(name, *HOLE, len)) {
		if (minds_options(m))
			call_doubt(m->call, word,
			           verdict_max(arg_doubt(word), VERDICT_UNRECOGNIZED));
		return true;
	}
	if (!option)
		return stray_option(m, word, attached != NULL);
	apply_option(m, option, word, attached);
	return false;
}

static bool read_cluster(struct match *m, const struct arg *word)
{
	bool stray = false;

	for (const char *letter = word->text + 1; *letter; letter++) {
		bool hole = word->computed && *letter == *HOLE;
		const struct option_rule *option = find_short(m, *(hole ? "0" : letter));

		if (hole && minds_options(m))
			call_doubt(m->call, word, arg_doubt(word));
		if (!option) {
			stray = stray_option(m, word, false);
			continue;
		}
		/* After a letter that isn't listed, the rest may be options or its value. */
		if (stray && !can_object(option))
			continue;
		if (option->arity == TAKES_NOTHING || !letter[1]) {
			apply_option(m, option, word, NULL);
			continue;
		}
		/* If the attached value comes out empty, the next word is taken instead. */
		if (word->computed && !letter[1 + strspn(letter + 1, HOLE)] &&
		    word->value & (VALUE_SEVERAL | VALUE_INHERITED)) {
			m->shaky = true;
			if (is_positional(m))
				call_doubt(m->call, word,
				           verdict_max(arg_doubt(word), VERDICT_UNRECOGNIZED));
		}
		apply_option(m, option, word, letter + 1);
		break;
	}
	return stray;
}

static void read_option(struct match *m, const struct arg *word)
{
	if (arg_is(word, "--")) {
		m->options_ended =
			!m->shaky || m->flags & WRAPS || m->rule->handler == handle_dashes;
		if (m->options_ended && m->shaky && !(m->flags & WRAPS) && m->after_stray)
			blame_unknown(m, word);
		m->before_dashes = m->operands.len;
		return;
	}
	if (minds_options(m))
		call_doubt(m->call, word, word->adds_options);
	if (is_positional(m))
		call_doubt(m->call, word, word->splits);
	if (word->text[1] == '-' || m->flags & RULE_LONG)
		m->after_stray = read_long(m, word);
	else
		m->after_stray = read_cluster(m, word);
	/* What follows "python -m MODULE" is the module's. */
	m->options_ended |= m->rule->handler == handle_python && m->has_mode;
}

static bool asks_for_help(const struct match *m)
{
	const struct args *args = &m->call->args;

	return m->flags & RULE_HELP && m->next + 1 == args->len && !m->options_ended &&
	       arg_is(&args->items[m->next], "--help");
}

static void enter(struct match *m, const struct rule *rule)
{
	unsigned kept = INHERITED_FLAGS | (m->rule->flags & RULE_LOCAL ? 0 : RULE_GUARDED);

	m->outer[m->depth++] = m->rule;
	m->rule = rule;
	m->flags = rule->flags | (m->flags & kept);
	m->has_mode = false;
}

/* Returns whether there is more to read. */
static bool read_subcommand(struct match *m, const struct arg *word)
{
	const struct subcommand *found = m->rule->subcommands;
	size_t len = strlen(word->text);

	/* Some programs split one word into several commands, which "list-*" must not cover. */
	bool plain = !strpbrk(word->text, "; \t\n");

	while (found && strcmp(found->names, "*") != 0 &&
	       !(plain && words_match(found->names, word->text, len, m->flags & RULE_ANY_CASE)))
		found = found->next;
	if (word->computed) {
		/* Only "*" stands for a name that may be anything, such as a device's. */
		bool any = found && found == m->rule->subcommands && strcmp(found->names, "*") == 0;

		call_doubt(m->call, word, any ? word->splits : VERDICT_DESTRUCTIVE);
	}
	if (asks_for_help(m) && !(found && found->rule->flags & (WRAPS | RULE_RAW | RULE_REMOTE)))
		return false;
	if (!found || m->depth == MAX_RULE_DEPTH) {
		blame_subcommand(m, word);
		return false;
	}
	if (word->span.end > m->path.end)
		m->path.end = word->span.end;
	if (found->rule->flags & RULE_SAME)
		return true;
	enter(m, found->rule);
	if (m->flags & RULE_WRITES)
		blame(m, word, m->rule->why);
	if (m->flags & RULE_LAST && m->next < m->call->args.len && *word[1].text != '-')
		blame_unknown(m, word + 1);
	return true;
}

static void read_operand(struct match *m, const struct arg *word)
{
	const struct rule *rule = m->rule;

	if (is_positional(m))
		call_doubt(m->call, word, word->splits);
	if (rule->only && check_patterns(m, rule->only, false, word) != VERDICT_READ_ONLY)
		blame_unknown(m, word);
	if (rule->never && word->computed)
		call_doubt(m->call, word, check_patterns(m, rule->never, true, word));
	else if (rule->never && check_patterns(m, rule->never, true, word) != VERDICT_READ_ONLY)
		blame_unknown(m, word);
	if (m->operands.len == rule->max_operands)
		blame_unknown(m, word);
	args_add(m->judge, &m->operands, *word);
	m->options_ended |= (m->flags & RULE_ORDERED) != 0;
}

static bool is_settled(const struct match *m)
{
	const struct rule *rule = m->rule;

	if (rule->handler || m->flags & WRAPS)
		return m->flags & RULE_RAW;
	if (m->flags & RULE_WRITES)
		return !rule->options;
	return !minds_options(m) && !is_positional(m) && !(m->flags & RULE_MODES);
}

/* Returns false if the rest of the rule no longer applies. */
static bool read_words(struct match *m)
{
	const struct args *args = &m->call->args;

	while (m->next < args->len && !is_settled(m)) {
		const struct arg *word = &args->items[m->next++];

		if (!m->options_ended && word->text[0] == '-' && word->text[1]) {
			read_option(m, word);
			continue;
		}
		if (m->flags & RULE_NAMED && !m->after_stray)
			blame_unknown(m, word);
		m->after_stray = false;
		if (m->flags & WRAPS && m->operands.len == m->rule->skip) {
			m->next--;
			break;
		}
		if (minds_options(m))
			call_doubt(m->call, word, verdict_max(word->is_option, word->adds_options));
		if (!m->rule->subcommands)
			read_operand(m, word);
		else if (!read_subcommand(m, word))
			return false;
	}
	return true;
}

/* Whether a wrapper starts its command in a directory of its own choice. */
static bool moves_command(const struct match *m)
{
	if (strcmp(m->call->name, "env") == 0)
		return match_option(m, "C", "chdir") != NULL;
	return m->judge->escalated && match_option(m, "Dil", "chdir|login");
}

void match_run(struct match *m, struct args words)
{
	struct judge *j = m->judge;
	unsigned remote = (m->flags & RULE_REMOTE) != 0;

	if (m->flags & RULE_ASSIGNS && words.len && arg_is(words.items, "-"))
		words = args_from(words, 1);
	while (m->flags & RULE_ASSIGNS && words.len && strchr(words.items->text, '=')) {
		call_doubt(m->call, words.items, words.items->splits);
		judge_assignment(j, words.items, true);
		words = args_from(words, 1);
	}
	if (!words.len) {
		if (!(m->flags & RULE_BARE) && !m->has_mode) {
			match_blame(m, "is given no command, so it may start a shell");
			search_call(m->call);
			note_interpreter(m->call, words);
		}
		return;
	}
	/* These run their own versions of programs, but on the VM. */
	unsigned elsewhere = remote && !words_have("busybox|toybox", m->call->name);

	if (moves_command(m)) {
		const struct given_option *chdir = match_option(m, "CD", "chdir");

		places_note_move(j, chdir ? &chdir->value : &(struct arg){.text = "~"});
		j->directory = NOWHERE;
	}
	j->elsewhere += elsewhere;
	j->optional += remote;
	if (m->flags & RULE_SHELL) {
		struct arg code = args_join(j, words, ' ');

		judge_shell_code(m->call, &code, DIALECT_SH);
	} else {
		judge_one_call(j, words, m->call->input);
	}
	j->optional -= remote;
	j->elsewhere -= elsewhere;
}

static void blame_missing_mode(struct match *m)
{
	const struct option_rule *mode = NULL;

	for (const struct option_rule *o = m->rule->options; o; o = o->next)
		if (o->effect == EFFECT_READS)
			mode = o;
	if (m->flags & RULE_PIPED && m->call->input.present) {
		match_blame(m, "runs piped commands, which are not checked; give one as arguments");
		return;
	}
	if (m->rule->otherwise) {
		m->objected = true;
		call_flag(m->call, VERDICT_DESTRUCTIVE, m->path, "`%s` can %s", path_shown(m),
		          m->rule->otherwise);
		return;
	}
	if (!mode) {
		match_blame(m, "is not known to be read-only without more words");
		return;
	}
	const char letter[] = {mode->letter, '\0'};

	m->objected = true;
	call_flag(m->call, VERDICT_DESTRUCTIVE, m->path,
	          "`%s` may change something without an option such as `%s%s`", path_shown(m),
	          mode->name && !(m->flags & RULE_LONG) ? "--" : "-",
	          mode->name ? mode->name : letter);
}

static bool sends_input(const struct flow *input)
{
	return input->present && !(input->text && words_have("|q|Q|QUIT|quit", input->text->text));
}

static void conclude(struct match *m)
{
	const struct rule *rule = m->rule;
	struct args rest = args_from(m->call->args, m->next);

	if (m->flags & RULE_SILENT && sends_input(&m->call->input))
		match_blame(m, "sends its input to a server, which may act on it");
	if (m->flags & (RULE_RAW | WRAPS) && rule->handler)
		m->operands = rest;
	if (rule->handler)
		rule->handler(m);
	else if (m->flags & WRAPS)
		match_run(m, rest);
	if (m->flags & (WRAPS | RULE_WRITES) || m->objected)
		return;
	bool needs_more = rule->subcommands || m->flags & RULE_MODES;

	if (needs_more && !m->has_mode && !(m->flags & RULE_BARE && !m->operands.len))
		blame_missing_mode(m);
	else if (m->operands.len < rule->min_operands)
		match_blame(m, "is not known to be read-only without more words");
}

static bool only_describes_itself(const struct rule *rule, struct args args)
{
	return args.len == 2 && !(rule->flags & RULE_DEAF) &&
	       (arg_is(&args.items[1], "--help") || arg_is(&args.items[1], "--version")) &&
	       rule_names(path_name(args.items->text));
}

void rule_apply(const struct rule *rule, struct call *call)
{
	struct match m = {
		.call = call,
		.judge = call->judge,
		.rule = rule,
		.flags = rule->flags,
		.path = call->args.items->span,
		.next = 1,
		.before_dashes = SIZE_MAX,
	};

	if (only_describes_itself(rule, call->args))
		return;
	bool was_unreadable = call->unreadable;

	call->unreadable |= (rule->flags & RULE_CODE) != 0;
	if (rule->flags & RULE_WRITES)
		match_blame(&m, rule->why ? rule->why : "changes the system or its files");
	else if (!(rule->flags & (WRAPS | RULE_BUILTIN)))
		check_config_options(call);
	if (read_words(&m))
		conclude(&m);
	call->unreadable = was_unreadable;
	if (!m.objected)
		return;
	if (rule->flags & RULE_CODE && rule->flags & RULE_SCRIPT && !(rule->flags & RULE_BUILTIN))
		judge_interpreter(call);
	if ((m.flags | rule->flags) & (RULE_OPAQUE | WRAPS))
		search_call(call);
	if (rule->flags & RULE_SCRIPT)
		note_interpreter(call,
		                 m.flags & RULE_WRITES ? args_from(call->args, 1) : m.operands);
	call->judge->installs |= (m.flags & RULE_INSTALLS) != 0;
}

bool option_is(const struct given_option *option, const char *letters, const char *names)
{
	const struct option_rule *rule = option->rule;

	return rule->name ? words_have(names, rule->name) : strchr(letters, rule->letter) != NULL;
}

const struct given_option *match_option(const struct match *m, const char *letters,
                                        const char *names)
{
	for (size_t i = m->option_count; i--;)
		if (option_is(&m->options[i], letters, names))
			return &m->options[i];
	return NULL;
}
