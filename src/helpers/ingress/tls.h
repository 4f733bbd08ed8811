/* The certificate and its key, from the bytes of their files. */
#pragma once

#include <openssl/ssl.h>

#include "base/error.h"

struct pem_file {
	const char *path; /* for messages */
	const char *data;
	size_t len;
};

bool tls_load(SSL_CTX *tls, struct pem_file certificate, struct pem_file key, struct error *err);
