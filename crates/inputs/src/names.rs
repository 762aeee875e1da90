//! What a file's name says. Content decides what is a result; the name is asked only about a file
//! that gave none, to tell a bystander from a result that was lost.

use kerntime_logs::words::unpacked;

use crate::file::base_name;

/// Profiles that have an export, through which they may be read.
const PROFILES: &str = ".nsys-rep .qdrep .qdstrm .xplane.pb .pftrace .perfetto-trace \
    .perfetto_trace .rpd .nvvp .nvprof _results.db";
/// What follows a profile's stem in the name of its export.
const EXPORTS: &str = ".sqlite .sqlite3 .db .json .trace.json .pt.trace.json _results.json \
    _kernel_trace.csv";
const ARCHIVES: &str = "gz gzip zst zstd xz bz2 lz4 lz lzma lzo br z sz 7z rar zip tar tgz tbz \
    tbz2 txz tzst cpio";
/// These are archives within, and never of results.
const CHECKPOINTS: &str = "pt pth pt2 ckpt npz nemo keras joblib distcp";
/// Other binary files of a job: weights, data, pictures, documents and code.
const BINARIES: &str = "bin safetensors gguf onnx pb model engine plan trt msgpack pkl pickle ocdbt \
    npy idx h5 hdf5 mdb parquet arrow feather tfrecord index wandb db sqlite3 png jpg jpeg gif \
    webp bmp tif tiff ico mp4 wav flac mp3 pdf xlsx xls docx pptx ods odt woff woff2 ttf pyc so \
    o a dll dylib exe cubin fatbin hsaco whl egg jar";
const RESULTS: &str = "json sqlite log nsys-rep";
const OUTPUTS: &str = "log out err stdout stderr output error errors console";
const SOURCES: &str = "py pyi ipynb sh js ts rs cc cpp cu h md rst yaml yml toml";
/// Folders that a tool fills for itself, by how their names start.
const TOOL_FOLDERS: [&str; 5] = ["wandb", "mlruns", "checkpoint", "ckpt", "ocdbt."];
const COPIES: &str = "tmp temp part partial crdownload download";

/// The file's own name, in lower case.
pub(crate) struct Name {
    own: String,
    is_of_a_tool: bool,
}

impl Name {
    pub fn new(path: &str) -> Self {
        let is_hidden = path.split('/').any(|part| part.starts_with('.') && part != "..");
        let is_of_a_tool =
            |folder: &str| TOOL_FOLDERS.iter().any(|start| folder.starts_with(start));
        let is_of_a_tool = is_hidden || path.rsplit('/').skip(1).any(is_of_a_tool);
        Self { own: base_name(path).to_ascii_lowercase(), is_of_a_tool }
    }

    /// macOS keeps a file's attributes in a `._` twin.
    pub fn is_of_attributes(&self) -> bool {
        self.own.starts_with("._")
    }

    /// A rank's trace looks like this after a failed job or download, so it must be JSON.
    pub fn is_of_json(&self) -> bool {
        unpacked(&self.own).ends_with(".json")
    }

    /// Whatever it holds now, it was written as a trace, a profile, or an archive of anything.
    pub fn promises_a_result(&self) -> bool {
        let name = unpacked(&self.own);
        let is_a_trace = ["trace.json", ".sqlite"].iter().any(|suffix| name.ends_with(suffix));
        let is_an_archive = self.extensions().next().is_some_and(|last| is_in(ARCHIVES, last))
            && !self.is_of_other_binary()
            // These are read through, so the name within them is what counts.
            && (name == self.own || name.ends_with(".tar"));
        is_a_trace || is_an_archive || profile_stem(name).is_some()
    }

    /// As `run.log` and `trace.json.br` do.
    pub fn mentions_a_result(&self) -> bool {
        !self.is_of_other_binary() && self.extensions().any(|it| is_in(RESULTS, it))
    }

