//! What happens to a finished payload: it is staged in a file, checked, then saved, printed and
//! pushed. Staging changes nothing outside, so every payload is staged before any is sent.

mod check;
mod csv;
mod guards;
mod staging;

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;
use std::sync::Arc;

pub use check::check_payload;
pub(crate) use check::warn_of_dangling;
pub use csv::CsvPush;
pub use guards::{Guards, Percent};
use headrace_engine::{Error, Result};
use headrace_files::StagedFile;
use headrace_http::client::Stop;
use schemars::JsonSchema;
use serde::Deserialize;
pub use staging::StreamingPush;

use crate::veza::{Route, Veza, encoded_icon};
use crate::{App, Fold, Tenant};

const PART_SIZE: u64 = 50_000_000;

/// What becomes of the payload. The command line has a flag for each.
#[derive(Clone, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PushOptions {
    /// Makes no call to Veza.
    pub no_push: Option<bool>,
    /// Checks the key and the guards, and changes nothing in Veza.
    pub dry_run: Option<bool>,
    /// Writes the payload to stdout.
    pub print_json: Option<bool>,
    /// Writes the payload to `<datasource>-<YYYYmmdd-HHMMSS>.json` in the working directory.
    pub save_json: Option<bool>,
    /// Asks Veza to parse the push ahead of others.
    pub priority_push: Option<bool>,
    /// Builds only this data source.
    pub datasource: Option<String>,
}

impl PushOptions {
    /// Takes from `fallback` what is not set here.
    #[must_use]
    pub fn or(self, fallback: Self) -> Self {
        Self {
            no_push: self.no_push.or(fallback.no_push),
            dry_run: self.dry_run.or(fallback.dry_run),
            print_json: self.print_json.or(fallback.print_json),
            save_json: self.save_json.or(fallback.save_json),
            priority_push: self.priority_push.or(fallback.priority_push),
            datasource: self.datasource.or(fallback.datasource),
        }
    }
}

/// A payload in a file, ready to be sent.
pub struct Staged {
    /// The data source that it is for.
    pub datasource: String,
    /// Its JSON.
    pub file: File,
}

/// Veza's word that it has a payload.
pub struct Receipt {
    /// The data source's id in Veza.
    pub datasource_id: String,
    /// Veza's answer, as JSON.
    pub response: String,
}

/// Takes the payloads of one provider to where they should go.
pub struct Delivery {
    /// The provider.
    pub app: Arc<App>,
    /// What the run was asked to do.
    pub options: PushOptions,
    /// What keeps a bad snapshot from being pushed.
    pub guards: Guards,
    /// Present with `sqlite_streaming_push`.
    pub streaming: Option<StreamingPush>,
    /// Whether a payload of more than one part goes in parts even if it would fit compressed.
    pub enable_multipart: bool,
    tenant: Box<dyn Fn() -> Result<Tenant> + Send + Sync>,
    veza: Option<Veza>,
}

impl Delivery {
    /// `tenant` is asked only if Veza is needed.
    pub fn new(
        app: Arc<App>,
        options: PushOptions,
        tenant: impl Fn() -> Result<Tenant> + Send + Sync + 'static,
    ) -> Self {
        let (guards, tenant) = (Guards::default(), Box::new(tenant));
        Self { app, options, guards, streaming: None, enable_multipart: false, tenant, veza: None }
    }

    /// Signs in, unless Veza is not needed.
    pub fn open(&mut self, stop: impl Into<Stop>) -> Result<()> {
        if self.options.no_push != Some(true) {
            let tenant = (self.tenant)()?;
            tenant.icon.as_ref().map(encoded_icon).transpose()?;
            self.veza = Some(Veza::connect(&tenant, stop.into())?);
        }
        Ok(())
    }

    /// Stages the payload that `write` writes. With `free_memory`, `free` is called after that.
    pub fn stage<P>(
        &self,
        datasource: &str,
        payload: &mut P,
        write: impl FnOnce(&P, &mut dyn Write) -> Result<()>,
        free: impl FnOnce(&mut P) -> Result<()>,
    ) -> Result<Staged> {
        let staged = match &self.streaming {
            Some(streaming) => streaming.stage(datasource, payload, write, free),
            None => tempfile::tempfile()
                .map_err(Error::from)
                .and_then(|mut file| write(payload, &mut file).map(|()| file)),
        };
        let file = staged.map_err(|error| error.context("cannot write the payload"))?;
        Ok(Staged { datasource: datasource.to_owned(), file })
    }

