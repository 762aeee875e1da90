//! Every command, flag, value and JSON field that was released is still there.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use kerntime_compare::Metric;
use kerntime_compare::check::Gate;
use kerntime_compare::diff::Diff;
use kerntime_evidence::Verification;
use kerntime_evidence::statement::Statement;
use kerntime_report::FullReport;
use kerntime_sql::{Table, Wanted};
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

use crate::generated::assert_current;
use crate::{Folder, Run};

const SURFACE: &str = "tests/released/surface.txt";

pub fn schemas() -> Vec<(&'static str, Value)> {
    fn of<T: JsonSchema>() -> Value {
        let generator = SchemaSettings::draft2020_12().for_serialize().into_generator();
        generator.into_root_schema_for::<T>().to_value()
    }
    vec![
        ("report", of::<FullReport>()),
        ("diff", of::<Diff>()),
        ("check", of::<Gate>()),
        ("evidence", of::<Statement<BTreeMap<String, Value>>>()),
        ("verification", of::<Verification>()),
        #[cfg(target_os = "linux")]
        ("recording", of::<kerntime_recorder::Summary>()),
    ]
}

/// `--help` by command; that of `kerntime` itself is under the empty name.
pub fn help_pages() -> BTreeMap<String, String> {
    let folder = Folder::new();
    let page = |name: &str| {
        let args = Vec::from_iter(name.split_whitespace().chain(["--help"]));
        let run = Run::of(folder.command(&args).env_remove("COLUMNS"));
        assert_eq!((run.status, &*run.stderr), (0, ""));
        let text = run.stdout.replace("kerntime.exe", "kerntime");
        let lines = String::from_iter(text.lines().map(|line| format!("{}\n", line.trim_end())));
        (name.to_owned(), format!("$ kerntime {}\n{lines}\n", args.join(" ")))
    };
    let root = page("");
    let listed = root.1.split("Commands:\n").nth(1).unwrap().lines();
    let names = listed.map_while(|line| line.split_whitespace().next()).filter(|it| *it != "help");
    BTreeMap::from_iter(names.map(page).chain([root.clone()]))
}

/// Each flag of a page, and each value that it lists.
fn flags(command: &str, page: &str) -> Vec<String> {
    let (mut found, mut flag) = (vec![format!("kerntime {command}")], String::new());
    let mut goes_on = false;
    for line in page.lines() {
        let text = line.trim_start();
        if line.len() - text.len() <= 6 && text.starts_with(['-', '<', '[']) {
            let words = text.split("  ").next().unwrap().split([' ', ',']);
            let spellings = Vec::from_iter(words.filter(|word| word.starts_with('-')));
            found.extend(spellings.iter().map(|it| format!("kerntime {command} {it}")));
            flag = spellings.last().map_or(String::new(), |it| format!("{it}="));
        }
        let in_a_row = text.split_once("[possible values: ").map(|(_, values)| values);
        let in_a_row = in_a_row.or(goes_on.then_some(text));
        goes_on = in_a_row.is_some_and(|values| !values.contains(']'));
        let described = text.strip_prefix("- ").and_then(|rest| rest.split(':').next());
        let values = in_a_row.or(described).into_iter().flat_map(|it| it.split([',', ' ', ']']));
        let values = values.filter(|value| !value.is_empty());
        found.extend(values.map(|value| format!("kerntime {command} {flag}{value}")));
    }
    found
}

