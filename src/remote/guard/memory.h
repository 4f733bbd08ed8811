/* The limit on memory. Without cgroups, it is kept by looking often. */
#pragma once

/* Stops the run if it uses too much. */
void memory_check(void);
/* The next check takes what the VM then has as its starting point. */
void memory_start_afresh(void);
