//! Files in S3, Google Cloud Storage and Azure, named by URL.

#[cfg_attr(not(feature = "cloud"), path = "absent.rs")]
mod store;

use std::path::Path;

pub(crate) use store::{Object, Upload};

/// The variables that say how to reach a store. `None` stands for the process's own.
pub(crate) type Variables = Option<Vec<(String, String)>>;

/// `path` as text, if it is the URL of an object.
pub(crate) fn url_in(path: &Path) -> Option<&str> {
    const SCHEMES: [&str; 9] = ["s3", "s3a", "gs", "gcs", "az", "adl", "azure", "abfs", "abfss"];
    let url = path.to_str()?;
    SCHEMES.contains(&&*url.split_once("://")?.0.to_lowercase()).then_some(url)
}

/// Removes the object at `url`, if there is one.
pub fn remove_object(url: &str) -> headrace_engine::Result<()> {
    Object::named(url, &None)?.remove()
}
