//! Reads stdin or a named pipe without keeping a cancelled run waiting for it.
//!
//! A read that blocks cannot be interrupted, so a thread of its own does the reading and is left
//! behind if the run stops first.

use std::fs::File;
use std::io::{self, Cursor, ErrorKind, Read};
use std::path::PathBuf;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::time::Duration;

use headrace_engine::Context;

const BLOCK_BYTES: usize = 64 << 10;
const BLOCKS_AHEAD: usize = 16;
const CANCEL_POLL: Duration = Duration::from_millis(50);

type Block = io::Result<Vec<u8>>;

pub(super) struct Pipe {
    blocks: Receiver<Block>,
    current: Cursor<Vec<u8>>,
    context: Context,
}

impl Pipe {
    /// Opens the pipe at `path`, or else stdin.
    pub(super) fn open(path: Option<PathBuf>, context: &Context) -> io::Result<Self> {
        let (sender, blocks) = mpsc::sync_channel(BLOCKS_AHEAD);
        std::thread::Builder::new().name("headrace-pipe".into()).spawn(move || {
            let result = match path {
                Some(path) => File::open(path).and_then(|pipe| forward(pipe, &sender)),
                None => forward(io::stdin(), &sender),
            };
            // A send fails only when the run has stopped listening.
            result.or_else(|error| sender.send(Err(error))).ok();
        })?;
        Ok(Self { blocks, current: Cursor::default(), context: context.clone() })
    }
}

fn forward(mut pipe: impl Read, sender: &SyncSender<Block>) -> io::Result<()> {
    let mut block = vec![0; BLOCK_BYTES];
    loop {
        match pipe.read(&mut block) {
            Ok(0) => return Ok(()),
            Ok(bytes) => sender.send(Ok(block[..bytes].to_vec())).map_err(io::Error::other)?,
            Err(error) if error.kind() == ErrorKind::Interrupted => {}
            Err(error) => return Err(error),
        }
    }
}

impl Read for Pipe {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while self.current.position() == self.current.get_ref().len() as u64 {
            self.context.check_running().map_err(io::Error::other)?;
            match self.blocks.recv_timeout(CANCEL_POLL) {
                Ok(block) => self.current = Cursor::new(block?),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => break,
            }
        }
        self.current.read(out)
    }
}
