//! Named values that hooks leave for each other.

use std::any::Any;
use std::collections::HashMap;

/// A map from names to values of any type.
///
/// `setup` and `teardown` get the run's global store. `execute` gets one that is new for each
/// batch and shared by the hooks of one node.
#[derive(Default)]
pub struct Store(HashMap<String, Box<dyn Any + Send>>);

impl Store {
    /// Stores `value`, replacing whatever had that name.
    pub fn insert<T: Any + Send>(&mut self, name: impl Into<String>, value: T) {
        self.0.insert(name.into(), Box::new(value));
    }

    /// The value of that name, if it is a `T`.
    pub fn get<T: Any>(&self, name: &str) -> Option<&T> {
        self.0.get(name)?.downcast_ref()
    }

    /// The value of that name, to change in place, if it is a `T`.
    pub fn get_mut<T: Any>(&mut self, name: &str) -> Option<&mut T> {
        self.0.get_mut(name)?.downcast_mut()
    }

    /// Takes out the value of that name, if it is a `T`.
    pub fn remove<T: Any>(&mut self, name: &str) -> Option<T> {
        self.get::<T>(name)?;
        self.0.remove(name)?.downcast().ok().map(|value| *value)
    }

    /// The names in use, in no particular order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }
}
