"""An `oaaclient` provider, as the store that the engine folds rows into."""

import sys
from collections.abc import Callable, Iterator
from typing import Any

from oaaclient import templates
from oaaclient.structures import CaseInsensitiveDict

from headrace.oaa.models import DestinationType
from headrace.oaa.settings import config

#: For each kind of entity, in the engine's order: its table, and its dict of properties.
_KINDS = {
    "LocalUser": ("local_users", "properties"),
    "LocalGroup": ("local_groups", "properties"),
    "LocalRole": ("local_roles", "properties"),
    "Resource": ("resources", "properties"),
    "IdpUser": ("users", "_properties"),
    "IdpGroup": ("groups", "_properties"),
    "Employee": ("employees", "custom_properties"),
    "HrisGroup": ("groups", "custom_properties"),
    "Enriched": ("_enriched_entities", "custom_properties"),
}
_RESOURCE = list(_KINDS).index("Resource")
#: A mapped field that no payload has must not overwrite these.
_STRUCTURE = """tags owners properties custom_properties property_definitions identity_type
connections sub_resources role_assignments application_permissions resource_permissions""".split()


class Entities(CaseInsensitiveDict):  # type: ignore[misc]
    """`oaaclient`'s table of entities, but faster, and `7` finds `"7"` as a payload would."""

    def __init__(self) -> None:
        self._entities: dict[str, Any] = {}
        self._numbers: dict[str, Any] = {}

    def __getitem__(self, key: Any) -> Any:
        try:
            return self._entities[key]
        except KeyError:
            return self._entities[str(key).lower()]

    def __contains__(self, key: Any) -> bool:
        return str(key).lower() in self._entities

    def get(self, key: Any, default: Any = None) -> Any:
        return self._entities.get(str(key).lower(), default)

    def __setitem__(self, key: Any, entity: Any) -> None:
        text = str(key).lower()
        self._entities[key if text == key else text] = entity
        if not isinstance(key, str):
            self._numbers[text] = key

    def __delitem__(self, key: Any) -> None:
        del self._entities[str(key).lower()]
        self._numbers.pop(str(key).lower(), None)

    def __iter__(self) -> Iterator[Any]:
        return map(self._numbers.get, self._entities, self._entities)

    def values(self) -> Any:
        return self._entities.values()

    def clear(self) -> None:
        self._entities.clear()


def _new_provider() -> Any:
    app = config.app
    match config.destination_type:
        case DestinationType.IDP:
            return templates.CustomIdPProvider(app.name, app.idp_type, app.domain, app.description)
        case DestinationType.HRIS:
            provider = templates.HRISProvider(app.name, app.hris_type, app.url)
            if linked := config.idp_provider_type:
                provider.system.add_idp_type(templates.IdPProviderType(linked.lower()))
            return provider
        case DestinationType.ENTITY_ENRICHMENT:
            return templates.EntityEnrichment(app.name)
    return templates.CustomApplication(app.name, app.application_type, app.description)


