# The Obsidian plugin. Included by the Makefile at the root.

PLUGIN_MODULES := plugin/node_modules/.package-lock.json
CHROMIUM ?= $(shell for program in chromium chromium-browser google-chrome '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome'; do command -v "$$program" && break; done)
# Node cannot run TypeScript by itself before version 22.
FOR_NODE := npx esbuild --log-level=warning --bundle --packages=external --platform=node --format=esm --sourcemap=inline --outdir=.build --outbase=.
NODE_TEST_FLAGS = --test --test-reporter=spec $(if $(ONLY),--test-name-pattern="$(ONLY)")
NODE_WITH_CHROMIUM = CHROMIUM="$(or $(CHROMIUM),/usr/bin/chromium)" node --enable-source-maps

.PHONY: plugin dev chromium plugin-testenv plugin-test plugin-test-unit plugin-lint plugin-figures screenshots

test: plugin-test
test-unit: plugin-test-unit
lint: plugin-lint
bench: $(if $(filter plugin,$(or $(ONLY),plugin)),plugin-testenv)

$(PLUGIN_MODULES): plugin/package-lock.json
	cd plugin && npm ci --no-audit --no-fund
	@touch $@

plugin/.build/build.js: plugin/build.ts $(PLUGIN_MODULES)
	cd plugin && $(FOR_NODE) build.ts

# main.js, manifest.json and styles.css, in plugin/dist.
plugin: plugin/.build/build.js
	cd plugin && node .build/build.js

# make dev VAULT=DIR rebuilds the plugin into that vault on every save.
dev: export DEV_VAULT := $(value VAULT)
dev: build plugin/.build/build.js
	@test -n "$$DEV_VAULT" || { echo 'Name a vault: make dev VAULT=DIR' >&2; exit 2; }
	cd plugin && node .build/build.js "$(CURDIR)" "$$DEV_VAULT"

chromium:
	@test -n "$(CHROMIUM)" || { \
		command -v apt-get >/dev/null || { echo 'Install Chromium or Chrome, or name one with CHROMIUM=PATH.' >&2; exit 1; }; \
		sudo=$$(test "$$(id -u)" = 0 || echo sudo); \
		$$sudo apt-get update && $$sudo env DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends chromium fonts-inter fonts-dejavu-core; }

plugin-testenv: build clis plugin chromium
	go build -o plugin/.build/testenv ./plugin/test/testenv
	cd plugin && npx esbuild --log-level=warning --bundle --format=esm --outfile=.build/host.js test/host/main.ts
	cd plugin && rm -rf .build/test && $(FOR_NODE) test/*.test.ts test/bench.ts test/screenshots.ts

# These need no browser, no vendor CLI and no Go build.
plugin-test-unit: $(PLUGIN_MODULES)
	cd plugin && rm -rf .build/unit && $(FOR_NODE) --outdir=.build/unit --outbase=test/unit test/unit/*.test.ts
	cd plugin && node --enable-source-maps $(NODE_TEST_FLAGS) .build/unit/*.test.js

# make plugin-test ONLY=undo runs the tests whose names match.
plugin-test: plugin-test-unit plugin-testenv
	cd plugin && $(NODE_WITH_CHROMIUM) $(NODE_TEST_FLAGS) --test-concurrency=1 .build/test/*.test.js

plugin-lint: $(PLUGIN_MODULES)
	cd plugin && npx tsc && npx eslint --max-warnings 0 .

# Every screen, light and dark, narrow and wide, in plugin/screenshots.
screenshots: plugin-testenv
	cd plugin && $(NODE_WITH_CHROMIUM) .build/test/screenshots.js

# For scripts/bench.
plugin-figures:
	@cd plugin && $(NODE_WITH_CHROMIUM) .build/test/bench.js
