/* Apart from wire.c, so that a program that has no use for these needs no libcrypto. */
#include "protocol/wire.h"

#include <stdlib.h>

enum {
	MAX_NUMBER_BYTES = 16384 / 8 + 1
};

BIGNUM *wire_number(struct wire *wire)
{
	struct wire bytes = wire_string(wire);
	/* OpenSSL wipes the copies that it makes of a secure number. */
	BIGNUM *number = BN_secure_new();

	if (bytes.len > MAX_NUMBER_BYTES) {
		wire->bad = true;
		bytes.len = 0;
	}
	if (!number || !BN_bin2bn(bytes.data, (int)bytes.len, number))
		abort();
	return number;
}

void wire_put_number(struct buf *out, const BIGNUM *number)
{
	/* A set top bit would mean a negative number, so there is always room for a clear one. */
	int len = BN_is_zero(number) ? 0 : BN_num_bits(number) / 8 + 1;

	wire_put_u32(out, (uint32_t)len);
	BN_bn2binpad(number, (unsigned char *)buf_reserve(out, (size_t)len), len);
	buf_advance(out, (size_t)len);
}