class Store:
    """The engine's `EntityStore`. Entities are numbered as they are first met."""

    def __init__(self) -> None:
        self.provider = _new_provider()
        self._tables = [table for table, _ in _KINDS.values()]
        for table in self._tables:
            if hasattr(self.provider, table):
                setattr(self.provider, table, Entities())
        self.entities: list[Any] = []
        self._indexes: dict[Any, int] = {}
        self._nested = Entities()
        #: Whether the ids that come next are integers in their source.
        self.has_integer_ids = False

    def define(self, kind: str, scope: str, name: str, of: str) -> None:
        definitions, typed = self.provider.property_definitions, templates.OAAPropertyType[of]
        if kind == "Resource":
            definitions.define_resource_property(scope, name, typed)
        elif kind == "Enriched":
            definitions.define_property(scope, name.lower(), typed)
        else:
            noun = _KINDS[kind][0].removesuffix("s")
            getattr(definitions, f"define_{noun}_property")(name, typed)

    def slot(self, kind: str, role: str, name: str) -> tuple[str | None, str]:
        """The dict that holds the value, unless it is an attribute, and its name."""
        if role == "attribute":
            own_id = "id" if kind == "Enriched" else "unique_id"
            name = {"id": own_id, "type": "entity_type"}.get(name, name)
        elif role == "scratch" and name in _STRUCTURE:
            name = f"mapped_{name}"
        return _KINDS[kind][1] if role == "property" else None, sys.intern(name)

    def _index(self, entity: Any) -> int:
        index = self._indexes.setdefault(entity, len(self.entities))
        if index == len(self.entities):
            self.entities.append(entity)
        return index

    def entity(self, kind: int, key: Any) -> Any:
        found = getattr(self.provider, self._tables[kind]).get(key)
        return self._nested.get(key) if found is None and kind == _RESOURCE else found

    def find(self, kind: int, key: str) -> int | None:
        found = self.entity(kind, key)
        return None if found is None else self._index(found)

    def create(self, kind: int, key: str, parent: int | None) -> int:
        if parent is not None:
            entity = self.entities[parent].add_sub_resource(None, None, unique_id=key)
            self._nested[key] = entity
            return self._index(entity)
        entity = _MAKERS[kind](self.provider, key)
        if self.has_integer_ids and key.removeprefix("-").isdecimal() and str(int(key)) == key:
            getattr(self.provider, self._tables[kind])[int(key)] = entity
        return self._index(entity)

    def link(self, entity: Any, name: str, item: str) -> None:
        if name == "groups" and hasattr(entity, "add_groups"):
            entity.add_groups([item])
        elif (items := getattr(entity, name)) is None:
            setattr(entity, name, [item])
        elif item not in items:
            items.append(item)

    def grant(self, index: int, is_role: bool, name: str, resource: int | None) -> None:
        holder = self.entities[index]
        give = holder.add_role if is_role else holder.add_permission
        if resource is None:
            give(name, apply_to_application=True)
        else:
            give(name, resources=[self.entities[resource]])

    def define_permission(self, name: str, types: list[str]) -> None:
        if name not in self.provider.custom_permissions:
            allowed = [templates.OAAPermission[each] for each in types]
            self.provider.add_custom_permission(name, allowed)

    def end_folding(self) -> None:
        self.entities.clear()
        self._indexes.clear()

    def free(self) -> None:
        for table in self._tables:
            getattr(self.provider, table, {}).clear()


def _enriched(provider: Any, key: str) -> Any:
    # An id may have colons, so the key cannot be taken apart for `add_entity`.
    entity = provider._enriched_entities[key] = templates.EnrichedEntity(key, key, key)
    entity._property_definitions = provider.property_definitions.entity_properties
    return entity


#: Each makes an entity with its id. The engine sets everything else afterwards.
_MAKERS: list[Callable[[Any, str], Any]] = [
    lambda provider, key: provider.add_local_user(None, unique_id=key),
    lambda provider, key: provider.add_local_group(None, unique_id=key),
    lambda provider, key: provider.add_local_role(None, unique_id=key),
    lambda provider, key: provider.add_resource(None, None, unique_id=key),
    lambda provider, key: provider.add_user(None, identity=key),
    lambda provider, key: provider.add_group(None, identity=key),
    lambda provider, key: provider.add_employee(key, key, key, key, key, True, key),
    lambda provider, key: provider.add_group(key, None, None),
    _enriched,
]


def kind_of(destination: str) -> int | None:
    """The engine's number for the entities of a source's `destination`."""
    is_hris = config.destination_type is DestinationType.HRIS
    group = "HrisGroup" if is_hris else "IdpGroup"
    name = {"User": "IdpUser", "Group": group, "EnrichedEntity": "Enriched"}.get(destination)
    return list(_KINDS).index(name or destination) if (name or destination) in _KINDS else None
