//! The NVTX ranges of PyTorch's `emit_nvtx`, as Nsight Systems and `kerntime record` see them:
//! `aten::mm, seq = 4, op_id = 9, sizes = [[2, 3], [3, 4]], input_op_ids = [...]`.

const SIZES: &str = ", sizes = ";

pub struct NvtxOperator<'a> {
    pub name: &'a str,
    /// A JSON list, unless the range's name was cut. Empty if there are none.
    pub shapes: &'a str,
    /// Autograd's number, which a forward operator shares with its backward one.
    pub sequence: Option<i64>,
}

impl<'a> NvtxOperator<'a> {
    pub fn parse(range: &'a str) -> Option<Self> {
        let (name, fields) = range.split_at(key(range, &[", seq = ", ", op_id = ", SIZES])?);
        let sizes = key(fields, &[SIZES]).map_or("", |at| &fields[at + SIZES.len()..]);
        let sequence = fields.strip_prefix(", seq = ").and_then(|it| it.split(',').next());
        Some(Self {
            name,
            shapes: key(sizes, &[", input_op_ids"]).map_or(sizes, |at| &sizes[..at]),
            sequence: sequence.and_then(|digits| digits.parse().ok()),
        })
    }

    /// Whether it is a `record_function`, which has nothing but a name.
    pub fn is_annotation(&self) -> bool {
        !self.name.contains("::") && self.shapes.is_empty() && self.sequence.is_none()
    }
}

/// Where the first of `keys` starts. Setting up a search for each would take longer than the text.
fn key(text: &str, keys: &[&str]) -> Option<usize> {
    let starts_one = |&at: &usize| keys.iter().any(|key| text[at..].starts_with(key));
    memchr::memchr_iter(b',', text.as_bytes()).find(starts_one)
}
