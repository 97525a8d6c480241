# Sourced from the repository's root: enters .venv, creating or updating it first if need be.
if ! cmp --silent tests/requirements.txt .venv/requirements.txt; then
    python3 -m venv .venv
    .venv/bin/pip install --quiet --requirement tests/requirements.txt
    cp tests/requirements.txt .venv/requirements.txt
fi
source .venv/bin/activate
