//! The lifecycle events of a run, and who listens to them.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::sync::Arc;

use headrace_engine::{Error, Result};

use super::catalog::Catalog;
use super::declared::{Declared, Level};
use crate::Scope;

pub(super) type Listener = Arc<dyn Fn(&mut Occasion) -> Result<()> + Send + Sync>;
type RunSql<'a> = &'a dyn Fn(&str) -> Result<()>;

/// A point in a run. Sources stream side by side, so their events interleave, on several threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Event {
    /// Once, before unset variables are judged and anything is opened.
    PreRun,
    /// Before a source is opened.
    PreFetch,
    /// When a source has connected to its database, before its query.
    PostDbConnect,
    /// Before a source's first row goes from `stream_transforms` to its field mapping and `hooks`.
    PreTransform,
    /// After a source's last row has left those.
    PostTransform,
    /// Before a source's rows become OAA entities.
    PreCreateOaa,
    /// Before a data source's payload is pushed, printed or saved.
    PrePushOaa,
    /// After that, whether or not it was pushed.
    PostPushOaa,
}

/// As the documentation spells it, such as `PRE_RUN`.
impl Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::PreRun => "PRE_RUN",
            Self::PreFetch => "PRE_FETCH",
            Self::PostDbConnect => "POST_DB_CONNECT",
            Self::PreTransform => "PRE_TRANSFORM",
            Self::PostTransform => "POST_TRANSFORM",
            Self::PreCreateOaa => "PRE_CREATE_OAA",
            Self::PrePushOaa => "PRE_PUSH_OAA",
            Self::PostPushOaa => "POST_PUSH_OAA",
        })
    }
}

/// One occurrence of an [`Event`], as a listener sees it.
pub struct Occasion<'a> {
    event: Event,
    scope: &'a Scope,
    source: Option<&'a str>,
    connection: Option<&'a str>,
    datasource: Option<&'a str>,
    response: Option<&'a str>,
    database: Option<RunSql<'a>>,
    is_skipped: bool,
}

impl<'a> Occasion<'a> {
    pub(super) fn new(event: Event, scope: &'a Scope) -> Self {
        Self {
            event,
            scope,
            source: None,
            connection: None,
            datasource: None,
            response: None,
            database: None,
            is_skipped: false,
        }
    }

    /// What is happening.
    pub fn event(&self) -> Event {
        self.event
    }

    /// The pipeline file's folder and variables.
    pub fn scope(&self) -> &Scope {
        self.scope
    }

    /// The source that the event is about, if any.
    pub fn source(&self) -> Option<&str> {
        self.source
    }

    /// That source's connection, if it has one.
    pub fn connection(&self) -> Option<&str> {
        self.connection
    }

    /// The data source, before and after a push.
    pub fn datasource(&self) -> Option<&str> {
        self.datasource
    }

    /// Veza's answer as JSON, after a push that was made.
    pub fn response(&self) -> Option<&str> {
        self.response
    }

    /// Sets a variable for this run, and keeps its value out of errors. `${name}` in the file gets
    /// only what is set at [`Event::PreRun`].
    pub fn set_variable(&self, name: &str, value: &str) {
        self.scope.env.supply(name, value);
    }

    /// Runs statements in the source's database session. Fails except at [`Event::PostDbConnect`].
    pub fn execute_sql(&self, sql: &str) -> Result<()> {
        self.database.ok_or_else(|| Error::new("this event has no database"))?(sql)
    }

    /// Leaves out this source's entities, at [`Event::PreCreateOaa`], or this data source's push,
    /// at [`Event::PrePushOaa`]. Fails at any other event.
    pub fn skip(&mut self) -> Result<()> {
        self.is_skipped = matches!(self.event, Event::PreCreateOaa | Event::PrePushOaa);
        if self.is_skipped { Ok(()) } else { Err(Error::new("this event cannot be skipped")) }
    }
}

#[derive(Clone)]
struct Bound {
    event: Event,
    /// A common hook's name.
    name: Option<String>,
    level: Level,
    listen: Listener,
}

/// The listeners of one run. Cheap to clone.
#[derive(Clone, Default)]
pub(crate) struct Events {
    scope: Scope,
    connection_of: Arc<HashMap<String, String>>,
    listeners: Arc<Vec<Bound>>,
}

impl Events {
    pub(super) fn new(
        scope: &Scope,
        connection_of: HashMap<String, String>,
        catalog: &Catalog,
    ) -> Self {
        let listeners = catalog.listeners.iter().cloned();
        let listeners = listeners.map(|(event, listen)| Bound {
            event,
            name: None,
            level: Level::File,
            listen,
        });
        Self {
            scope: scope.clone(),
            connection_of: connection_of.into(),
            listeners: Arc::new(listeners.collect()),
        }
    }

    pub(super) fn add(&mut self, event: Event, hook: &Declared, listen: Option<Listener>) {
        let (name, level) = (Some(hook.name.clone()), hook.level.clone());
        let bound = listen.map(|listen| Bound { event, name, level, listen });
        Arc::make_mut(&mut self.listeners).extend(bound);
    }

    pub(super) fn connection_of(&self, source: &str) -> Option<&str> {
        self.connection_of.get(source).map(String::as_str)
    }

    /// Whether anything listens to `event` for `source`.
    pub(super) fn is_heard(&self, event: Event, source: &str) -> bool {
        self.listening(event, Some(source)).next().is_some()
    }

    /// Announces an event of `source`. False if a listener wants it skipped.
    pub(crate) fn of_source(&self, event: Event, source: &str) -> Result<bool> {
        self.fire(self.about(event, source))
    }

    /// Announces an event of a push. False if a listener wants it skipped.
    pub(crate) fn of_push(
        &self,
        event: Event,
        datasource: &str,
        response: Option<&str>,
    ) -> Result<bool> {
        self.fire(Occasion {
            datasource: Some(datasource),
            response,
            ..Occasion::new(event, &self.scope)
        })
    }

    pub(crate) fn connected(&self, source: &str, database: RunSql) -> Result<()> {
        let occasion = self.about(Event::PostDbConnect, source);
        self.fire(Occasion { database: Some(database), ..occasion }).map(drop)
    }

    fn about<'a>(&'a self, event: Event, source: &'a str) -> Occasion<'a> {
        let connection = self.connection_of(source);
        Occasion { source: Some(source), connection, ..Occasion::new(event, &self.scope) }
    }

    fn listening(&self, event: Event, source: Option<&str>) -> impl Iterator<Item = &Bound> {
        self.listeners.iter().filter(move |bound| {
            bound.event == event
                && source.is_none_or(|name| bound.level.covers(name, self.connection_of(name)))
        })
    }

    fn fire(&self, mut occasion: Occasion) -> Result<bool> {
        for bound in self.listening(occasion.event, occasion.source) {
            call(&bound.listen, bound.name.as_deref(), &mut occasion)?;
        }
        Ok(!occasion.is_skipped)
    }
}

/// Calls one listener, and names it in its error.
pub(super) fn call(listen: &Listener, name: Option<&str>, occasion: &mut Occasion) -> Result<()> {
    listen(occasion).map_err(|error| match name {
        Some(name) => error.context(format_args!("common hook `{name}`")),
        None => error.context(format_args!("at {}", occasion.event)),
    })
}
