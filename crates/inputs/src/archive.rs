//! An archive as the folder that it holds.

use std::sync::Arc;

use kerntime_archive::{Error, Kind, Stored};
use kerntime_notice::Message;
use kerntime_trace::Limits;

use crate::detect::Head;
use crate::names::{Name, is_draft};
use crate::{File, Refusal};

/// One file of an archive.
#[derive(Clone)]
pub struct Packed {
    pub file: File,
    /// Its path in the archive.
    pub within: String,
    /// Reading in this order is quickest.
    pub position: usize,
    /// A link to another of them is no second result, though evidence may name it.
    pub is_link: bool,
    pub content: Result<Arc<dyn Stored>, Refusal>,
}

/// By path, and never none. `None` for a file that is no archive, or is one only within, as a
/// checkpoint is.
pub fn unpack(
    file: &File,
    stored: Arc<dyn Stored>,
    limits: &Limits,
) -> Option<Result<Vec<Packed>, Refusal>> {
    let kind = Kind::of(&*stored)?;
    let (head, _) = Head::read(stored.open_at(0).ok()?).ok()?;
    let is_other = Name::new(file.own_name()).is_of_other_binary() || head.is_of_other_binary();
    (!is_other).then(|| {
        let members = kerntime_archive::list(stored, kind, limits).map_err(refusal)?;
        let packed = members.into_iter().filter(|it| !is_draft(&it.path)).map(|member| {
            let file = file.holding(&member.path);
            let closed = |why| Refusal::of_closed(&file, Message::own(format!("{why}")));
            let content = member.content.map_err(closed);
            Packed {
                file,
                within: member.path,
                position: member.position,
                is_link: member.is_link,
                content,
            }
        });
        let packed = Some(Vec::from_iter(packed)).filter(|all| !all.is_empty());
        packed.ok_or(Refusal::Bystander("it is an archive without files".into()))
    })
}

fn refusal(error: Error) -> Refusal {
    Refusal::Unread(match error {
        Error::Read(error) => Refusal::of_analysis(error.into()).message().clone(),
        error => Message::own(error.to_string()),
    })
}
