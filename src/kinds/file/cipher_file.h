/*
 * A file that holds an upload, encrypted under a key of its own. The VM checks the content's hash,
 * so the file needs no tag. One thread at a time may use it; reading and writing are slow.
 */
#pragma once

#include "base/buf.h"
#include "base/error.h"

enum {
	CIPHER_KEY_BYTES = 32
};

struct cipher_file;

struct cipher_file *cipher_file_create(const char *path, const struct buf *key, struct error *err);
/* Leaves data encrypted. */
bool cipher_file_write(struct cipher_file *file, struct buf *data, struct error *err);
/* Makes what was written durable. */
bool cipher_file_sync(struct cipher_file *file, struct error *err);

struct cipher_file *cipher_file_open(const char *path, const struct buf *key, struct error *err);
/* Appends the next piece, which is empty at the end. */
bool cipher_file_read(struct cipher_file *file, struct buf *data, struct error *err);

void cipher_file_close(struct cipher_file *file);
