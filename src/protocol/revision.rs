use crate::{Error, Json, Result, text};

/// A revision of the protocol. Newer ones compare greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Revision {
    V2024_11_05,
    V2025_03_26,
    V2025_06_18,
    V2025_11_25,
    V2026_07_28,
}

use Revision::*;

impl Revision {
    const NEWEST_FIRST: [Revision; 5] = [V2026_07_28, V2025_11_25, V2025_06_18, V2025_03_26, V2024_11_05];
    pub(crate) const NEWEST: Revision = V2026_07_28;
    pub(crate) const NEWEST_WITH_HANDSHAKE: Revision = V2025_11_25;

    /// The date that names it on the wire.
    pub fn as_str(self) -> &'static str {
        match self {
            V2024_11_05 => "2024-11-05",
            V2025_03_26 => "2025-03-26",
            V2025_06_18 => "2025-06-18",
            V2025_11_25 => "2025-11-25",
            V2026_07_28 => "2026-07-28",
        }
    }

    /// Whether it is of the era with no handshake, no session and no requests from the server.
    pub fn is_modern(self) -> bool {
        self >= V2026_07_28
    }

    pub(crate) fn named(name: &Json) -> Option<Revision> {
        Self::NEWEST_FIRST.into_iter().find(|revision| name.is(revision.as_str()))
    }

    /// The newest of the `offered` revisions that this client speaks, or the `pinned` one if it is among them.
    pub(crate) fn choose(offered: &Json, pinned: Option<Revision>) -> Result<Revision> {
        let is_usable =
            |revision: &Revision| pinned.is_none_or(|pin| pin == *revision) && offered.includes(revision.as_str());
        Self::NEWEST_FIRST.into_iter().find(is_usable).ok_or_else(|| {
            let ours = pinned.map_or("2024-11-05 to 2026-07-28", Revision::as_str);
            let theirs = offered.to_text().excerpt(200);
            Error::protocol(text!("No revision is shared: the server speaks {}, this client {}.", theirs, ours))
        })
    }
}
