//! The contracts of sources, stages and sinks. Each runs on a thread of its own and may wait.

use std::sync::Arc;

use arrow::datatypes::SchemaRef;

use crate::{Batch, Context, Feed, InParts, Input, Reject, Result};

/// Where rows come from. A source is read once, however many nodes use it.
pub trait Source: Send {
    /// Checks that the input exists, on the thread that called `run`, before any sink is opened.
    fn open(&mut self, _context: &Context) -> Result<()> {
        Ok(())
    }

    /// Sends every row to `feed`, in order, and passes on the feed's errors: they mean that the
    /// run is stopping. With columns but no rows, it sends one empty batch.
    fn read(&mut self, feed: &mut Feed) -> Result<()>;

    /// True for a source that mostly waits, such as a web API. It is read at once, to disk if need
    /// be, where another source would wait for its turn in a union or a join.
    fn reads_ahead(&self) -> bool {
        false
    }

    /// The header of each of its tables, if all can be learnt before the run without fetching.
    fn headers(&self) -> Option<Vec<SchemaRef>> {
        None
    }

    /// True if `read` goes on until the run is stopped. Every sink is then flushed after each batch.
    fn is_endless(&self) -> bool {
        false
    }

    /// True if [`keep_share`](Self::keep_share) works, so that a cluster can split it.
    #[doc(hidden)]
    fn can_share(&self) -> bool {
        false
    }

    /// Before `open`: from now on it reads only share `index` of `count`. One after another, the
    /// shares are exactly its rows.
    #[doc(hidden)]
    fn keep_share(&mut self, _index: usize, _count: usize) {}
}

/// A step that needs more than one batch at a time, such as a sort or a join.
pub trait Stage: Send {
    /// The name that errors and logs use.
    fn name(&self) -> &str;

    /// Other nodes that it reads.
    fn side_inputs(&self) -> Vec<String> {
        Vec::new()
    }

    /// Reads `input` and the side inputs and sends the result to `feed`. Inputs can be read in
    /// any order without deadlock, provided that each is read to its end before the next.
    fn run(&mut self, input: Input, sides: Vec<Input>, feed: &mut Feed) -> Result<()>;

    /// False if it gives the same result for the shares of its main input as for the whole.
    #[doc(hidden)]
    fn needs_all_rows(&self) -> bool {
        true
    }

    /// Before the run: the columns that it makes of these empty batches, if that can be known.
    /// It fails as the run would if a column is missing.
    #[doc(hidden)]
    fn rehearse(&mut self, _input: Batch, _sides: Vec<Batch>) -> Result<Option<Batch>> {
        Ok(None)
    }
}

/// Does a sink's CPU work on the compute threads, in any order, and leaves the result with
/// [`Batch::attach`] for [`Sink::write`].
pub type Encoder = Arc<dyn Fn(&mut Batch) -> Result<()> + Send + Sync>;

/// Where rows go. A sink writes aside and changes its target only in `commit`; dropped before
/// that, it leaves the target as it was and removes what it wrote.
pub trait Sink: Send {
    /// Identifies what `commit` replaces. Two sinks with one target are refused.
    fn target(&self) -> Option<String> {
        None
    }

    /// Gets ready to write, on the thread that called `run`, before any data.
    fn open(&mut self, _context: &Context) -> Result<()> {
        Ok(())
    }

    /// Asked for once, after `open`.
    fn encoder(&self) -> Option<Encoder> {
        None
    }

    /// Says that the batches to come are from the input at `index`. Called once for each input.
    fn start_input(&mut self, _index: usize) -> Result<()> {
        Ok(())
    }

    /// Takes the batches in input order. They may be empty, and their columns may differ.
    fn write(&mut self, batch: Batch) -> Result<()>;

    /// True if [`flush`](Self::flush) works, so that it can take a source that never ends.
    fn streams(&self) -> bool {
        false
    }

    /// Publishes the rows so far, for good.
    fn flush(&mut self) -> Result<()> {
        Ok(())
    }

    /// Follows the last batch: does everything that can fail, short of publishing.
    fn prepare(&mut self) -> Result<()> {
        Ok(())
    }

    /// True for a sink that can find bad rows among those it has taken.
    fn rejects_rows(&self) -> bool {
        false
    }

    /// Hands over the bad rows found so far, each with the index of its input, whose rejects it
    /// joins. Asked after every other call before `commit`, if `rejects_rows` is true.
    fn take_rejects(&mut self) -> Vec<(usize, Reject)> {
        Vec::new()
    }

    /// Publishes, once every sink has prepared and every teardown has succeeded.
    fn commit(&mut self) -> Result<()> {
        Ok(())
    }

    /// True for a target that should change only after all the others have.
    fn commits_last(&self) -> bool {
        false
    }

    /// Itself, if a cluster's tasks can each write a part of its output.
    #[doc(hidden)]
    fn in_parts(&mut self) -> Option<&mut dyn InParts> {
        None
    }
}

impl<S: Source + ?Sized> Source for Box<S> {
    fn open(&mut self, context: &Context) -> Result<()> {
        (**self).open(context)
    }

    fn read(&mut self, feed: &mut Feed) -> Result<()> {
        (**self).read(feed)
    }

    fn reads_ahead(&self) -> bool {
        (**self).reads_ahead()
    }

    fn headers(&self) -> Option<Vec<SchemaRef>> {
        (**self).headers()
    }

    fn is_endless(&self) -> bool {
        (**self).is_endless()
    }

    fn can_share(&self) -> bool {
        (**self).can_share()
    }

    fn keep_share(&mut self, index: usize, count: usize) {
        (**self).keep_share(index, count);
    }
}

/// One after another.
impl<S: Source> Source for Vec<S> {
    fn open(&mut self, context: &Context) -> Result<()> {
        self.iter_mut().try_for_each(|source| source.open(context))
    }

    fn read(&mut self, feed: &mut Feed) -> Result<()> {
        self.iter_mut().try_for_each(|source| source.read(feed))
    }

    fn reads_ahead(&self) -> bool {
        self.iter().any(Source::reads_ahead)
    }

    fn is_endless(&self) -> bool {
        self.iter().any(Source::is_endless)
    }
}

impl<S: Sink + ?Sized> Sink for Box<S> {
    fn target(&self) -> Option<String> {
        (**self).target()
    }

    fn open(&mut self, context: &Context) -> Result<()> {
        (**self).open(context)
    }

    fn encoder(&self) -> Option<Encoder> {
        (**self).encoder()
    }

    fn start_input(&mut self, index: usize) -> Result<()> {
        (**self).start_input(index)
    }

    fn write(&mut self, batch: Batch) -> Result<()> {
        (**self).write(batch)
    }

    fn streams(&self) -> bool {
        (**self).streams()
    }

    fn flush(&mut self) -> Result<()> {
        (**self).flush()
    }

    fn prepare(&mut self) -> Result<()> {
        (**self).prepare()
    }

    fn rejects_rows(&self) -> bool {
        (**self).rejects_rows()
    }

    fn take_rejects(&mut self) -> Vec<(usize, Reject)> {
        (**self).take_rejects()
    }

    fn commit(&mut self) -> Result<()> {
        (**self).commit()
    }

    fn commits_last(&self) -> bool {
        (**self).commits_last()
    }

    fn in_parts(&mut self) -> Option<&mut dyn InParts> {
        (**self).in_parts()
    }
}
