BINDIR = $(PREFIX)/bin
# The programs look for the helpers and the console here, from where they lie themselves.
HELPERDIR = $(BINDIR)/../libexec/sandboxvm
DATADIR = $(PREFIX)/share
MANDIR = $(DATADIR)/man
DOCDIR = $(DATADIR)/doc/sandboxvm

MANUALS = $(wildcard README doc/*.md)
MAN_PAGES = $(wildcard doc/*.[158])
installed_page = $(DESTDIR)$(MANDIR)/man$(subst .,,$(suffix $(1)))/$(notdir $(1))

SHELLS = bash zsh fish
completion_bash = $(DATADIR)/bash-completion/completions/sandboxvm
completion_zsh = $(DATADIR)/zsh/site-functions/_sandboxvm
completion_fish = $(DATADIR)/fish/vendor_completions.d/sandboxvm.fish

define newline


endef

COMPLETIONS = $(SHELLS:%=$(BUILD)/completion.%)
$(BUILD)/completion.%: $(BUILD)/sandboxvm
	@rm -f $@ && $< completion $* >$@

.PHONY: install uninstall deb
install: all $(COMPLETIONS)
	install -D -t "$(DESTDIR)$(BINDIR)" $(BUILD)/sandboxvm $(BUILD)/sandboxvmd
	install -D -t "$(DESTDIR)$(HELPERDIR)" $(HELPER_PROGRAMS) $(CONSOLE)
	install -D -t "$(DESTDIR)$(DATADIR)/sandboxvm" src/dist/login
	install -D -m 644 -t "$(DESTDIR)$(DATADIR)/sandboxvm/themes" themes/*
	install -D -m 644 -t "$(DESTDIR)$(DATADIR)/sandboxvm/workspace" src/dist/workspace/Containerfile
	install -D -m 644 -t "$(DESTDIR)$(DOCDIR)" $(MANUALS) sandboxvm.conf.example
	install -D -m 644 -t "$(DESTDIR)$(DOCDIR)/dev" doc/dev/*.md
	$(foreach page,$(MAN_PAGES),install -D -m 644 $(page) "$(call installed_page,$(page))"$(newline))
	$(foreach name,$(SHELLS),install -D -m 644 $(BUILD)/completion.$(name) \
		"$(DESTDIR)$(completion_$(name))"$(newline))

uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/sandboxvm" "$(DESTDIR)$(BINDIR)/sandboxvmd"
	rm -f $(foreach page,$(MAN_PAGES),"$(call installed_page,$(page))")
	rm -f $(foreach name,$(SHELLS),"$(DESTDIR)$(completion_$(name))")
	rm -rf "$(DESTDIR)$(HELPERDIR)" "$(DESTDIR)$(DATADIR)/sandboxvm" "$(DESTDIR)$(DOCDIR)"

DEB_DIR ?= $(BUILD)
deb:
	@$(INSTALL_PACKAGES) build deb
	+@$(PARALLEL_MAKE) all
	@rm -rf $(DEB_DIR)/deb
	+@$(SERIAL_MAKE) --silent install DESTDIR=$(DEB_DIR)/deb PREFIX=/usr \
		completion_zsh=/usr/share/zsh/vendor-completions/_sandboxvm
	@sh src/dist/debian/build.sh $(DEB_DIR)/deb $(VERSION) $(DEB_DIR)