/// Each field below `node` with its types, and each value of an enum. Whether a field may be null
/// or absent is part of its line, since a program that relied on it would break.
fn fields(path: &str, node: &Value, root: &Value, found: &mut BTreeSet<String>) {
    if let Some(pointer) = node["$ref"].as_str() {
        fields(path, root.pointer(&pointer[1..]).unwrap(), root, found);
    }
    let list = |value: &Value| value.as_array().cloned().unwrap_or_default();
    let choices = ["anyOf", "oneOf", "allOf"].map(|key| list(&node[key])).concat();
    choices.iter().for_each(|choice| fields(path, choice, root, found));
    let values = list(&node["enum"]).into_iter().chain(node.get("const").cloned());
    found.extend(values.map(|value| format!("{path} = {value}")));
    for (name, member) in node["properties"].as_object().into_iter().flatten() {
        let may_be_absent = !list(&node["required"]).contains(&name.as_str().into());
        let note = if may_be_absent { ", or absent" } else { "" };
        found.insert(format!("{path}.{name}: {}{note}", types(member, root).join(" or ")));
        fields(&format!("{path}.{name}"), member, root, found);
    }
    for (key, step) in [("items", "[]"), ("additionalProperties", ".*")] {
        if node[key].is_object() {
            fields(&format!("{path}{step}"), &node[key], root, found);
        }
    }
}

fn types(node: &Value, root: &Value) -> Vec<String> {
    let choices = node["anyOf"].as_array().or(node["oneOf"].as_array());
    let mut found = match (node["$ref"].as_str(), &node["type"], choices) {
        (Some(pointer), ..) => types(root.pointer(&pointer[1..]).unwrap(), root),
        (_, Value::String(one), _) => vec![one.clone()],
        (_, Value::Array(all), _) => {
            Vec::from_iter(all.iter().flat_map(Value::as_str).map(Into::into))
        }
        (.., Some(choices)) => Vec::from_iter(choices.iter().flat_map(|it| types(it, root))),
        _ => vec!["any".to_owned()],
    };
    found.dedup();
    found
}

fn sql_columns() -> Vec<String> {
    let columns = |table: Table| {
        let columns = table.empty(&Wanted::everything()).columns.into_iter();
        columns.map(move |it| format!("sql {}.{}: {}", table.name(), it.name, it.values.sql_type()))
    };
    Table::ALL.into_iter().flat_map(columns).collect()
}

/// As the refusal of another value lists them.
fn allowances() -> Vec<String> {
    let refusal = Folder::new().run(&["check", "--allow", "?"]).stderr;
    let listed = refusal.lines().next().unwrap().rsplit_once("one of ").unwrap().1;
    listed.split(", ").map(|value| format!("kerntime check --allow={value}")).collect()
}

fn action_names() -> Vec<String> {
    let action = include_str!("../../../action.yml");
    let names = |kind: &'static str| {
        let below = action.split(&format!("\n{kind}s:\n")).nth(1).unwrap().lines();
        let keys =
            below.take_while(|line| line.starts_with(' ')).filter(|it| !it.starts_with("   "));
        keys.map(move |key| format!("action {kind} {}", key.trim_matches([' ', ':'])))
    };
    names("input").chain(names("output")).collect()
}

fn python_names() -> Vec<String> {
    let list = include_str!("../../../python/kerntime/__init__.py").split("__all__ = [").nth(1);
    let names = list.unwrap().split(']').next().unwrap().split('"').skip(1).step_by(2);
    names.map(|name| format!("python kerntime.{name}")).collect()
}

fn current() -> BTreeSet<String> {
    let flags = help_pages().into_iter().flat_map(|(command, page)| flags(&command, &page));
    let mut found =
        BTreeSet::from_iter(flags.map(|line| line.replace("  ", " ").trim_end().to_owned()));
    found.extend(allowances().into_iter().chain(action_names()).chain(python_names()));
    found.extend(super::codes::current());
    found.extend(Metric::nameable().map(|metric| format!("metric {}", metric.name)));
    found.extend(sql_columns());
    schemas().iter().for_each(|(name, schema)| fields(name, schema, schema, &mut found));
    found
}

/// `cargo xtask generate` adds lines to the list, and never takes one away.
#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the list has what only Linux writes")]
fn nothing_that_was_released_is_gone_and_all_that_is_new_is_generated() {
    let released = fs::read_to_string(super::project().join(SURFACE)).unwrap();
    let current = current();
    let gone = Vec::from_iter(released.lines().filter(|line| !current.contains(*line)));
    assert!(gone.is_empty(), "programs may rely on these, so put them back: {gone:#?}");
    assert_current(SURFACE, &String::from_iter(current.iter().map(|line| format!("{line}\n"))));
}
