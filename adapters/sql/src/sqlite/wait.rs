//! Every wait on a database. Each ends when the run stops, and a wait for a lock ends anyway.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use headrace_engine::{Context, Error, Result};
use rusqlite::{Connection, ErrorCode};

/// How often a wait looks whether the run is stopping.
pub(super) const POLL: Duration = Duration::from_millis(20);
const LOCK_PATIENCE: Duration = Duration::from_secs(10);

/// Runs `sql`, which takes a lock, waiting for other programs to let go of theirs.
pub(super) fn for_lock(connection: &Connection, context: &Context, sql: &str) -> Result<()> {
    let deadline = Instant::now() + LOCK_PATIENCE;
    loop {
        match connection.execute_batch(sql) {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) => {}
            outcome => return Ok(outcome?),
        }
        context.check_running()?;
        if Instant::now() >= deadline {
            let seconds = LOCK_PATIENCE.as_secs();
            return Err(Error::new(format_args!("the database is still locked after {seconds} s"))
                .with_help("end the transaction that another program has open on it"));
        }
        thread::sleep(POLL);
    }
}

/// Runs `work`, and interrupts its statements if the run stops meanwhile.
pub(super) fn interruptibly<T>(
    connection: &Connection,
    context: &Context,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let handle = connection.get_interrupt_handle();
    let outcome = thread::scope(|scope| {
        let (_working, ended) = mpsc::channel::<()>();
        scope.spawn(move || {
            while ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                if context.check_running().is_err() {
                    handle.interrupt();
                }
            }
        });
        work()
    });
    outcome.map_err(|error| {
        let code = error.cause().and_then(rusqlite::Error::sqlite_error_code);
        if code == Some(ErrorCode::OperationInterrupted) { Error::interrupted() } else { error }
    })
}

/// How many of a run's sources and sinks are still moving rows of one file.
#[derive(Default)]
struct Unfinished(AtomicUsize);

/// One source's or sink's part in that count. A writer locks the file only once it is zero, so
/// it never waits for a reader that is waiting for it.
pub(super) struct Streaming(Arc<Unfinished>);

impl Streaming {
    pub(super) fn begin(context: &Context, file: &str) -> Self {
        let unfinished = context.shared::<Unfinished>(file);
        unfinished.0.fetch_add(1, SeqCst);
        Self(unfinished)
    }

    /// Ends this part, and waits until the others have ended too.
    pub(super) fn end_together(self, context: &Context) -> Result<()> {
        let unfinished = self.0.clone();
        drop(self);
        while unfinished.0.load(SeqCst) > 0 {
            context.check_running()?;
            thread::sleep(POLL);
        }
        context.check_running()
    }
}

impl Drop for Streaming {
    fn drop(&mut self) {
        self.0.0.fetch_sub(1, SeqCst);
    }
}
