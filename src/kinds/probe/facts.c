#include "kinds/probe/facts.h"

#include <stdlib.h>
#include <string.h>

#include "base/json.h"
#include "base/script.h"
#include "base/text.h"
#include "kinds/install/tools.h"

enum {
	MAX_FACT_BYTES = 200
};

static const char probe_text[] =
#include "remote/probe/probe.sh.inc"
	;

static const char *const text_facts[] = {
	"account", "os", "kernel", "shell", "login_shell", "package_manager", "sudo",
};

void script_probe(struct buf *script)
{
	struct buf managers = {0}, tools = {0};

	tools_list_managers(&managers);
	tools_list_programs(&tools);
	script_set(script, "managers", managers.data);
	script_set(script, "tools", tools.data);
	buf_adds(script, probe_text);
	buf_free(&tools);
	buf_free(&managers);
}

static void set_tools(json_t *facts, const char *names)
{
	struct strlist found = {0};
	struct strlist known = {0};

	strlist_split(&found, names, " ");
	for (size_t i = 0; i < found.len; i++)
		if (tool_is_installable(found.items[i]))
			strlist_add_once(&known, found.items[i]);
	set_list(facts, "tools", &known);
	strlist_free(&found);
	strlist_free(&known);
}

static void read_fact(json_t *facts, char *line)
{
	const char *name = strsep(&line, "=");

	if (!line)
		return;
	if (text_equal(name, "tools")) {
		set_tools(facts, line);
	} else if (*line && text_index(name, text_facts, ARRAY_LEN(text_facts)) >= 0) {
		line[utf8_prefix(line, strlen(line), MAX_FACT_BYTES)] = '\0';
		set_text(facts, name, line);
	}
}

json_t *probe_facts(const char *output, size_t len)
{
	char *text = xmemdup(len ? output : "", len);
	char *rest = text;
	json_t *facts = json_object();

	for (size_t i = 0; i < ARRAY_LEN(text_facts); i++)
		set_text(facts, text_facts[i], NULL);
	for (char *line; (line = strsep(&rest, "\n"));)
		read_fact(facts, line);
	free(text);
	if (field_given(facts, "tools") &&
	    (field_is(facts, "shell", "bash") || field_is(facts, "shell", "sh")))
		return facts;
	json_decref(facts);
	return NULL;
}
