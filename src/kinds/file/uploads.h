/*
 * The large files that puts are to write, in the directory `uploads` of the service. An order's
 * findings name its file and hold the key, so that a request seals both. A file is removed once no
 * pending request or unfinished run names it.
 */
#pragma once

#include "core/approvals/approvals.h"
#include "kinds/file/cipher_file.h"

/* Only the main thread touches it. */
struct uploads;
struct upload;

/* Once the open requests are loaded. It removes what none of them needs. */
struct uploads *uploads_start(struct approvals *approvals, const char *home);
void uploads_free(struct uploads *uploads);
/* Something that needed a file may have ended. */
void uploads_tidy(struct uploads *uploads);

/* Whether the settings allow a file of this size at all. */
bool upload_size_is_allowed(const struct config *config, int64_t bytes, struct error *err);
/* Makes the file for an order's spooled_bytes. It stays at least until upload_release. */
struct upload *upload_create(struct uploads *uploads, const char *user, struct order *order,
                             struct cipher_file **spool, struct error *err);
void upload_release(struct upload *upload);

/* For a new request: has its findings name the order's file, if that has one. */
void upload_note(const struct order *order, json_t *findings);
/* False if the order had a file, and that is gone. */
bool upload_is_kept(const struct uploads *uploads, const struct order *order, struct error *err);
struct cipher_file *upload_open(const struct uploads *uploads, const struct order *order,
                                struct error *err);
