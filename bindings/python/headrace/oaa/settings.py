"""The config of the run that is going on, as hooks see it."""

import os
from pathlib import Path
from typing import Any

from headrace.oaa.models import DestinationType

_KEYS = """version log_level run_params VEZA_URL VEZA_API_KEY GROUP_TYPE common_hooks logic_modules
module_directory is_csv_push runner_type idp_provider_type oaa_time_zone provider_icon_path
enable_multipart""".split()


class Block:
    """Part of a config. A name that it lacks reads as `None`."""

    def __init__(self, **values: Any) -> None:
        vars(self).update(values)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return vars(self).get(name.lower())

    def __repr__(self) -> str:
        # The values may be secrets.
        return f"{type(self).__name__}({', '.join(vars(self))})"


class Config(Block):
    #: The folder of the config file.
    BASE_DIR = Path.cwd()

    def lookup_perms(self, name: str, default: list[Any] | None = None) -> list[Any]:
        """What `permission_to_veza_map` has for this permission."""
        from oaaclient.templates import OAAPermission

        known = (self.permission_to_veza_map or {}).get(name)
        if known is None:
            return default or [OAAPermission.NonData]
        return [OAAPermission[each] for each in known.permissions]


config = Config()


def _values(written: dict[str, Any]) -> dict[str, Any]:
    """The attributes of `config`, but for its sources and connections."""
    values = {"version": "v2", "GROUP_TYPE": "Department", "oaa_time_zone": "Z"}
    values |= {key: os.environ[key] for key in ("VEZA_URL", "VEZA_API_KEY") if key in os.environ}
    values |= {key: written[key] for key in _KEYS if written.get(key) is not None}
    kind = str(written.get("destination_type")).upper()
    permissions = _mapping(written.get("permission_to_veza_map"))
    app = _mapping(written.get("app"))
    return values | {
        "app": Block(**app | {"datasource": app.get("datasource") or _datasource(app)}),
        "run_params": Block(**_mapping(written.get("run_params"))),
        "destination_type": DestinationType.__members__.get(kind, DestinationType.CUSTOM_APP),
        "permission_to_veza_map": {
            name: Block(**{"name": name} | _mapping(each)) for name, each in permissions.items()
        },
    }


def _datasource(app: dict[str, Any]) -> str:
    return f"{app.get('name')} Datasource"


def _mapping(value: object) -> dict[str, Any]:
    """Modules load before the file is checked, so any value may be of the wrong type."""
    return value if isinstance(value, dict) else {}
