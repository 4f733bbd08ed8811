/* A program without a rule: its words are all there is to go by. */
#include <ctype.h>
#include <string.h>

#include "judge/classify/judge.h"
#include "judge/classify/words.h"

static const char mutating_verbs[] =
	"abort|activate|add|append|apply|approve|assign|attach|autoremove|backup|ban|bind|block|"
	"bootstrap|build|burn|cancel|change|checkout|chmod|chown|clean|cleanup|clear|clone|close|"
	"commit|"
	"compact|compile|compress|configure|connect|convert|copy|cordon|cp|create|dd|deactivate|"
	"decommission|decompress|del|delete|demote|deploy|deregister|destroy|detach|disable|"
	"discard|"
	"disconnect|down|downgrade|download|drain|drop|edit|eject|enable|enroll|erase|evict|exec|"
	"execute|expire|extend|extract|failover|fix|flash|flush|force|forget|format|freeze|gc|"
	"generate|"
	"grant|grow|halt|import|init|initialize|inject|insert|install|invalidate|join|kill|launch|"
	"leave|"
	"link|load|lock|login|logout|merge|migrate|mkdir|mkfs|modify|mount|move|mv|new|off|outfile|"
	"output|overwrite|patch|pause|post|poweroff|promote|provision|prune|publish|pull|purge|"
	"push|put|"
	"rebalance|reboot|rebuild|reconfigure|recover|recreate|refresh|register|reindex|reinstall|"
	"reload|remove|rename|renew|repair|replace|reset|resize|restart|restore|resume|retry|"
	"revert|"
	"revoke|rm|rmdir|rollback|rotate|run|save|scale|scrub|send|serve|set|setup|shell|shred|"
	"shrink|"
	"shutdown|start|stop|submit|suspend|switch|switchover|sync|terminate|toggle|touch|trigger|"
	"trim|"
	"truncate|umount|unban|unbind|unblock|undo|uninstall|unlink|unload|unlock|unmount|unpack|"
	"unregister|unset|up|update|upgrade|upload|vacuum|wipe|write|zap";

static const char mutating_names[] = "mk*|rm*|*add|*del|*kill*|*wipe*|*install*|*clean*|*update*";
static const char scripts[] = "*.sh|*.bash|*.py|*.pl|*.rb|*.js|*.php|*.run|*.bin|*.jar|*.exe";

enum {
	LONGEST_VERB = 12,
	MAX_WORDS = 64
};

/* Looks at each piece of "force-reload", "db:migrate" or "deleteUser". */
static bool has_mutating_verb(const char *text)
{
	for (int pieces = 0; *text && pieces < MAX_WORDS; pieces++) {
		size_t len = isalpha((unsigned char)*text) != 0;

		while (isalpha((unsigned char)text[len]) &&
		       !(isupper((unsigned char)text[len]) &&
		         islower((unsigned char)text[len - 1])))
			len++;
		if (len > 1 && len <= LONGEST_VERB && words_match(mutating_verbs, text, len, true))
			return true;
		text += len ? len : 1;
	}
	return false;
}

static bool is_mutating_word(const struct arg *arg)
{
	/* In a path or an address only a program's name counts. */
	if (strchr(arg->text, '/') && *arg->text != '-' && !strchr(arg->text, ' '))
		return path_is_system(arg->text) && has_mutating_verb(path_name(arg->text));
	return has_mutating_verb(arg->text);
}

void judge_unknown(struct call *call)
{
	struct judge *j = call->judge;
	const struct arg *program = call->args.items;
	const char *name = arg_shown(j, program);

	/* It may well run its arguments. */
	search_call(call);
	if (j->escalated)
		call_flag(call, VERDICT_DESTRUCTIVE, program->span,
		          "`%s` is an unknown program, run as another user", name);
	if (words_have(scripts, call->name))
		call_flag(call, VERDICT_DESTRUCTIVE, program->span,
		          "`%s` is a script that the line doesn't show", name);
	if (has_mutating_verb(call->name) || words_have(mutating_names, call->name))
		call_flag(call, VERDICT_DESTRUCTIVE, program->span,
		          "`%s` is an unknown program whose name suggests a change", name);
	for (const struct arg *arg = program + 1; arg < program + call->args.len; arg++) {
		if (arg->value & VALUE_CHOSEN)
			call_doubt(call, arg, VERDICT_DESTRUCTIVE);
		else if (is_mutating_word(arg))
			call_flag(call, VERDICT_DESTRUCTIVE, arg->span,
			          "`%s` suggests that the unknown program `%s` changes something",
			          arg_shown(j, arg), name);
	}
	call_flag(call, VERDICT_UNRECOGNIZED, program->span, "`%s` is not a known program", name);
}
