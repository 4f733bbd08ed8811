/* Small tests on words. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/*
 * Whether text fits one of the patterns, which are separated by | and may hold * and ?. What
 * follows a ~ may be cut short: "sh~ow" fits sh, sho and show.
 */
bool words_match(const char *patterns, const char *text, size_t len, bool any_case);
bool words_have(const char *patterns, const char *text);
uint32_t word_hash(const char *text, size_t len);
/* What follows the last slash. */
const char *path_name(const char *path);
/* Whether path is a bare name, or directly in one of the system's program directories. */
bool path_is_system(const char *path);
/* Whether path is directly in a directory where a well-known package keeps its programs. */
bool path_is_packaged(const char *path);
/* Removes doubled slashes, "." and ".." from an absolute path, in place. */
void path_normalise(char *path);
