#include "core/policy/sha256.h"

#include <stdlib.h>

#include "base/encode.h"

EVP_MD_CTX *sha256_begin(void)
{
	EVP_MD_CTX *hash = EVP_MD_CTX_new();

	/* Only for lack of memory. */
	if (!hash || !EVP_DigestInit_ex(hash, EVP_sha256(), NULL))
		abort();
	return hash;
}

char *sha256_finish(EVP_MD_CTX *hash)
{
	unsigned char digest[EVP_MAX_MD_SIZE];
	unsigned len = 0;
	struct buf hex = {0};

	EVP_DigestFinal_ex(hash, digest, &len);
	hex_encode(&hex, digest, len);
	return buf_take(&hex);
}

char *sha256_hex(const struct buf *data)
{
	EVP_MD_CTX *hash = sha256_begin();

	EVP_DigestUpdate(hash, buf_str(data), data->len);

	char *hex = sha256_finish(hash);

	EVP_MD_CTX_free(hash);
	return hex;
}
