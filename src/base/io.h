#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Appends everything up to end of file; more than max bytes is too_large. name is for messages. */
bool read_all(int fd, const char *name, size_t max, struct buf *out, struct error *err);
bool read_file_as(const char *path, const char *name, size_t max, struct buf *out,
                  struct error *err);
bool read_file(const char *path, size_t max, struct buf *out, struct error *err);
/* Also waits on a descriptor that someone left non-blocking. Sets errno on failure. */
bool write_all(int fd, const void *data, size_t len);
/* From the kernel; aborts if it has none to give. */
void random_bytes(void *out, size_t len);
/* Twice as many random hex digits as bytes. The caller frees them. */
char *random_hex(size_t bytes);
