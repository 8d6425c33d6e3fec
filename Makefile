PYTHON ?= python3
NEWEST ?= 3.15
BIN := .venv/bin
COMPILE := $(BIN)/uv pip compile -q --no-header --no-annotate
# The command needs these packages, and the layer does not.
COMMAND_ONLY := awscrt markdown-it-py mdurl platformdirs pygments rich shtab snowballstemmer

.PHONY: run test test-browser test-lowest test-sam test-newest lint quality invoke validate sam-local lock clean

# The main job, on FEEDS="URL-or-file ..." if given, else on a sample site served on loopback.
run: .venv/installed
	@$(BIN)/python -m dev.demo

test: lint
	$(BIN)/pytest -q -n auto

# Each job of the web pages, in the chromium on the PATH.
test-browser: .venv/installed
	$(BIN)/pytest -q tests/server/browser_tests.py

# The tests, or those in TESTS="...", with the lowest versions that pyproject.toml allows.
test-lowest: $(BIN)/uv
	$(BIN)/uv venv -q --clear --python $(BIN)/python .venv-lowest
	$(COMPILE) pyproject.toml --all-extras --python .venv-lowest --resolution lowest-direct -o .venv-lowest/floors.txt
	$(BIN)/uv pip install -q --python .venv-lowest -r .venv-lowest/floors.txt --group dev -e .
	.venv-lowest/bin/pytest -q $(or $(TESTS),-n auto)

# The same with the locked versions on the newest Python, and no compiler. NEWEST is a version or a path.
test-newest: $(BIN)/uv
	$(BIN)/uv venv -q --clear --python $(NEWEST) .venv-newest
	$(BIN)/uv pip install -q --python .venv-newest --only-binary :all: -r requirements/dev.txt
	$(BIN)/uv pip install -q --python .venv-newest --no-deps -e .
	.venv-newest/bin/pytest -q $(or $(TESTS),-n auto)

# The tests that need SAM, and what `make invoke` builds.
test-sam: invoke
	$(BIN)/pytest -q -rs tests/sam/test_sam_local.py

lint: .venv/installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy -p feedmill -p dev -m layers.feedmill.build
	for function in functions/*/app.py; do $(BIN)/mypy $$function || exit 1; done
	$(BIN)/lint-imports

# Scores the real pages in CORPUS=folder, or only its SETS="news personal", against bench/floors.toml.
quality: .venv/installed
	@$(BIN)/python -m bench.quality "$(or $(CORPUS),$(error name the folder of pages: make quality CORPUS=...))" $(SETS)

# The built functions and layer in AWS's Lambda emulator, against moto.
invoke: .venv/installed .venv-sam/installed
	@$(BIN)/python -m dev.invoke

validate: .venv-sam/installed
	SAM_CLI_TELEMETRY=0 AWS_EC2_METADATA_DISABLED=true .venv-sam/bin/sam validate --lint --region us-east-1

# Each function by `sam local invoke`, against moto. Docker is looked for before SAM is installed.
sam-local: .venv/installed
	@$(BIN)/python -m dev.engine
	@$(MAKE) -s .venv-sam/installed
	@$(BIN)/python -m dev.sam_local

# Add UPGRADE=--upgrade to move to the latest versions.
lock: $(BIN)/uv
	$(COMPILE) $(UPGRADE) pyproject.toml --all-extras --group dev --universal --python-version 3.11 -o requirements/dev.txt
	printf 'aws-sam-cli\npydantic>=2.14; python_version >= "3.15"' | \
		$(COMPILE) $(UPGRADE) - --universal --python-version 3.11 -o requirements/sam.txt
	echo awslambdaric | $(COMPILE) $(UPGRADE) - --universal --python-version 3.11 -o requirements/emulator.txt
	$(COMPILE) pyproject.toml -c requirements/dev.txt --python-platform x86_64-manylinux_2_28 --python-version 3.11 \
		$(addprefix --no-emit-package ,$(COMMAND_ONLY)) -o layers/feedmill/requirements.txt

clean:
	rm -rf .venv .venv-lowest .venv-newest .venv-sam .aws-sam sample-run

$(BIN)/uv:
	$(PYTHON) -c 'import sys; sys.exit(None if sys.version_info >= (3, 11) else "feedmill needs Python 3.11 or later: make PYTHON=...")'
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install -q uv

.venv/installed: $(BIN)/uv pyproject.toml requirements/dev.txt
	$(BIN)/uv pip install -q --python .venv --compile-bytecode -r requirements/dev.txt -e .
	$(BIN)/python -m compileall -q shared
	touch $@

.venv-sam/installed: $(BIN)/uv requirements/sam.txt
	$(BIN)/uv venv -q --allow-existing --python $(BIN)/python .venv-sam
	$(BIN)/uv pip install -q --python .venv-sam -r requirements/sam.txt
	touch $@
