//! Where the shards of one run leave their files for the driver.

use std::path::Path;
use std::time::{SystemTime, UNIX_EPOCH};

use headrace_engine::{Error, Result};

use crate::output::StagedFolder;
use crate::remote::{Object, Variables, url_in};

/// A new hidden folder, on disk or in an object store. Dropping it removes what it holds.
pub struct Workspace {
    path: String,
    variables: Variables,
    on_disk: Option<StagedFolder>,
}

impl Workspace {
    /// Makes one in `place`. With no `variables`, a store's settings are the process's.
    pub fn create_in(place: &str, variables: Option<Vec<(String, String)>>) -> Result<Self> {
        if let Some(url) = url_in(Path::new(place)) {
            let now = SystemTime::now().duration_since(UNIX_EPOCH)?.as_nanos();
            let (url, process) = (url.trim_end_matches('/'), std::process::id());
            let path = format!("{url}/.headrace-staging.{now:x}-{process}");
            return Ok(Self { path, variables, on_disk: None });
        }
        let folder = std::path::absolute(place).and_then(|place| StagedFolder::create_in(&place));
        let folder = folder
            .map_err(|error| Error::from(error).context(format_args!("cannot stage in {place}")))?;
        Ok(Self { path: folder.path().display().to_string(), variables, on_disk: Some(folder) })
    }

    /// Its absolute path or URL.
    pub fn path(&self) -> &str {
        &self.path
    }
}

impl Drop for Workspace {
    fn drop(&mut self) {
        if self.on_disk.is_none()
            && let Err(error) = Object::named(&self.path, &self.variables)
                .and_then(|folder| folder.remove_children(|_| true))
        {
            tracing::warn!("{error}");
        }
    }
}
