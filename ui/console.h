/* The console: the only part of ui/ that the rest of the program sees. */
#pragma once

/* Runs on the terminal until the user leaves, and returns the exit code. */
int console_main(void);
