//! The contract of a batch hook.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::{Batch, Result, Store};

/// What happens when a hook's `execute` fails.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum OnError {
    /// The run stops and publishes nothing.
    #[default]
    Fail,
    /// The batch's rows go to the node's rejects and the run goes on.
    Reject,
}

/// Changes, drops, adds or rejects rows, one batch at a time. One instance serves every thread.
pub trait BaseHook: Send + Sync {
    /// Runs once, before any data, on the thread that called `run`, with the run's global store.
    fn setup(&mut self, _store: &mut Store) -> Result<()> {
        Ok(())
    }

    /// Runs for every batch, empty ones too, on many threads at once and in any order.
    ///
    /// The store is new for each batch and shared by the node's hooks. Send bad rows to
    /// [`Batch::reject`]; an `Err` or a panic is handled as [`on_error`](Self::on_error) says.
    fn execute(&self, batch: Batch, store: &mut Store) -> Result<Batch>;

    /// Runs once if `setup` succeeded: after success, an error, a panic or Ctrl-C, and before
    /// anything is published. An error here keeps the output from being published.
    fn teardown(&mut self, _store: &mut Store) -> Result<()> {
        Ok(())
    }

    /// The name that errors and logs use. The default is the type's.
    fn name(&self) -> &str {
        let path = std::any::type_name::<Self>();
        let path = path.split('<').next().unwrap_or(path);
        path.rsplit("::").next().unwrap_or(path)
    }

    /// Lower runs first; ties keep their declared order.
    fn priority(&self) -> i32 {
        50
    }

    /// What happens when `execute` fails.
    fn on_error(&self) -> OnError {
        OnError::Fail
    }

    /// True if `execute` waits for a file, a socket, a database or a lock. It then runs on
    /// threads of its own and leaves the compute threads free.
    fn blocking(&self) -> bool {
        false
    }

    /// How many batches a blocking hook works on at once. The default is the run's thread count.
    fn concurrency(&self) -> Option<usize> {
        None
    }

    /// True if `execute` must see one batch at a time, in input order. It then runs on the thread
    /// that called `run`, like `setup` and `teardown`, and may block.
    fn in_order(&self) -> bool {
        false
    }

    /// True if it must see every row, as a count does. On a cluster it then runs on the driver.
    fn needs_all_rows(&self) -> bool {
        false
    }

    /// True if `execute` may be given an empty batch before `setup`, and then returns the columns
    /// that it makes of any batch with that header. `headrace check` finds missing columns so.
    #[doc(hidden)]
    fn can_rehearse(&self) -> bool {
        false
    }
}

impl<H: BaseHook + ?Sized> BaseHook for Box<H> {
    fn setup(&mut self, store: &mut Store) -> Result<()> {
        (**self).setup(store)
    }

    fn execute(&self, batch: Batch, store: &mut Store) -> Result<Batch> {
        (**self).execute(batch, store)
    }

    fn teardown(&mut self, store: &mut Store) -> Result<()> {
        (**self).teardown(store)
    }

    fn name(&self) -> &str {
        (**self).name()
    }

    fn priority(&self) -> i32 {
        (**self).priority()
    }

    fn on_error(&self) -> OnError {
        (**self).on_error()
    }

    fn blocking(&self) -> bool {
        (**self).blocking()
    }

    fn concurrency(&self) -> Option<usize> {
        (**self).concurrency()
    }

    fn in_order(&self) -> bool {
        (**self).in_order()
    }

    fn needs_all_rows(&self) -> bool {
        (**self).needs_all_rows()
    }

    fn can_rehearse(&self) -> bool {
        (**self).can_rehearse()
    }
}
