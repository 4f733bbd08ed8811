# The official MCP clients, which the end-to-end tests drive.
MCP_SDK = $(BUILD)/mcp_sdk

test-e2e: $(MCP_SDK)/installed
$(MCP_SDK)/installed: tests/e2e/mcp_sdk/package.json tests/e2e/mcp_sdk/package-lock.json
	@echo "Installing the MCP SDK clients with npm, into $(@D)"
	@mkdir -p $(@D) && cp $^ $(@D)
	@if (cd $(@D) && npm ci --ignore-scripts --no-audit --no-fund --loglevel=error \
		--fetch-retries=1 --fetch-timeout=30000); then touch $@; \
	else [ -z "$$CI" ] && echo "npm failed, so the tests that need the SDKs will be skipped."; fi
