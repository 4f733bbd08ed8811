HELPER_PACKAGES_judge = libcrypto
