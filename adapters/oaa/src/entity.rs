//! The kinds of entity, and the attributes that Veza knows for each.

/// A kind of thing in a payload.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "Veza's names")]
pub enum Entity {
    LocalUser,
    LocalGroup,
    LocalRole,
    Resource,
    IdpUser,
    IdpGroup,
    Employee,
    HrisGroup,
    Enriched,
}

/// What a value is converted to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Text,
    /// Text of at most this many characters.
    Short(usize),
    Number,
    Bool,
    Time,
    /// A list of texts that is set whole.
    Texts,
    /// Texts that add up over rows. Each may name an entity of this kind.
    List(Option<Entity>),
    /// Text that is not written as JSON.
    Key,
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Need {
    Optional,
    Mapped,
    Filled,
}

/// A field of an entity that is no custom property.
#[derive(Clone, Copy, Debug)]
pub struct Attribute {
    /// Its key in the payload.
    pub name: &'static str,
    /// Its names in a mapping, if they differ from `name`.
    pub(crate) aliases: &'static [&'static str],
    pub(crate) form: Form,
    pub(crate) need: Need,
    /// The key of the object that its value, or each of its items, is wrapped in.
    pub(crate) wrapper: Option<&'static str>,
}

impl Attribute {
    pub(crate) const fn new(name: &'static str, form: Form) -> Self {
        Self { name, aliases: &[], form, need: Need::Optional, wrapper: None }
    }

    pub(crate) const fn needed(self, need: Need) -> Self {
        Self { need, ..self }
    }

    const fn mapped_as(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    const fn wrapped(self, key: &'static str) -> Self {
        Self { wrapper: Some(key), ..self }
    }

    pub(crate) fn columns(&self) -> &[&'static str] {
        if self.aliases.is_empty() { std::slice::from_ref(&self.name) } else { self.aliases }
    }
}

/// The slot of every entity's id.
pub(crate) const ID: usize = 0;
/// The slot of the name. An enriched entity has its type here.
pub(crate) const NAME: usize = 1;
pub(crate) const MOST_DESCRIPTION: usize = 256;
pub(crate) const MOST_PROPERTY: usize = 4096;

const fn text(name: &'static str) -> Attribute {
    Attribute::new(name, Form::Text)
}

const fn filled(name: &'static str) -> Attribute {
    text(name).needed(Need::Filled)
}

const fn flag(name: &'static str) -> Attribute {
    Attribute::new(name, Form::Bool)
}

const fn time(name: &'static str) -> Attribute {
    Attribute::new(name, Form::Time)
}

const fn list(name: &'static str, of: Option<Entity>) -> Attribute {
    Attribute::new(name, Form::List(of))
}

const UNIQUE_ID: Attribute = filled("id").mapped_as(&["unique_id"]);
const MAPPED_NAME: Attribute = text("name").needed(Need::Mapped);

const LOCAL_USER: &[Attribute] = &[
    UNIQUE_ID,
    MAPPED_NAME,
    text("email"),
    flag("is_active"),
    time("created_at"),
    time("last_login_at"),
    time("deactivated_at"),
    time("password_last_changed_at"),
    text("user_type"),
    list("identities", None),
    list("groups", Some(Entity::LocalGroup)),
    list("access_creds", None),
];
const LOCAL_GROUP: &[Attribute] = &[
    UNIQUE_ID,
    MAPPED_NAME,
    time("created_at"),
    list("identities", None),
    list("groups", Some(Entity::LocalGroup)),
];
const LOCAL_ROLE: &[Attribute] =
    &[UNIQUE_ID, MAPPED_NAME, list("permissions", None), list("roles", Some(Entity::LocalRole))];
const RESOURCE: &[Attribute] = &[
    UNIQUE_ID,
    MAPPED_NAME,
    filled("resource_type"),
    Attribute::new("description", Form::Short(MOST_DESCRIPTION)),
];
const IDP_USER: &[Attribute] = &[
    filled("identity"),
    MAPPED_NAME,
    text("email").needed(Need::Mapped),
    text("full_name"),
    text("department"),
    flag("is_active"),
    flag("is_guest"),
    text("manager_id"),
    text("identity_type"),
    list("groups", Some(Entity::IdpGroup)).wrapped("identity"),
];
const IDP_GROUP: &[Attribute] = &[
    filled("identity").mapped_as(&["identity", "unique_id"]),
    MAPPED_NAME,
    text("full_name"),
    flag("is_security_group"),
    list("groups", Some(Entity::IdpGroup)).wrapped("identity"),
];
const EMPLOYEE: &[Attribute] = &[
    UNIQUE_ID,
    filled("name"),
    filled("employee_number"),
    filled("first_name"),
    filled("last_name"),
    filled("employment_status"),
    flag("is_active").needed(Need::Filled),
    text("company"),
    text("preferred_name"),
    text("display_full_name"),
    text("canonical_name"),
    text("username"),
    text("email"),
    text("idp_id"),
    text("personal_email"),
    text("home_location"),
    text("work_location"),
    text("job_title"),
    time("start_date"),
    time("termination_date"),
    text("primary_time_zone"),
    list("employment_types", None),
    text("department").wrapped("id"),
    text("cost_center").wrapped("id"),
    list("groups", Some(Entity::HrisGroup)).wrapped("id"),
    list("managers", Some(Entity::Employee)).wrapped("id"),
];
const HRIS_GROUP: &[Attribute] =
    &[filled("id").mapped_as(&["unique_id", "identity"]), MAPPED_NAME, text("group_type")];
const ENRICHED: &[Attribute] =
    &[filled("id"), filled("type").mapped_as(&["entity_type"]), filled("data_source_id")];

impl Entity {
    /// Every kind, in the order of their discriminants.
    pub const ALL: [Self; 9] = [
        Self::LocalUser,
        Self::LocalGroup,
        Self::LocalRole,
        Self::Resource,
        Self::IdpUser,
        Self::IdpGroup,
        Self::Employee,
        Self::HrisGroup,
        Self::Enriched,
    ];

    /// Its attributes, by slot.
    pub fn attributes(self) -> &'static [Attribute] {
        match self {
            Self::LocalUser => LOCAL_USER,
            Self::LocalGroup => LOCAL_GROUP,
            Self::LocalRole => LOCAL_ROLE,
            Self::Resource => RESOURCE,
            Self::IdpUser => IDP_USER,
            Self::IdpGroup => IDP_GROUP,
            Self::Employee => EMPLOYEE,
            Self::HrisGroup => HRIS_GROUP,
            Self::Enriched => ENRICHED,
        }
    }

    pub(crate) fn slot(self, attribute: &str) -> Option<usize> {
        self.attributes().iter().position(|known| known.name == attribute)
    }

    /// The slot of the type that its properties are defined under.
    pub(crate) fn scope_slot(self) -> Option<usize> {
        self.slot("resource_type").or(self.slot("type"))
    }

    /// Whether a blank attribute is sent as `""` rather than left out.
    pub(crate) fn sends_blanks(self) -> bool {
        matches!(self, Self::LocalUser | Self::IdpUser | Self::IdpGroup | Self::HrisGroup)
    }

    pub(crate) fn is_person(self) -> bool {
        matches!(self, Self::LocalUser | Self::IdpUser | Self::Employee)
    }

    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::LocalUser | Self::IdpUser => "user",
            Self::LocalGroup | Self::IdpGroup | Self::HrisGroup => "group",
            Self::LocalRole => "role",
            Self::Resource => "resource",
            Self::Employee => "employee",
            Self::Enriched => "entity",
        }
    }
}
