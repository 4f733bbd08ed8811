#include "protocol/workspace_line.h"

#include "base/ascii.h"
#include "base/text.h"

const char *cli_name(enum cli cli)
{
	static const char *const names[CLI_COUNT] = {
		[CLI_GIT] = "git",
		[CLI_GH] = "gh",
		[CLI_AWS] = "aws",
		[CLI_GCLOUD] = "gcloud",
		[CLI_AZ] = "az",
		[CLI_SCW] = "scw",
		[CLI_DATABRICKS] = "databricks",
	};

	return names[cli];
}

void workspace_line_free(struct workspace_line *line)
{
	strlist_free(&line->argv);
	replace_string(&line->url, NULL);
	replace_string(&line->hint, NULL);
}

bool programs_check_setting(const char *text, struct error *err)
{
	for (const char *at = text; *at; at++)
		if (!is_alnum(*at) && !is_one_of(*at, PROGRAM_SEPARATORS "._+-:[@*?"))
			return failure(
				err, REASON_INVALID,
				"\"%s\" is not a list of programs; give their names without a "
				"directory, separated by commas or spaces",
				clip(text, 80));
	return true;
}
