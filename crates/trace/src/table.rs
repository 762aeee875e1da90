//! A side table: a million rows share a few hundred values, so each row holds only an id.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::marker::PhantomData;
use std::num::NonZeroU32;

use foldhash::HashMap;

/// A position in a [`Table`]. Its value depends on event order, so results must never sort by it.
pub struct Id<T>(NonZeroU32, PhantomData<fn() -> T>);

#[derive(Clone, Debug)]
pub struct Table<T> {
    values: Vec<T>,
    /// By the text that each was read from, so that it is parsed once.
    ids: HashMap<Box<[u8]>, Id<T>>,
    key: Vec<u8>,
}

impl<T> Default for Table<T> {
    fn default() -> Self {
        Self { values: Vec::new(), ids: HashMap::default(), key: Vec::new() }
    }
}

impl<T> std::ops::Index<Id<T>> for Table<T> {
    type Output = T;

    fn index(&self, id: Id<T>) -> &T {
        &self.values[id.index()]
    }
}

impl<T> Table<T> {
    /// Two values are one if their `texts` are.
    #[inline]
    pub fn intern(&mut self, texts: &[&[u8]], parse: impl FnOnce() -> T) -> Id<T> {
        self.key.clear();
        for text in texts {
            self.key.extend_from_slice(text);
            // No UTF-8 has this byte.
            self.key.push(0xff);
        }
        match self.ids.get(&self.key[..]) {
            Some(&id) => id,
            None => self.insert(self.key[..].into(), parse()),
        }
    }

    pub fn values(&self) -> &[T] {
        &self.values
    }

    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.values
    }

    /// Takes over the values of `part`, and gives what its ids become.
    pub(crate) fn append(&mut self, part: Self) -> impl Fn(Id<T>) -> Id<T> + use<T> {
        let mut keys = Vec::from_iter(part.ids);
        keys.sort_unstable_by_key(|(_, id)| id.0);
        let ids = keys.into_iter().zip(part.values).map(|((key, _), value)| {
            self.ids.get(&key).copied().unwrap_or_else(|| self.insert(key, value))
        });
        let ids = Vec::from_iter(ids);
        move |id| ids[id.index()]
    }

    #[cold]
    fn insert(&mut self, key: Box<[u8]>, value: T) -> Id<T> {
        let id = Id(NonZeroU32::MIN.saturating_add(self.values.len() as u32), PhantomData);
        self.values.push(value);
        self.ids.insert(key, id);
        id
    }
}

impl<T> Id<T> {
    pub fn index(self) -> usize {
        self.0.get() as usize - 1
    }
}

// Derived, these would ask the same of `T`.
impl<T> Clone for Id<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Id<T> {}

impl<T> PartialEq for Id<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> Eq for Id<T> {}

impl<T> Hash for Id<T> {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash(state);
    }
}

impl<T> fmt::Debug for Id<T> {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}
