/* Reading a libconfig file that a person wrote, without the library's silent misreadings. */
#pragma once

#include <libconfig.h>

#include "base/error.h"

/*
 * Initialise config first, and destroy it afterwards either way. A BOM, CRLF and a missing final
 * newline are accepted. Errors read "name:line: cause. Remedy."
 */
bool conf_file_parse(config_t *config, const char *name, const char *text, size_t len,
                     struct error *err);
bool conf_file_read(config_t *config, const char *path, struct error *err);
/* Fills err with "name:line: " of setting and the message. Returns false. */
bool conf_file_reject(const char *name, const config_setting_t *setting, struct error *err,
                      const char *format, ...) PRINTF_LIKE(4, 5);
