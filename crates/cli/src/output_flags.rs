//! `--format` and `-o`, and what a file's extension says of its format.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use clap::{Args, ValueEnum};

use crate::output::Destination;

/// `--format` and `-o`, for a command whose formats are `F`.
#[derive(Args)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags<F: ValueEnum + Send + Sync + 'static> {
    /// What to write [default: by the extension of -o, else text]
    #[arg(long, value_enum)]
    format: Option<F>,
    /// Write to this file instead of standard output
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

/// For the Python package, which wants a result as JSON and as text without reading its inputs twice.
#[derive(Args)]
pub struct TextCopy {
    #[arg(long, hide = true, value_name = "FILE")]
    text_to: Option<PathBuf>,
}

impl TextCopy {
    pub fn write(&self, text: impl FnOnce() -> String) -> Result<()> {
        self.text_to.as_deref().map_or(Ok(()), |path| Destination::new(Some(path))?.write(&text()))
    }
}

/// The formats of a command that passes or fails.
#[derive(Clone, Copy, Default, ValueEnum)]
pub enum VerdictFormat {
    #[default]
    Text,
    Json,
    Markdown,
    Html,
    Junit,
    Github,
    Badge,
}

impl<F: ValueEnum + Default + Send + Sync + 'static> OutputFlags<F> {
    pub fn format(&self) -> F {
        self.chosen_format().unwrap_or_default()
    }

    pub fn chosen_format(&self) -> Option<F> {
        self.format.clone().or_else(|| format_of(self.output.as_ref()?))
    }

    pub fn path(&self) -> Option<&Path> {
        self.output.as_deref()
    }

    pub fn destination(&self) -> Result<Destination> {
        ensure_true_extension(self.path(), self.chosen_format().is_some(), &[])?;
        Destination::new(self.output.as_deref())
    }
}

/// The format that a file's extension stands for.
pub fn format_of<F: ValueEnum>(path: &Path) -> Option<F> {
    let extension = extension(path)?;
    let name = match extension.as_str() {
        "md" => "markdown",
        "htm" => "html",
        "xml" => "junit",
        "svg" => "badge",
        same => same,
    };
    F::from_str(name, false).ok()
}

/// Refuses a name that promises other content than the command would write. With a chosen format
/// only compression is such a promise. `fitting` are the extensions of the default format.
pub fn ensure_true_extension(path: Option<&Path>, is_chosen: bool, fitting: &[&str]) -> Result<()> {
    const PACKED: [&str; 5] = ["gz", "zst", "xz", "bz2", "zip"];
    const FORMATS: [&str; 11] =
        ["csv", "htm", "html", "json", "md", "parquet", "pdf", "png", "svg", "xlsx", "xml"];
    let Some((path, extension)) = path.and_then(|it| Some((it.display(), extension(it)?))) else {
        return Ok(());
    };
    if fitting.contains(&&*extension) {
        return Ok(());
    }
    ensure!(
        !PACKED.contains(&&*extension),
        "{path}: this would not be written as .{extension}; leave that out, and compress it afterwards"
    );
    ensure!(
        is_chosen || !FORMATS.contains(&&*extension),
        "{path}: this command has no format for .{extension}; change the name, or give --format"
    );
    Ok(())
}

fn extension(path: &Path) -> Option<String> {
    Some(path.extension()?.to_str()?.to_ascii_lowercase())
}
