//! Reads an event by predicting its layout from earlier ones.
//!
//! A producer writes a handful of layouts, in which only the values change. The text between
//! values (keys, punctuation and white space) is kept in a tree, so one SIMD comparison replaces
//! all its parsing. Layouts come from valid events and values are checked strictly, so this is
//! only a cache: what it accepts, the tolerant parser would read in the same way.

use super::fields::{Field, Fields};
use crate::json::{Token, simd, strict};

/// When the tree is this large it is forgotten, and the layouts now in use are learnt again.
const MAX_NODES: usize = 4096;
/// Alternatives beyond this many, the oldest, are dropped.
const MAX_SIBLINGS: usize = 16;
const MAX_GLUE_BYTES: usize = 8 * simd::WIDTH;
const NO_NODE: u16 = u16::MAX;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Then {
    Value(Field),
    MoreGlue,
    End,
}

/// A piece of the text between two values.
#[derive(Clone, Copy)]
struct Node {
    glue: simd::Window,
    /// One bit for each byte of `glue` that is in use.
    mask: u32,
    len: u8,
    then: Then,
    first_child: u16,
    next_sibling: u16,
}

pub(super) struct Layouts {
    nodes: Vec<Node>,
    first_root: u16,
}

impl Default for Layouts {
    fn default() -> Self {
        Self { nodes: Vec::new(), first_root: NO_NODE }
    }
}

impl Layouts {
    /// Fills `fields` from the event at `at` and returns its end, if its layout is known.
    #[inline]
    pub fn read(
        &self,
        text: &[u8],
        mut at: usize,
        value_depth: usize,
        fields: &mut Fields,
    ) -> Option<usize> {
        let mut candidate = self.first_root;
        loop {
            let window = simd::window(text, at)?;
            let node = loop {
                let node = self.nodes.get(usize::from(candidate))?;
                if !simd::equal(window, &node.glue) & node.mask == 0 {
                    break node;
                }
                candidate = node.next_sibling;
            };
            at += usize::from(node.len);
            match node.then {
                Then::Value(field) => {
                    let token = strict::value(text, at, value_depth)?;
                    fields.set(field, token);
                    at = token.end;
                }
                Then::MoreGlue => {}
                Then::End => return Some(at),
            }
            candidate = node.first_child;
        }
    }

    /// Learns the layout of the valid event at `event`, which holds `values`.
    pub fn learn(&mut self, text: &[u8], event: std::ops::Range<usize>, values: &[(Field, Token)]) {
        if self.nodes.len() > MAX_NODES {
            *self = Self::default();
        }
        let values =
            (values.iter()).map(|(field, token)| (token.start, token.end, Then::Value(*field)));
        let mut parent = None;
        let mut from = event.start;
        for (start, end, then) in values.chain([(event.end, event.end, Then::End)]) {
            if start - from > MAX_GLUE_BYTES {
                return;
            }
            let mut pieces = text[from..start].chunks(simd::WIDTH).peekable();
            while let Some(piece) = pieces.next() {
                let then = if pieces.peek().is_some() { Then::MoreGlue } else { then };
                parent = Some(self.child(parent, piece, then));
            }
            from = end;
        }
    }

    /// Finds or adds the node that follows `parent` with this glue.
    fn child(&mut self, parent: Option<usize>, piece: &[u8], then: Then) -> usize {
        let first = *self.first_child_mut(parent);
        let mut candidate = usize::from(first);
        for position in 1..=MAX_SIBLINGS {
            let Some(node) = self.nodes.get_mut(candidate) else { break };
            if node.then == then && node.glue[..node.len.into()] == *piece {
                return candidate;
            }
            if position == MAX_SIBLINGS {
                node.next_sibling = NO_NODE;
            }
            candidate = node.next_sibling.into();
        }
        let mut glue = [0; simd::WIDTH];
        glue[..piece.len()].copy_from_slice(piece);
        let index = self.nodes.len();
        self.nodes.push(Node {
            glue,
            mask: u32::MAX >> (simd::WIDTH - piece.len()),
            len: piece.len() as u8,
            then,
            first_child: NO_NODE,
            next_sibling: first,
        });
        *self.first_child_mut(parent) = index as u16;
        index
    }

    fn first_child_mut(&mut self, parent: Option<usize>) -> &mut u16 {
        match parent {
            Some(index) => &mut self.nodes[index].first_child,
            None => &mut self.first_root,
        }
    }
}
