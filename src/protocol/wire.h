/* The data types of RFC 4251: for keys, signatures and handshakes, and for the SSH helper's jobs.
 */
#pragma once

#include <openssl/bn.h>
#include <stdint.h>

#include "base/buf.h"
#include "base/strlist.h"

/* Bytes that someone else owns. Reading past the end gives zeros and sets bad for good. */
struct wire {
	const unsigned char *data;
	size_t len;
	bool bad;
};

struct wire wire_of(const void *data, size_t len);
struct wire wire_take(struct wire *wire, size_t len);
uint32_t wire_u32(struct wire *wire);
uint64_t wire_u64(struct wire *wire);
struct wire wire_string(struct wire *wire);
/* Never NULL. The caller frees it with BN_clear_free. */
BIGNUM *wire_number(struct wire *wire);
/* Appends the names in a list, which commas part. */
void wire_names(struct wire *wire, struct strlist *names);
/* Appends a string. */
void wire_bytes(struct wire *wire, struct buf *out);
/* A copy of a string, which the caller frees. */
char *wire_text(struct wire *wire);
bool wire_is(struct wire wire, const char *text);
bool wire_equal(struct wire a, struct wire b);

void wire_put_u32(struct buf *out, uint32_t value);
void wire_put_u64(struct buf *out, uint64_t value);
void wire_put_string(struct buf *out, const void *data, size_t len);
void wire_put_text(struct buf *out, const char *text);
void wire_put_bytes(struct buf *out, const struct buf *bytes);
void wire_put_names(struct buf *out, const struct strlist *names);
void wire_put_number(struct buf *out, const BIGNUM *number);
