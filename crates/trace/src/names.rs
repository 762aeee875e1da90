//! The string table: a million events share a few hundred names.

use std::borrow::Cow;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// A position in [`Names`]. Its value depends on event order, so results must never sort by it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct NameId(u32);

impl NameId {
    /// The empty string, which stands for "none".
    pub const EMPTY: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Each distinct string, once.
#[derive(Clone, Debug)]
pub struct Names {
    texts: Vec<Box<str>>,
    ids: HashTable<NameId>,
    hasher: RandomState,
}

impl Default for Names {
    fn default() -> Self {
        Self { texts: vec!["".into()], ids: HashTable::new(), hasher: RandomState::default() }
    }
}

impl Names {
    pub fn get(&self, id: NameId) -> &str {
        &self.texts[id.index()]
    }

    /// The strings in the order of their [`NameId::index`].
    pub fn iter(&self) -> impl ExactSizeIterator<Item = &str> {
        self.texts.iter().map(|text| &**text)
    }

    /// Takes UTF-8 as bytes, so that a name seen before is not validated again.
    #[inline]
    pub fn intern(&mut self, utf8: &[u8]) -> NameId {
        if utf8.is_empty() {
            return NameId::EMPTY;
        }
        let hash = self.hasher.hash_one(utf8);
        match self.ids.find(hash, |&id| self.get(id).as_bytes() == utf8) {
            Some(&id) => id,
            None => self.insert(hash, utf8),
        }
    }

    #[cold]
    fn insert(&mut self, hash: u64, utf8: &[u8]) -> NameId {
        // Invalid bytes never equal the text that they become, so that is looked up in their place.
        let text = match String::from_utf8_lossy(utf8) {
            Cow::Borrowed(text) => text,
            Cow::Owned(repaired) => return self.intern(repaired.as_bytes()),
        };
        let Self { texts, ids, hasher } = self;
        let id = NameId(texts.len() as u32);
        texts.push(text.into());
        ids.insert_unique(hash, id, |id| hasher.hash_one(texts[id.index()].as_bytes()));
        id
    }
}
