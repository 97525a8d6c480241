//! Sends a payload: in one compressed request if that fits, else in parts.

use std::fs::File;
use std::io::{Read, Seek, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use flate2::Compression;
use flate2::write::GzEncoder;
use headrace_engine::{Error, Result};
use headrace_http::client::Request;
use serde_json::{Value, json};

use super::Veza;

/// The most bytes whose base64 Veza takes in one request.
const MOST_SINGLE: usize = 75_000_000;

/// Where a payload goes, and how.
pub(crate) struct Route<'a> {
    pub(crate) provider: &'a str,
    pub(crate) datasource: &'a str,
    pub(crate) priority: bool,
    pub(crate) part_size: u64,
    /// Whether to send parts even if one request would do.
    pub(crate) in_parts: bool,
}

impl Veza {
    /// Returns Veza's answer. `progress` hears how many bytes are done.
    pub(crate) fn push(
        &self,
        route: &Route,
        mut file: &File,
        progress: &dyn Fn(u64),
    ) -> Result<Value> {
        file.rewind()?;
        let compressed = if route.in_parts { None } else { compress(file, progress)? };
        let mut members = if route.priority { json!({ "priority_push": true }) } else { json!({}) };
        let answer = match compressed {
            Some(data) => {
                members["id"] = route.provider.into();
                members["data_source_id"] = route.datasource.into();
                members["compression_type"] = "GZIP".into();
                self.post_data(route, "push", &members, ("json_data", &data))?
            }
            None => self.push_parts(route, file, members, progress)?,
        };
        warn_of(&answer);
        Ok(answer)
    }

    pub(crate) fn push_csv(&self, route: &Route, csv: &[u8]) -> Result<()> {
        if csv.len() > MOST_SINGLE {
            return Err(Error::new("Veza takes at most 75 MB of CSV"));
        }
        let members = json!({ "id": route.provider, "data_source_id": route.datasource });
        self.post_data(route, "push_csv", &members, ("csv_data", csv))
            .map(|answer| warn_of(&answer))
    }

    fn push_parts(
        &self,
        route: &Route,
        mut file: &File,
        mut last: Value,
        progress: &dyn Fn(u64),
    ) -> Result<Value> {
        let post = |body: &Value| self.send(self.request(route, "parts").json(body));
        let upload = post(&json!({ "operation": "start" }))?["upload_id"].take();
        let (mut parts, mut part) = (0, Vec::new());
        file.rewind()?;
        while file.take(route.part_size).read_to_end(&mut part)? > 0 {
            parts += 1;
            let members =
                json!({ "operation": "upload", "upload_id": upload, "sequence_number": parts });
            self.post_data(route, "parts", &members, ("data", &part))?;
            progress(file.stream_position()?);
            part.clear();
        }
        last["operation"] = "complete".into();
        last["upload_id"] = upload;
        last["sequence_count"] = parts.into();
        post(&last)
    }

    fn request(&self, route: &Route, verb: &str) -> Request {
        let action = format!("{}:{verb}", route.datasource);
        Request::post(self.url(&[route.provider, "datasources", &action]))
    }

    /// Posts `members` and one more, the base64 of `data`, which is written straight into the body.
    fn post_data(
        &self,
        route: &Route,
        verb: &str,
        members: &Value,
        (key, data): (&str, &[u8]),
    ) -> Result<Value> {
        let mut body = members.to_string();
        body.pop();
        body.reserve(data.len().div_ceil(3) * 4 + 64);
        body += &format!(",\"{key}\":\"");
        BASE64_STANDARD.encode_string(data, &mut body);
        body += "\"}";
        self.send(self.request(route, verb).body("application/json", body))
    }
}

/// `None` as soon as it is clear that one request cannot hold it.
fn compress(mut file: &File, progress: &dyn Fn(u64)) -> Result<Option<Vec<u8>>> {
    let (mut gzip, mut chunk) = (GzEncoder::new(Vec::new(), Compression::new(3)), vec![0; 1 << 20]);
    while let read @ 1.. = file.read(&mut chunk)? {
        gzip.write_all(&chunk[..read])?;
        progress(file.stream_position()?);
        if gzip.get_ref().len() > MOST_SINGLE {
            return Ok(None);
        }
    }
    Ok(Some(gzip.finish()?).filter(|data| data.len() <= MOST_SINGLE))
}

fn warn_of(answer: &Value) {
    for warning in answer["warnings"].as_array().into_iter().flatten() {
        tracing::warn!("Veza: {}", warning["message"].as_str().unwrap_or(&warning.to_string()));
    }
}
