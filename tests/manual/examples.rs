//! Finds the commands in the docs and in `--help`.

use std::fs;
use std::path::PathBuf;

use crate::{printed, project};

/// Commands that run in turn in one folder.
#[derive(Clone)]
pub struct Example {
    /// The page or the command that shows them.
    pub topic: String,
    pub commands: Vec<String>,
    /// What `console` blocks show of their output, in order. `...` stands for lines that are left out.
    pub shown: Vec<String>,
}

/// Pages whose blocks build on one another.
const TOURS: [&str; 1] = ["guide"];

pub fn pages() -> Vec<(PathBuf, String)> {
    let files = [project().to_owned(), project().join("docs")].map(|it| fs::read_dir(it).unwrap());
    let paths = files.into_iter().flatten().map(|entry| entry.unwrap().path());
    let pages = paths.filter(|path| path.extension().is_some_and(|it| it == "md"));
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

pub fn commands() -> Vec<String> {
    let help = printed(&["--help"]);
    let listed = help.split("Commands:\n").nth(1).unwrap().lines();
    let names = listed.map_while(|line| line.split_whitespace().next());
    names.filter(|name| *name != "help").map(str::to_owned).collect()
}

/// Each fenced block is one example, and so is a whole tour.
pub fn of_pages() -> Vec<Example> {
    let mut examples = Vec::<Example>::new();
    for (path, page) in pages() {
        let topic = path.file_stem().unwrap().to_str().unwrap();
        for block in page.split("```").skip(1).step_by(2) {
            let (language, text) = block.split_once('\n').unwrap();
            let commands = match language {
                "sh" => whole_commands(text),
                "console" | "text" => prompted(text),
                "yaml" => of_recipe(text),
                // `tests/python` and `tests/cli/query` run the first two.
                "python" | "sql" | "toml" | "dockerfile" => Vec::new(),
                other => panic!("{topic}: nothing runs blocks of {other:?}"),
            };
            let shown = if language == "console" { shown(text) } else { Vec::new() };
            match examples.last_mut().filter(|it| it.topic == topic && TOURS.contains(&topic)) {
                Some(tour) => {
                    tour.commands.extend(commands);
                    tour.shown.extend(shown);
                }
                None => examples.push(Example { topic: topic.to_owned(), commands, shown }),
            }
        }
    }
    examples.retain(|example| !example.commands.is_empty());
    examples
}

/// Each line under "Examples:" is one, but a trigger belongs to the recording before it.
pub fn of_help() -> Vec<Example> {
    let mut examples = Vec::<Example>::new();
    for name in commands().into_iter().chain([String::new()]) {
        let help = printed(&Vec::from_iter(name.split_whitespace().chain(["--help"])));
        let text = help.split("Examples:\n").nth(1).and_then(|rest| rest.split("\n\n").next());
        let lines = text.unwrap_or_default().lines();
        let bare = lines.map(|line| format!("{}\n", line.trim().split("  ").next().unwrap()));
        for command in whole_commands(&String::from_iter(bare)) {
            match examples.last_mut().filter(|_| command.starts_with("kerntime trigger")) {
                Some(recording) => recording.commands.push(command),
                None => examples.push(Example {
                    topic: format!("help-{name}"),
                    commands: vec![command],
                    shown: Vec::new(),
                }),
            }
        }
    }
    examples
}

/// Lines, joined where a backslash or an open quote goes on, and without comments.
fn whole_commands(text: &str) -> Vec<String> {
    let mut commands = Vec::<String>::new();
    for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
        let line = line.split("  #").next().unwrap().trim_end();
        let goes_on =
            |last: &&mut String| last.ends_with('\\') || last.matches('\'').count() % 2 == 1;
        match commands.last_mut().filter(goes_on) {
            Some(last) => *last = format!("{last}\n{line}"),
            None => commands.push(line.to_owned()),
        }
    }
    commands
}

/// What follows `$ ` or `host$ `; the other lines are output.
fn prompted(text: &str) -> Vec<String> {
    let command = |(at, _): (usize, &str)| {
        let prompt = text[..at].rsplit('\n').next().unwrap();
        (!prompt.contains(' ')).then(|| whole_commands(&text[at + 2..]).remove(0))
    };
    text.match_indices("$ ").filter_map(command).collect()
}

fn shown(text: &str) -> Vec<String> {
    let commands = prompted(text).join("\n");
    let is_typed = |line: &str| line.contains("$ ") || commands.lines().any(|it| it == line);
    let lines = text.lines().filter(|line| !is_typed(line) && !["", "..."].contains(&line.trim()));
    lines.map(str::to_owned).collect()
}

/// The steps of a GitHub or GitLab recipe.
fn of_recipe(text: &str) -> Vec<String> {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '-']).len();
    let mut commands = Vec::new();
    let mut lines = text.lines().peekable();
    while let Some(line) = lines.next() {
        let (key, value) = line[indent(line)..].split_once(':').unwrap_or_default();
        if !["run", "script"].contains(&key) {
            continue;
        }
        let below = std::iter::from_fn(|| lines.next_if(|next| indent(next) > indent(line)));
        let below = Vec::from_iter(below.map(|next| next[indent(line)..].trim_start()));
        match value.trim() {
            "" => commands.extend(below.iter().map(|it| it.trim_start_matches("- ").to_owned())),
            ">" => commands.push(below.join(" ")),
            "|" => commands.push(format!("set -e\n{}", below.join("\n"))),
            one => commands.push(one.to_owned()),
        }
    }
    commands
}
