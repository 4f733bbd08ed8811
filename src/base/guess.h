/* A low estimate of how many tries it takes to find a secret. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether a person might have chosen it. Masking such a secret tells who typed it that it is one.
 */
bool secret_is_guessable(const char *secret, size_t len);
/* The length of the word, number or other character that text starts with. */
size_t word_length(const char *text, size_t len);
