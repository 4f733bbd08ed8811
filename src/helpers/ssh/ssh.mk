HELPER_PACKAGES_ssh = libssh2 libcrypto vterm
