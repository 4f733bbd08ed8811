#include "base/process.h"

#include <signal.h>

int process_start_session(pid_t *pid, char *const *words, char *const *environment,
                          posix_spawn_file_actions_t *files)
{
	posix_spawnattr_t options;
	sigset_t none, all;

	sigemptyset(&none);
	sigfillset(&all);
	posix_spawnattr_init(&options);
	posix_spawnattr_setsigmask(&options, &none);
	posix_spawnattr_setsigdefault(&options, &all);
	posix_spawnattr_setflags(&options, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK |
	                                           POSIX_SPAWN_SETSIGDEF);

	int cause = posix_spawnp(pid, words[0], files, &options, words, environment);

	posix_spawn_file_actions_destroy(files);
	posix_spawnattr_destroy(&options);
	return cause;
}