    /// Fails if the payload must not be pushed. With no push in view, nothing is refused.
    pub fn guard(&self, staged: &Staged, fold: &Fold) -> Result<()> {
        if self.veza.is_none() {
            return Ok(());
        }
        check_name(&self.app.config.name).and(check_name(&staged.datasource))?;
        let people = if self.guards.allow_empty { Ok(()) } else { fold.expect_people() };
        (people.and_then(|()| self.guards.check_shrinkage(staged)))
            .map_err(|error| error.context(format_args!("`{}` is not pushed", staged.datasource)))
    }

    /// False if all that can happen to a payload is to be printed.
    pub(crate) fn needs_file(&self) -> bool {
        self.veza.is_some() || self.streaming.is_some() || self.options.save_json == Some(true)
    }

    /// Prints what `write` writes, if the run is to print.
    pub(crate) fn print<W: Write>(
        &self,
        stdout: &mut W,
        write: impl FnOnce(&mut W) -> Result<()>,
    ) -> Result<()> {
        if self.options.print_json != Some(true) {
            return Ok(());
        }
        let printed = write(stdout).and_then(|()| Ok(writeln!(stdout).and(stdout.flush())?));
        printed.or_else(|error| match error.cause().map(io::Error::kind) {
            // A reader that has seen enough is no reason to leave out the push.
            Some(io::ErrorKind::BrokenPipe) => Ok(()),
            _ => Err(error.context("cannot write stdout")),
        })
    }

    /// Saves, prints and pushes. `progress` hears how many bytes are pushed, and of how many.
    pub fn send(
        &self,
        staged: &Staged,
        stdout: &mut impl Write,
        progress: &dyn Fn(u64, u64),
    ) -> Result<Option<Receipt>> {
        let Staged { datasource, file } = staged;
        if self.options.save_json == Some(true) {
            let time = chrono::Local::now().format("%Y%m%d-%H%M%S");
            let name = format!("{}-{time}.json", file_name(datasource));
            save(file, Path::new(&name))?;
            tracing::info!("saved {name}");
        }
        self.print(stdout, |out| Ok(copy(file, out)?))?;
        let (Some(veza), name) = (&self.veza, &self.app.config.name) else { return Ok(None) };
        let bytes = file.metadata()?.len();
        if self.options.dry_run == Some(true) {
            let provider =
                if veza.find(&[], name)?.is_some() { "provider" } else { "new provider" };
            tracing::info!(
                "dry run: {bytes} bytes would go to `{datasource}` of the {provider} `{name}`"
            );
            return Ok(None);
        }
        let provider = veza.provider(&self.app)?;
        let datasource_id = veza.datasource(&provider, datasource)?;
        let route = Route {
            provider: &provider,
            datasource: &datasource_id,
            priority: self.options.priority_push == Some(true),
            part_size: self.streaming.as_ref().map_or(PART_SIZE, StreamingPush::part_size),
            in_parts: self.streaming.is_some() || (self.enable_multipart && bytes > PART_SIZE),
        };
        self.streaming.iter().for_each(|_| staging::log_memory("before push"));
        let answer = (veza.push(&route, file, &|done| progress(done, bytes)))
            .map_err(|error| error.context(format_args!("cannot push `{datasource}`")))?;
        self.streaming.iter().for_each(|_| staging::log_memory("after push"));
        tracing::info!("pushed {bytes} bytes to `{datasource}` of the provider `{name}`");
        if let Some(baseline) = self.guards.baseline_of(datasource) {
            save(file, &baseline).map_err(|error| error.context("Veza has the payload"))?;
        }
        Ok(Some(Receipt { datasource_id, response: answer.to_string() }))
    }
}

fn check_name(name: &str) -> Result<()> {
    const MARKS: &str = " @#$%&*:()!,_'\"=.-";
    match name.chars().find(|letter| !letter.is_ascii_alphanumeric() && !MARKS.contains(*letter)) {
        Some(letter) => {
            Err(Error::new(format_args!("Veza refuses `{letter}` in the name `{name}`"))
                .with_help(format_args!("use ASCII letters, digits, spaces and{MARKS}")))
        }
        None => Ok(()),
    }
}

/// A data source's name never picks the folder.
fn file_name(datasource: &str) -> String {
    datasource.replace(['/', '\\'], "_")
}

fn copy(mut file: &File, to: &mut impl Write) -> io::Result<()> {
    file.rewind()?;
    io::copy(&mut file, to).map(drop)
}

fn save(file: &File, path: &Path) -> Result<()> {
    let saved = std::path::absolute(path).and_then(|path| {
        let mut staged = StagedFile::create(&path)?;
        copy(file, &mut staged)?;
        staged.sync()?;
        staged.publish()
    });
    saved.map_err(|error| {
        Error::from(error).context(format_args!("cannot write {}", path.display()))
    })
}
