HELPER_PACKAGES_http = libcurl libcrypto
