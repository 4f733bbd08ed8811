/* Asks bash whether a line parses. With -n it runs nothing. */
#pragma once

#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shell/syntax.h"

static inline bool bash_accepts(const char *line)
{
	char *const argv[] = {"bash", "--norc", "-n", "-c", "--", (char *)line, NULL};
	char *const environment[] = {"LC_ALL=C", NULL};
	posix_spawn_file_actions_t actions;
	char messages[4096];
	size_t len = 0;
	int ends[2], status;
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC) != 0)
		abort();
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
	if (posix_spawnp(&pid, "bash", &actions, NULL, argv, environment) != 0)
		abort();
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	for (ssize_t got; (got = read(ends[0], messages + len, sizeof(messages) - 1 - len)) > 0;)
		len += (size_t)got;
	messages[len] = '\0';
	close(ends[0]);
	waitpid(pid, &status, 0);
	/* A mistake inside [[ ]] is reported, yet leaves the status at 0. */
	return status == 0 && !strstr(messages, "syntax error") && !strstr(messages, "expected");
}

static inline bool parser_accepts(const char *line)
{
	struct arena arena = {0};
	struct script script;

	shell_parse(&arena, line, strlen(line), 0, &script);
	arena_free(&arena);
	return script.error.what == NULL;
}
