//! Streams a query's rows. This thread cuts them into chunks, and the compute threads decode them.

use std::io::Read;
use std::sync::Arc;

use headrace_engine::{Error, Feed, Result, Source};

use super::decode::{Table, take_cell};
use super::{Server, said, said_in_copy};
use crate::Reader;
use crate::options::Selection;
use crate::query::ServerSource;

/// The signature, the flags and the length of an extension that is always empty.
const HEADER_BYTES: usize = 19;
const CHUNK_BYTES: usize = 2 << 20;
const READ_BYTES: u64 = 128 << 10;

pub(crate) fn source(rest: &str, selection: Selection) -> Result<Box<dyn Reader>> {
    Ok(Box::new(ServerSource::new(Server::new(rest)?, selection, '"')))
}

/// What follows the first row, if all of that is there.
fn after_row(bytes: &[u8]) -> Option<&[u8]> {
    let (cells, mut rest) = bytes.split_first_chunk()?;
    (0..u16::try_from(i16::from_be_bytes(*cells)).ok()?)
        .try_for_each(|_| take_cell(&mut rest).map(drop))?;
    Some(rest)
}

impl Source for ServerSource<Server> {
    fn read(&mut self, feed: &mut Feed) -> Result<()> {
        let client = std::cell::RefCell::new(self.server.connect()?);
        if let Some(call) = &self.on_connect {
            call(&|sql| client.borrow_mut().batch_execute(sql).map_err(said))?;
        }
        let mut client = client.into_inner();
        client.batch_execute("BEGIN READ ONLY").map_err(said)?;
        let table = Arc::new(Table::new(
            client.prepare(&self.query).map_err(said)?.columns(),
            self.place.clone(),
        )?);
        let mut copy = client
            .copy_out(&format!("COPY ({}\n) TO STDOUT (FORMAT binary)", self.query))
            .map_err(said)?;
        copy.read_exact(&mut [0; HEADER_BYTES]).map_err(said_in_copy)?;
        let (mut bytes, mut first, mut has_ended) = (Vec::new(), 1, false);
        // The client takes a read after the end for a fault.
        let mut is_drained = false;
        while !has_ended {
            let (mut length, mut rows) = (0, 0);
            while rows < feed.context().batch_rows() && length < CHUNK_BYTES && !has_ended {
                match after_row(&bytes[length..]) {
                    Some(rest) => (length, rows) = (bytes.len() - rest.len(), rows + 1),
                    None if is_drained => has_ended = true,
                    None => {
                        let wanted = READ_BYTES.max((bytes.len() - length) as u64);
                        let read = copy.by_ref().take(wanted).read_to_end(&mut bytes);
                        is_drained = (read.map_err(said_in_copy)? as u64) < wanted;
                    }
                }
            }
            let rest = bytes.split_off(length);
            let (chunk, table) = (std::mem::replace(&mut bytes, rest), table.clone());
            feed.send_chunk(length, move || table.decode(&chunk, rows, first))?;
            first += rows as u64;
        }
        if bytes == [0xff; 2] {
            Ok(())
        } else {
            Err(Error::new("the server's rows were cut short"))
        }
    }
}
