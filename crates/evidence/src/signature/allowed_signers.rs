//! The ALLOWED SIGNERS format of ssh-keygen(1). Certificates are left out: a `cert-authority`
//! line allows no key.

use std::ops::RangeInclusive;

use jiff::civil::DateTime;
use jiff::tz::Offset;
use ssh_key::{HashAlg, PublicKey};
use wildmatch::WildMatch;

use super::NAMESPACE;
use crate::Error;
use crate::document::decode_text;

pub struct AllowedSigners(Vec<Signer>);

struct Signer {
    principals: String,
    key: PublicKey,
    is_authority: bool,
    may_sign_evidence: bool,
    /// In seconds since 1970.
    valid: RangeInclusive<i64>,
}

impl AllowedSigners {
    pub fn parse(bytes: &[u8]) -> Result<Self, Error> {
        let text = decode_text(bytes)?;
        let lines = text.lines().map(str::trim).zip(1..);
        let entries = lines.filter(|(line, _)| !line.is_empty() && !line.starts_with('#'));
        let signers = entries.map(|(line, number): (_, usize)| {
            Signer::parse(line).map_err(|why| Error(format!("line {number}: {why}")))
        });
        signers.collect::<Result<_, _>>().map(Self)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whose key this is, or why it may not sign evidence at the time `now`.
    pub(super) fn principals_of(&self, key: &PublicKey, now: i64) -> Result<&str, String> {
        let mut refusal = "is not among the allowed signers";
        for signer in self.0.iter().filter(|signer| signer.key.key_data() == key.key_data()) {
            refusal = match signer {
                Signer { is_authority: true, .. } => "is only allowed as a certificate authority",
                Signer { may_sign_evidence: false, .. } => "is only allowed in other namespaces",
                _ if !signer.valid.contains(&now) => "has expired or is not valid yet",
                _ => return Ok(&signer.principals),
            };
        }
        Err(format!("the signing key, {}, {refusal}", key.fingerprint(HashAlg::Sha256)))
    }
}

impl Signer {
    fn parse(line: &str) -> Result<Self, String> {
        let mut words = split_unquoted(line, char::is_whitespace);
        let principals = words.next().unwrap_or_default().trim_matches('"').to_owned();
        let words = Vec::from_iter(words);
        let key_at = |at: usize| PublicKey::from_openssh(&words.get(at..at + 2)?.join(" ")).ok();
        let with_options = || Some((words.first().copied()?, key_at(1)?));
        let (options, key) = (key_at(0).map(|key| ("", key)).or_else(with_options))
            .ok_or("expected a name and then a public key, as in `ci ssh-ed25519 AAAA...`")?;

        let valid = i64::MIN..=i64::MAX;
        let mut signer =
            Self { principals, key, is_authority: false, may_sign_evidence: true, valid };
        for option in split_unquoted(options, |character| character == ',') {
            let (name, value) = option.split_once('=').unwrap_or((option, ""));
            let value = value.trim_matches('"');
            match &*name.to_ascii_lowercase() {
                "cert-authority" => signer.is_authority = true,
                "namespaces" => signer.may_sign_evidence &= covers_evidence(value),
                "valid-after" => signer.valid = seconds(value)?..=*signer.valid.end(),
                "valid-before" => signer.valid = *signer.valid.start()..=seconds(value)?,
                _ => return Err(format!("the option `{name}` is not known; remove it")),
            }
        }
        Ok(signer)
    }
}

fn split_unquoted(text: &str, separates: fn(char) -> bool) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    let parts = text.split(move |character| {
        is_quoted ^= character == '"';
        !is_quoted && separates(character)
    });
    parts.filter(|part| !part.is_empty())
}

/// Whether a pattern of the list matches our namespace, and no negated one does.
fn covers_evidence(patterns: &str) -> bool {
    let matches = |pattern: &str| WildMatch::new(pattern).matches(NAMESPACE);
    let mut negated = patterns.split(',').filter_map(|pattern| pattern.strip_prefix('!'));
    patterns.split(',').any(matches) && !negated.any(matches)
}

/// `YYYYMMDD[HHMM[SS]][Z]`, always taken as UTC so that every host gives the same verdict.
fn seconds(time: &str) -> Result<i64, String> {
    let digits = time.trim_end_matches(['Z', 'z']);
    let civil = DateTime::strptime("%Y%m%d%H%M%S", format!("{digits:0<14}"));
    let moment = civil.and_then(|civil| Offset::UTC.to_timestamp(civil));
    let moment = moment.ok().filter(|_| matches!(digits.len(), 8 | 12 | 14));
    let expected = || format!("`{time}` is not a time; write YYYYMMDD or YYYYMMDDHHMMSS");
    Ok(moment.ok_or_else(expected)?.as_second())
}
