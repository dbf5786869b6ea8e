PREFIX ?= ~/.local

.PHONY: install dist

# The directories go through the environment, so that any name arrives as typed.
install: export INSTALL_PREFIX := $(value PREFIX)
install: export INSTALL_VAULT := $(value VAULT)

# The programs alone need no Node. With it, the plugin is kept beside them for later vaults.
install: build $(if $(value VAULT)$(shell command -v npm),plugin)
	@bin/gryphon-broker install --prefix "$$INSTALL_PREFIX" --vault "$$INSTALL_VAULT"

# make dist TARGETS='host windows/amd64' builds only those.
dist: plugin
	go run ./scripts/dist $(DIST_FLAGS) $(TARGETS)
