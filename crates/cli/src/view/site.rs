//! The files of the page.

use std::borrow::Cow;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::drafts::Drafts;
use crate::inputs::{SAMPLE, SAMPLE_NAME};

pub const NO_WASM: &str = "this build has no WebAssembly engine: run `rustup target add \
                           wasm32-unknown-unknown`, and install kerntime again";
/// By which an earlier export is known.
const GENERATOR: &str = r#"<meta name="generator" content="kerntime">"#;

macro_rules! web {
    ($($name:literal),* $(,)?) => {
        &[$(($name, include_bytes!(concat!("../../../../web/", $name)))),*]
    };
}

/// The index is last, so that an export which is cut short leads to no missing file.
static WEB: &[(&str, &[u8])] = web![
    "app.js",
    "dom.js",
    "engine/client.js",
    "engine/files.js",
    "engine/native.js",
    "engine/worker.js",
    "frame/banners.js",
    "frame/files.js",
    "frame/options.js",
    "frame/preferences.js",
    "frame/tabs.js",
    "icon.svg",
    "main.js",
    "page.css",
    "picking.js",
    "route.js",
    "timeline/details.js",
    "timeline/gestures.js",
    "timeline/gutter.js",
    "timeline/paint.js",
    "timeline/palette.js",
    "timeline/rows.js",
    "timeline/ruler.js",
    "timeline/search.js",
    "timeline/stage.js",
    "timeline/strips.js",
    "timeline/timeline.css",
    "timeline/timeline.js",
    "views/compare.js",
    "views/results.js",
    "views/tables.js",
    "views/verify.js",
    "views/whatif.js",
    "index.html",
];

/// `crates/viewer` as WebAssembly. Empty if Rust's wasm target was not installed.
static WASM: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/kerntime_bg.wasm"));
/// The JavaScript that loads it.
static WASM_GLUE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/kerntime.js"));

pub struct Site(Vec<(&'static str, Cow<'static, [u8]>)>);

pub fn has_wasm() -> bool {
    !WASM.is_empty()
}

impl Site {
    /// `is_native` says that the server has inputs, and answers questions about them.
    pub fn new(is_native: bool) -> Self {
        let setup = serde_json::json!({
            "native": is_native,
            "noWasm": (!has_wasm()).then_some(NO_WASM),
            "sample": SAMPLE_NAME,
        });
        let made = [
            ("setup.js", format!("export default {setup};\n").into_bytes().into()),
            ("results.css", kerntime_render::html::style().into_bytes().into()),
            ("engine/kerntime.js", WASM_GLUE.into()),
            ("engine/kerntime.wasm", WASM.into()),
            // Some hosts would unpack a file that ends in `.gz`, and so change its hash.
            ("sample.bin", SAMPLE.into()),
        ];
        let files = made.into_iter().chain(WEB.iter().map(|&(name, bytes)| (name, bytes.into())));
        Self(files.collect())
    }

    /// Its type and its content.
    pub fn file(&self, name: &str) -> Option<(&'static str, &[u8])> {
        let name = if name.is_empty() { "index.html" } else { name };
        let (_, bytes) = self.0.iter().find(|(known, _)| *known == name)?;
        let content_type = match name.rsplit('.').next()? {
            "html" => "text/html; charset=utf-8",
            "js" => "text/javascript; charset=utf-8",
            "css" => "text/css; charset=utf-8",
            "svg" => "image/svg+xml",
            "wasm" => "application/wasm",
            _ => "application/octet-stream",
        };
        Some((content_type, bytes))
    }

    /// Replaces an earlier export, and no file of anyone else's.
    pub fn export(&self, folder: &Path) -> Result<()> {
        let index = fs::read_to_string(folder.join("index.html")).unwrap_or_default();
        for (name, bytes) in self.0.iter().filter(|_| !index.contains(GENERATOR)) {
            let path = folder.join(name);
            ensure!(
                !path.exists() || fs::read(&path).is_ok_and(|found| found == **bytes),
                "{}: it would be overwritten, and is not from an earlier export; give --export an empty folder",
                path.display()
            );
        }
        let mut drafts = Drafts::default();
        for (name, bytes) in &self.0 {
            let path = folder.join(name);
            let parent = path.parent().unwrap_or(folder);
            fs::create_dir_all(parent)
                .with_context(|| format!("{}: the folder cannot be made", parent.display()))?;
            drafts.add(&path, |sink| sink.write_all(bytes))?;
        }
        drafts.finish()
    }
}
