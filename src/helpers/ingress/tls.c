#include "helpers/ingress/tls.h"

#include <openssl/err.h>

#include "protocol/ingress.h"

static char no_passphrase[] = "";

static bool read_chain(SSL_CTX *tls, BIO *pem)
{
	X509 *certificate = PEM_read_bio_X509_AUX(pem, NULL, NULL, no_passphrase);

	if (!certificate)
		return false;

	bool ok = SSL_CTX_use_certificate(tls, certificate) == 1;

	X509_free(certificate);
	while (ok && (certificate = PEM_read_bio_X509(pem, NULL, NULL, no_passphrase))) {
		ok = SSL_CTX_add1_chain_cert(tls, certificate) == 1;
		X509_free(certificate);
	}
	/* The end of the file shows as an error too. */
	if (!ok || ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE)
		return false;
	ERR_clear_error();
	return true;
}

static bool read_key(SSL_CTX *tls, BIO *pem)
{
	EVP_PKEY *key = PEM_read_bio_PrivateKey(pem, NULL, NULL, no_passphrase);

	if (!key)
		return false;

	int used = SSL_CTX_use_PrivateKey(tls, key);

	EVP_PKEY_free(key);
	if (used != 1)
		return false;
	return SSL_CTX_check_private_key(tls) == 1;
}

static bool load(SSL_CTX *tls, const char *setting, struct pem_file file,
                 bool (*read_pem)(SSL_CTX *, BIO *), struct error *err)
{
	BIO *pem = BIO_new_mem_buf(file.data, (int)file.len);
	bool ok = read_pem(tls, pem);

	BIO_free(pem);
	if (ok)
		return true;

	const char *cause = ERR_reason_error_string(ERR_peek_error());

	return ingress_pem_failure(setting, file.path, cause ? cause : "unknown", err);
}

bool tls_load(SSL_CTX *tls, struct pem_file certificate, struct pem_file key, struct error *err)
{
	if (!tls)
		return ingress_pem_failure("ingress_certificate", certificate.path,
		                           "OpenSSL offers no TLS", err);
	SSL_CTX_set_min_proto_version(tls, TLS1_2_VERSION);
	SSL_CTX_set_options(tls, SSL_OP_NO_RENEGOTIATION);
	if (!load(tls, "ingress_certificate", certificate, read_chain, err))
		return false;
	return load(tls, "ingress_key", key, read_key, err);
}
