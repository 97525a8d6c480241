"""The enums that sources and configs carry."""

from enum import Enum


class VezaObjectType(str, Enum):
    """A source's `destination`."""

    NONE = "None"
    LocalUser = "LocalUser"
    LocalGroup = "LocalGroup"
    LocalRole = "LocalRole"
    Resource = "Resource"
    User = "User"
    Group = "Group"
    Employee = "Employee"
    EnrichedEntity = "EnrichedEntity"
    GroupMembership = "GroupMembership"
    RoleAssignment = "RoleAssignment"
    PermissionAssignment = "PermissionAssignment"
    RolePermission = "RolePermission"


class SourceType(str, Enum):
    """`NONE` also stands for the kinds of source that only headrace has."""

    NONE = "NONE"
    CSV = "CSV"
    CSV_PUSH = "CSV_PUSH"
    API = "API"
    VEZA_API = "VEZA_API"
    SOURCE = "SOURCE"
    CUSTOM = "CUSTOM"
    COMMON = "COMMON"


class DestinationType(str, Enum):
    CUSTOM_APP = "CUSTOM_APP"
    IDP = "IDP"
    HRIS = "HRIS"
    ENTITY_ENRICHMENT = "ENTITY_ENRICHMENT"


class Method(str, Enum):
    GET = "GET"
    POST = "POST"
    PUT = "PUT"
    PATCH = "PATCH"
    DELETE = "DELETE"
