/* The data types of RFC 4251, in which keys, signatures and handshakes are written. */
#pragma once

#include <openssl/bn.h>
#include <stdint.h>

#include "base/buf.h"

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
bool wire_is(struct wire wire, const char *text);
bool wire_equal(struct wire a, struct wire b);

void wire_put_u32(struct buf *out, uint32_t value);
void wire_put_string(struct buf *out, const void *data, size_t len);
void wire_put_text(struct buf *out, const char *text);
void wire_put_number(struct buf *out, const BIGNUM *number);
