# Sourced from the repository's root: enters .venv, creating or updating it first if need be.
if ! cmp --silent tests/requirements.txt .venv/requirements.txt; then
    python3 -m venv .venv
    .venv/bin/pip install --quiet --requirement tests/requirements.txt
    cp tests/requirements.txt .venv/requirements.txt
fi
source .venv/bin/activate
# The package is used where it lies, with a debug build of its native module.
export PYTHONPATH="$PWD/bindings/python" PYO3_BUILD_EXTENSION_MODULE=1
