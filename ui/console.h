/* The console: the only part of ui/ that the rest of the program sees. */
#pragma once

#define CONSOLE_MODULE "sandboxvm-console.so"

/* Runs on the terminal until the user leaves, and returns the exit code. */
__attribute__((visibility("default"))) int console_main(void);
