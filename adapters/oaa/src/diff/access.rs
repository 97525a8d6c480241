//! Access, cut into single grants: one group, or one role or permission in one place.

use serde::Serialize;
use serde_json::Value;

use super::value::text_of;

/// A list of access, what its items grant, and the key that names that in an item.
const LISTS: [(&str, &str, &str); 7] = [
    ("groups", "group", "identity"),
    ("roles", "role", "id"),
    ("permissions", "permission", "id"),
    ("access_creds", "access_creds", "id"),
    ("role_assignments", "role", "role"),
    ("application_permissions", "permission", "permission"),
    ("app_assignments", "app", "app_id"),
];

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub(super) struct Grant {
    /// Such as `group` or `role`.
    pub(super) access: String,
    pub(super) target: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) application: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) resource: Option<String>,
    /// Whatever else the item says, as JSON text.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) details: Option<String>,
}

pub(super) fn is_access(field: &str) -> bool {
    LISTS.iter().any(|(list, ..)| *list == field)
}

/// The grants in the canonical value of `field`.
pub(super) fn grants(field: &str, list: Value) -> impl Iterator<Item = Grant> {
    let known = LISTS.iter().find(|(list, ..)| *list == field);
    let (access, key) = known.map_or((field, "id"), |&(_, access, key)| (access, key));
    into_items(list).into_iter().flat_map(move |item| grants_of(access, key, item))
}

fn into_items(list: Value) -> Vec<Value> {
    match list {
        Value::Null => Vec::new(),
        Value::Array(items) => items,
        lone => vec![lone],
    }
}

fn grants_of(access: &str, key: &str, item: Value) -> Vec<Grant> {
    let plain = |target| Grant {
        access: access.to_owned(),
        target: text_of(target),
        application: None,
        resource: None,
        details: None,
    };
    let Value::Object(mut item) = item else { return vec![plain(item)] };
    let target = item.shift_remove(key).or_else(|| item.shift_remove("id")).unwrap_or_default();
    let application = item.shift_remove("application").map(text_of);
    let resources = into_items(item.shift_remove("resources").unwrap_or_default());
    let is_everywhere = item.shift_remove("apply_to_application").is_some_and(|flag| flag == true);
    if application.is_some() && !is_everywhere && resources.is_empty() {
        item.insert("apply_to_application".to_owned(), false.into());
    }
    let details = (!item.is_empty()).then(|| Value::Object(item).to_string());
    let whole = Grant { application, details, ..plain(target) };
    let on = |resource| Grant { resource: Some(text_of(resource)), ..whole.clone() };
    let mut grants: Vec<_> = resources.into_iter().map(on).collect();
    if is_everywhere || grants.is_empty() {
        grants.push(whole);
    }
    grants
}
