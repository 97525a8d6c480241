//! Stands in for the object stores in a program that is built without them.

use std::fs::File;
use std::io::{self, Read};
use std::ops::Range;

use bytes::Bytes;
use headrace_engine::{Context, Error, Result};

use super::Variables;

#[derive(Clone)]
pub(crate) enum Object {}

pub(crate) enum Upload {}

impl Object {
    pub(crate) fn named(_: &str, _: &Variables) -> Result<Self> {
        Err(Error::config("this program is built without the feature `cloud`").about("path"))
    }

    pub(crate) fn matches(self) -> Result<Vec<(String, u64, Self)>> {
        match self {}
    }

    pub(crate) fn range(&self, _: Range<u64>) -> io::Result<Bytes> {
        match *self {}
    }

    pub(crate) fn stream(&self, _: u64, _: &Context) -> Box<dyn Read + Send> {
        match *self {}
    }

    pub(crate) fn upload(&self, _: &File, _: &Context) -> io::Result<Upload> {
        match *self {}
    }

    pub(crate) fn remove_children(&self, _: impl Fn(&str) -> bool) -> Result<()> {
        match *self {}
    }

    pub(crate) fn remove(&self) -> Result<()> {
        match *self {}
    }
}

impl Upload {
    pub(crate) fn complete(self) -> io::Result<()> {
        match self {}
    }
}
