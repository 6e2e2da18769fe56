# Every target installs what it needs: Debian packages through apt, Python packages into .venv.
# Sandboxes are mount namespaces, so tests run as root, through sudo if need be. Guests need it only to build their disk.

VENV := .venv
BIN := $(CURDIR)/$(VENV)/bin
# With root's own home and cache, or it would leave files in the user's that they cannot write.
AS_ROOT := $(if $(filter 0,$(shell id -u)),,sudo --preserve-env --set-home XDG_CACHE_HOME=)
RUN := env PATH="$(BIN):$(PATH):/usr/sbin:/sbin" PYTHONPATH="$(CURDIR)/collections:$(CURDIR)/tests"
INSTALL := $(AS_ROOT) tests/packages/install
# More workers than cores, since tests also wait for opensm's sweeps and for timeouts.
PYTEST_BY_FILE := $(AS_ROOT) $(RUN) pytest -n $$(($$(nproc) + 1)) --dist loadfile --no-loadscope-reorder

.PHONY: demo lab lab-down test test-slow test-compatibility test-lab test-guests lint bench docs manual guest-images guest-packages all-packages bytecode

demo: guest-packages $(VENV)/installed
	@$(RUN) python -m lab demo

lab: guest-packages $(VENV)/installed
	@$(RUN) python -m lab up

guest-images: guest-packages $(VENV)/installed
	@$(AS_ROOT) $(RUN) python -m lab images

lab-down: $(VENV)/installed
	@$(RUN) python -m lab down

test: all-packages bytecode
	$(PYTEST_BY_FILE) -m "not slow"

test-slow: all-packages bytecode
	$(PYTEST_BY_FILE) -m slow

test-compatibility: all-packages bytecode
	$(AS_ROOT) $(RUN) pytest -n auto tests/compatibility

test-lab: all-packages bytecode
	$(AS_ROOT) $(RUN) molecule test $(if $(SCENARIO),--scenario-name $(SCENARIO),--all)

test-guests: all-packages bytecode
	$(AS_ROOT) $(RUN) pytest $(or $(TESTS),tests/guests)

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	PYTHONPATH=collections $(BIN)/lint-imports --no-cache --no-logo
	PATH="$(BIN):$(PATH)" ansible-lint --offline
	PATH="$(BIN):$(PATH)" antsibull-docs lint-collection-docs --plugin-docs --skip-rstcheck .

bench: all-packages bytecode
	@test -f tests/benchmarks/$(NAME).py || { echo "NAME is one of:" $(basename $(notdir $(wildcard tests/benchmarks/[a-z]*.py))); exit 2; }
	@$(AS_ROOT) $(RUN) python -m benchmarks.$(NAME)

docs: $(VENV)/installed-dev
	PYTHONPATH=collections $(BIN)/python docs/generate.py
	PYTHONPATH=collections:tests $(BIN)/python -m surface.record

manual: $(VENV)/installed-dev
	rm -rf dist/manual && mkdir -p -m 755 dist/manual/source/reference
	cp -r docs/. dist/manual/source
	PATH="$(BIN):$(PATH)" antsibull-docs collection --use-current --squash-hierarchy --fail-on-error \
		--dest-dir dist/manual/source/reference linkup.rdma
	$(BIN)/sphinx-build --quiet dist/manual/source dist/manual/html
	@echo dist/manual/html/index.html

# Sandboxes see the checkout read-only, so each program there would compile what it imports anew.
bytecode: $(VENV)/installed-dev
	@$(BIN)/python -m compileall -q plugins tests

guest-packages:
	@$(INSTALL) python qemu guests

all-packages:
	@$(INSTALL) $(basename $(notdir $(wildcard tests/packages/*.txt)))

$(VENV)/installed: pyproject.toml
	@$(INSTALL) python
	test -x $(BIN)/pip || /usr/bin/python3 -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/installed-dev: $(VENV)/installed
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
