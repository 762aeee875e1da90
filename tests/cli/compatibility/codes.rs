//! The codes of warnings and findings. To the schemas they are any string, so that they may grow.

use std::fs;

use kerntime_notice::Code;
use walkdir::WalkDir;

const TABLE_HEAD: &str = "| Code |";

/// Every warning, and the findings in the manual that the source still spells out.
pub fn current() -> Vec<String> {
    let (manual, source) = (text_below("docs", "md"), text_below("crates", "rs"));
    let tables = manual.split(TABLE_HEAD).skip(1);
    let rows = tables.flat_map(|table| table.lines().skip(1).take_while(|it| it.starts_with('|')));
    let documented =
        rows.flat_map(|row| row.split('|').nth(1).unwrap().split('`').skip(1).step_by(2));
    let spelt = documented.filter(|code| source.contains(&format!("\"{code}\"")));
    let warnings = Code::ALL.iter().map(|code| code.as_str());
    spelt.chain(warnings).map(|code| format!("code {code}")).collect()
}

/// Without tests, which would spell a code that the product no longer has.
fn text_below(folder: &str, extension: &str) -> String {
    let entries = WalkDir::new(super::project().join(folder)).into_iter();
    let paths =
        entries.filter_entry(|it| it.file_name() != "tests").map(|it| it.unwrap().into_path());
    let paths = paths.filter(|path| path.extension().is_some_and(|it| it == extension));
    let texts = paths.map(|path| fs::read_to_string(path).unwrap());
    texts.map(|text| text.split("#[cfg(test)]\nmod tests {").next().unwrap().to_owned()).collect()
}

#[test]
fn the_manual_explains_every_warning() {
    let page = include_str!("../../../docs/warnings.md");
    let codes = Code::ALL.iter().map(|code| code.as_str());
    let missing = Vec::from_iter(codes.filter(|code| !page.contains(&format!("`{code}`"))));
    assert!(missing.is_empty(), "docs/warnings.md lacks {missing:?}");
}
