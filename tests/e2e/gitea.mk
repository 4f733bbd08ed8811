# A real Gitea for the tests of pull requests. Every build shares the one copy.
GITEA = build/gitea/bin/gitea

test-e2e stress-threads: $(if $(shell command -v gitea),,$(GITEA))
$(GITEA):
ifeq ($(shell command -v micromamba),)
	@echo "Neither gitea nor micromamba is installed, so the tests that need Gitea will be skipped."
else
	@echo "Installing Gitea from conda-forge, into build/gitea"
	@micromamba create --yes --quiet --no-deps --prefix $(CURDIR)/build/gitea \
		--override-channels --channel conda-forge gitea || \
		{ [ -z "$$CI" ] && echo "That failed, so the tests that need Gitea will be skipped."; }
endif
