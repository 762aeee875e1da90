//! An archive that was dropped, as the folder that it holds.

use std::sync::Arc;

use kerntime_archive::Stored;
use kerntime_inputs::{File, Packed, Refusal};

use crate::{Arrival, Session, Source};

impl Session {
    /// Returns false, having done nothing, if it is no archive. `source` lends it, or a file in it.
    pub fn add_archive(
        &mut self,
        file: &File,
        stored: Arc<dyn Stored>,
        source: impl Fn(Arc<dyn Stored>) -> Box<dyn Source>,
    ) -> bool {
        let limits = self.chosen.reading().limits;
        let Some(packed) = kerntime_inputs::unpack(file, stored.clone(), &limits) else {
            return false;
        };
        let mut packed = match packed {
            Ok(packed) => packed,
            Err(refusal) => {
                self.add(file.clone(), source(stored), Err(refusal), Arrival::Dropped);
                return true;
            }
        };
        // Evidence may speak of the archive itself.
        let why = Refusal::Bystander("it is an archive, whose files are read".into());
        let archive = File { archive: Some(file.path.clone()), ..file.clone() };
        self.add(archive, source(stored), Err(why), Arrival::Dropped);

        packed.sort_by_key(|it| it.position);
        let is_alone = packed.len() == 1;
        let mut read =
            Vec::from_iter(packed.into_iter().map(|Packed { file, content, is_link, .. }| {
                let nothing = || Arc::new(Arc::<[u8]>::default()) as _;
                let source = source(content.clone().unwrap_or_else(|_| nothing()));
                let mut results = content.and_then(|_| match is_link {
                    true => {
                        Err(Refusal::Bystander("it is a link to a file that is read anyway".into()))
                    }
                    false => self.read(&file, &*source, true),
                });
                results.iter_mut().for_each(|it| drop(it.events.take_if(|_| !is_alone)));
                (file, source, results)
            }));
        read.sort_by(|a, b| a.0.path.cmp(&b.0.path));
        for (file, source, results) in read {
            self.add(file, source, results, Arrival::Dropped);
        }
        true
    }
}
