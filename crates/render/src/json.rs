//! The report as JSON.

use kerntime_report::Report;

use crate::escape;

pub fn json(report: &Report) -> String {
    pretty(&report.in_full())
}

pub(crate) fn pretty(document: &impl serde::Serialize) -> String {
    let mut json =
        serde_json::to_string_pretty(document).expect("our documents have only string keys");
    json.push('\n');
    if json.bytes().all(|byte| byte < 0x7f) {
        return json;
    }
    // JSON lets some terminal controls through as they are. They can only be inside strings.
    let mut safe = String::with_capacity(json.len());
    for character in json.chars() {
        if character != '\n' && escape::is_unsafe(character) {
            safe.push_str(&format!("\\u{:04x}", u32::from(character)));
        } else {
            safe.push(character);
        }
    }
    safe
}
