/* find's expression. */
#include <string.h>

#include "judge/classify/match.h"
#include "judge/classify/words.h"

static const char with_value[] =
	"-name|-type|-iname|-path|-maxdepth|-mindepth|-mtime|-mmin|-size|-perm|-user|-group|-"
	"printf|"
	"-ipath|-regex|-iregex|-regextype|-wholename|-iwholename|-lname|-ilname|-atime|-amin|-"
	"ctime|"
	"-cmin|-Btime|-Bmin|-newer|-anewer|-cnewer|-newer??|-uid|-gid|-links|-inum|-samefile|-used|"
	"-xtype|-fstype|-context|-files0-from|-D|-flags|-mnewer";
static const char without_value[] =
	"-print|-print0|-o|-or|-a|-and|-not|-prune|-ls|-empty|-depth|-d|-xdev|-mount|-follow|"
	"-daystart|-noleaf|-nouser|-nogroup|-readable|-writable|-executable|-true|-false|-quit|-"
	"warn|"
	"-nowarn|-ignore_readdir_race|-noignore_readdir_race|-H|-L|-P|-E|-X|-x|-s|-O?|--|-help|"
	"-version|-|-!|-(|-)|-,|-acl|-xattr|-sparse";
static const char runners[] = "-exec|-execdir|-ok|-okdir";
static const char writers[] = "-fprint|-fprint0|-fprintf|-fls";

/* Whether the fixed end of a computed word, as in *.log, leaves room for a writing action. */
static bool could_act(const struct arg *arg)
{
	static const char actions[] =
		"-delete -exec -execdir -ok -okdir -fprint -fprint0 -fprintf -fls ";
	const char *hole = strrchr(arg->text, *HOLE);

	if (!hole || (arg->splits && arg->value & (VALUE_CHOSEN | VALUE_INHERITED | VALUE_SEVERAL)))
		return true;
	for (const char *piece = arg->text; *piece; piece += strspn(piece, HOLE)) {
		size_t len = strcspn(piece, HOLE);

		if (len && !memmem(actions, sizeof(actions), piece, len))
			return false;
		piece += len;
	}
	return true;
}

static void doubt(struct match *m, const struct arg *arg, enum verdict verdict)
{
	if (verdict != VERDICT_READ_ONLY && could_act(arg))
		call_doubt(m->call, arg, verdict);
}

/* Judges a word that find may read as an action. */
static bool check_action(struct match *m, const struct arg *arg)
{
	if (arg->computed)
		doubt(m, arg,
		      *arg->text == '-' ? VERDICT_DESTRUCTIVE
		                        : verdict_max(arg->is_option, arg->adds_options));
	else if (arg_is(arg, "-delete"))
		call_blame(m->call, arg, "remove files");
	else if (words_have(writers, arg->text))
		call_blame(m->call, arg, "write a file");
	else if (words_have(runners, arg->text))
		call_blame(m->call, arg, "run a command that can't be told from its other words");
	else
		return false;
	return true;
}

/* Returns the last word of the -exec at action. */
static const struct arg *read_exec(struct match *m, const struct arg *action, const struct arg *end)
{
	const struct arg *arg = action + 1;
	struct args words = {0};
	bool may_have_ended = false;

	for (; arg < end && !arg_is(arg, ";"); arg++) {
		if (words.len && arg_is(arg, "+") && arg_is(arg - 1, "{}") &&
		    action->text[1] == 'e') {
			words.items[words.len - 1].splits = VERDICT_DESTRUCTIVE;
			break;
		}
		if (may_have_ended)
			check_action(m, arg);
		doubt(m, arg, arg->adds_options);
		may_have_ended |= arg->computed && !arg->text[strspn(arg->text, HOLE ";+{}")];
		args_add(m->judge, &words, arg_fill(m->judge, arg, "{}", VALUE_TEXT | VALUE_PATH));
	}
	if (words_have("*dir", action->text)) {
		places_note_move(m->judge, NULL);
		m->judge->directory = NOWHERE;
	}
	if (words.len)
		judge_one_call(m->judge, words, m->call->input);
	return arg < end ? arg : end - 1;
}

void handle_find(struct match *m)
{
	if (!m->operands.len)
		return;
	const struct arg *end = m->operands.items + m->operands.len;
	bool shifted = false; /* a value may have come out as no word at all */

	for (const struct arg *arg = m->operands.items; arg < end; arg++) {
		if (arg->computed) {
			check_action(m, arg);
		} else if (*arg->text != '-' || words_have(without_value, arg->text)) {
			continue;
		} else if (words_have(with_value, arg->text)) {
			if (++arg == end)
				break;
			if (shifted)
				check_action(m, arg);
			doubt(m, arg, arg->adds_options);
			shifted |= arg->splits && !arg->text[strspn(arg->text, HOLE)];
		} else if (words_have(runners, arg->text)) {
			arg = read_exec(m, arg, end);
		} else if (words_have("-fprint|-fprint0|-fls", arg->text) && arg + 1 < end &&
		           path_discards(arg[1].text)) {
			arg++;
		} else if (!check_action(m, arg)) {
			call_flag(m->call, VERDICT_DESTRUCTIVE, arg->span,
			          "`%s` is not known to keep find read-only",
			          arg_shown(m->judge, arg));
		}
	}
}
