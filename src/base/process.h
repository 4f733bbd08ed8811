/* Starting a helper program. */
#pragma once

#include <spawn.h>

/*
 * As posix_spawnp, for words[0], with default signals and in a session of its own, so that all of
 * it can be ended. Returns 0 or an errno value, and destroys files.
 */
int process_start_session(pid_t *pid, char *const *words, char *const *environment,
                          posix_spawn_file_actions_t *files);
