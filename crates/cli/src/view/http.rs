//! As much of HTTP/1.1 as one browser on one connection needs.

use std::io::{self, BufRead, Read, Write};

const MAX_HEAD_BYTES: u64 = 64 << 10;
const MAX_HEADERS: usize = 100;

pub struct Request {
    pub method: String,
    pub path: String,
    pub query: String,
    pub host: Option<String>,
    pub origin: Option<String>,
    /// Of the body, which is still to be read.
    pub length: u64,
}

pub struct Response<'a> {
    pub status: &'static str,
    pub content_type: &'static str,
    pub body: std::borrow::Cow<'a, [u8]>,
}

impl Request {
    /// Reads the head. `None` once the browser has closed the connection.
    pub fn read(stream: &mut impl BufRead) -> io::Result<Option<Self>> {
        let invalid = || io::Error::from(io::ErrorKind::InvalidData);
        let (mut head, mut limited) = (Vec::new(), stream.take(MAX_HEAD_BYTES));
        while !head.ends_with(b"\n\r\n") && !head.ends_with(b"\n\n") {
            if limited.read_until(b'\n', &mut head)? == 0 {
                return if head.is_empty() { Ok(None) } else { Err(invalid()) };
            }
        }
        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut parsed = httparse::Request::new(&mut headers);
        parsed.parse(&head).ok().filter(httparse::Status::is_complete).ok_or_else(invalid)?;
        // A repeated header is joined, and so matches nothing that is allowed.
        let header = |name: &str| {
            let values = parsed.headers.iter().filter(|it| it.name.eq_ignore_ascii_case(name));
            values
                .map(|it| String::from_utf8_lossy(it.value).into_owned())
                .reduce(|a, b| a + ", " + &b)
        };
        let length = header("content-length").map_or(Some(0), |text| text.parse().ok());
        let length =
            length.filter(|_| header("transfer-encoding").is_none()).ok_or_else(invalid)?;
        let target = parsed.path.unwrap_or_default();
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        Ok(Some(Self {
            method: parsed.method.unwrap_or_default().to_owned(),
            path: path.to_owned(),
            query: query.to_owned(),
            host: header("host"),
            origin: header("origin"),
            length,
        }))
    }
}

impl Response<'_> {
    pub fn refusal(status: &'static str, why: &'static str) -> Self {
        Self { status, content_type: "text/plain; charset=utf-8", body: why.as_bytes().into() }
    }

    pub fn write(&self, mut stream: impl Write, has_body: bool) -> io::Result<()> {
        let head = format!(
            "HTTP/1.1 {}\r\nContent-Type: {}\r\nContent-Length: {}\r\nCache-Control: no-store\r\n\
             X-Content-Type-Options: nosniff\r\nReferrer-Policy: same-origin\r\n\
             Cross-Origin-Resource-Policy: same-origin\r\n\
             Content-Security-Policy: default-src 'self'; script-src 'self' 'wasm-unsafe-eval'; worker-src blob:; frame-ancestors 'none'\r\n\r\n",
            self.status,
            self.content_type,
            self.body.len()
        );
        stream.write_all(&[head.as_bytes(), if has_body { &self.body } else { &[] }].concat())
    }
}