    /// As `slurm-7.out`, `stderr.txt`, `gpu-05.txt` and PBS's `job.e7` are, and `notes.txt` is not.
    pub fn is_of_output(&self) -> bool {
        let last = self.extensions().next();
        let is_of_pbs = last.and_then(|it| it.strip_prefix(['o', 'e']));
        let is_of_pbs = is_of_pbs.is_some_and(|number| number.parse::<u64>().is_ok());
        let mut words = self.own.split(|it: char| !it.is_alphabetic());
        let is_called_so = words.any(|word| is_in(OUTPUTS, word)) || self.has_a_number();
        let is_plain_text = last.is_none_or(|it| it == "txt");
        let has_the_suffix = self.extensions().any(|it| is_in(OUTPUTS, it));
        !self.is_of_a_tool && (has_the_suffix || is_of_pbs || (is_plain_text && is_called_so))
    }

    /// Code and prose may speak of events, and hold none.
    pub fn is_of_source(&self) -> bool {
        self.extensions().next().is_some_and(|last| is_in(SOURCES, last))
    }

    /// Whether an empty list under this name is an empty trace.
    pub fn hints_at_a_trace(&self) -> bool {
        self.has_a_number() || ["trace", "prof", "timeline"].iter().any(|it| self.own.contains(it))
    }

    fn has_a_number(&self) -> bool {
        self.own.contains(|it: char| it.is_ascii_digit())
    }

    /// Whether a result was being written or copied under this name, as in `trace.json.part`.
    pub fn is_of_unfinished_copy(&self) -> bool {
        self.mentions_a_result() && self.extensions().next().is_some_and(|last| is_in(COPIES, last))
    }

    pub fn is_of_checkpoint(&self) -> bool {
        self.inner_extension().is_some_and(|extension| is_in(CHECKPOINTS, extension))
    }

    pub fn is_of_other_binary(&self) -> bool {
        let is_listed = self.inner_extension().is_some_and(|extension| {
            // TensorFlow's `.data-00000-of-00001`.
            is_in(BINARIES, extension) || extension.starts_with("data-")
        });
        let is_a_dump = self.own == "core" || self.own.starts_with("core.");
        is_listed || is_a_dump || self.is_of_checkpoint() || self.own.contains(".tfevents.")
    }

    pub fn says_it_is_packed(&self) -> bool {
        self.extensions().next().is_some_and(|last| is_in(ARCHIVES, last))
    }

    /// Such as the objects of `.git`, the chunks of a checkpoint, and W&B's own logs.
    pub fn is_of_a_tool(&self) -> bool {
        self.is_of_a_tool
    }

    /// From the last.
    fn extensions(&self) -> impl Iterator<Item = &str> {
        self.own.split_once('.').into_iter().flat_map(|(_, all)| all.rsplit('.'))
    }

    /// That of what was packed, if anything was.
    fn inner_extension(&self) -> Option<&str> {
        self.extensions().find(|extension| !is_in(ARCHIVES, extension))
    }
}

fn is_in(list: &str, word: &str) -> bool {
    list.split_whitespace().any(|listed| listed == word)
}

/// The path of a profile without its suffix; `None` for any other file.
pub(crate) fn profile_stem(path: &str) -> Option<&str> {
    PROFILES.split_whitespace().find_map(|suffix| unpacked(path).strip_suffix(suffix))
}

/// The stems of the profiles that the trace at `path` may be the export of.
pub(crate) fn export_stems(path: &str) -> impl Iterator<Item = &str> {
    EXPORTS.split_whitespace().filter_map(move |suffix| unpacked(path).strip_suffix(suffix))
}

/// Whether the path within a folder is that of our own drafts, locks and spools, which may be half
/// written and are passed over. A spool's manifest is not, since it stands for a recording.
pub fn is_draft(within: &str) -> bool {
    within.split('/').any(|part| part.starts_with(".kerntime-")) && !is_of_spool(within)
}

pub(crate) fn is_of_spool(path: &str) -> bool {
    let spool = path.strip_suffix("/manifest").map(base_name);
    spool.is_some_and(|folder| folder.starts_with(".kerntime-spool-"))
}
