"""OAuth2 access tokens. What is not given comes from the `OAUTH2_*` variables."""

import os

import requests

from headrace.oaa.modules.exceptions import ConfigurationError

_VARIABLES = {
    "client_id": "OAUTH2_CLIENT_ID",
    "client_secret": "OAUTH2_CLIENT_SECRET",
    "audience": "OAUTH2_API_AUDIENCE",
}


def _token(token_url: str | None, **form: str | None) -> str:
    url = token_url or os.environ.get("OAUTH2_TOKEN_URL")
    if not url:
        raise ConfigurationError("give `token_url`, or set OAUTH2_TOKEN_URL")
    form |= {key: form[key] or os.environ.get(name) for key, name in _VARIABLES.items()}
    response = requests.post(url, data=form, timeout=60)
    response.raise_for_status()
    return str(response.json()["access_token"])


def get_token(
    client_id: str | None = None,
    client_secret: str | None = None,
    audience: str | None = None,
    token_url: str | None = None,
) -> str:
    client = {"client_id": client_id, "client_secret": client_secret, "audience": audience}
    return _token(token_url, grant_type="client_credentials", **client)


def get_token_password(
    client_id: str | None = None,
    client_secret: str | None = None,
    audience: str | None = None,
    token_url: str | None = None,
    username: str | None = None,
    password: str | None = None,
) -> str:
    client = {"client_id": client_id, "client_secret": client_secret, "audience": audience}
    return _token(token_url, grant_type="password", username=username, password=password, **client)
