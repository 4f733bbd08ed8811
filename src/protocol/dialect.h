#pragma once

/* The shell that runs a line, and so the grammar that judges it. */
enum dialect {
	DIALECT_BASH,
	DIALECT_SH,
};
