//! Serves the page to this machine's user alone.
//!
//! Other users of the machine lack the token. Other sites in the user's browser lack it too, and
//! also fail the checks of `Host` and `Origin`. No request names a path: the page's own files are in
//! memory, the inputs are reached only through the engine's answers, and dropped files get temporary names.

use std::io::{self, BufReader, Read};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use anyhow::{Context, Result};
use kerntime_viewer::Session;
use subtle::ConstantTimeEq;

use super::http::{Request, Response};
use super::native::Dropped;
use super::site::Site;

/// A browser opens a new connection when an idle one is gone.
const IDLE: Duration = Duration::from_secs(60);
const MAX_QUESTION_BYTES: u64 = 1 << 20;
const MALFORMED: &str = "This request is malformed, or larger than 1 MiB.\n";

pub struct Server {
    listener: TcpListener,
    port: u16,
    token: String,
}

impl Server {
    pub fn bind(port: u16) -> Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).with_context(|| {
            format!("port {port} cannot be used; give another, or leave --port out")
        })?;
        let mut random = [0; 16];
        getrandom::fill(&mut random)
            .map_err(io::Error::other)
            .context("the system gives no random numbers")?;
        let token = format!("{:032x}", u128::from_le_bytes(random));
        Ok(Self { port: listener.local_addr()?.port(), listener, token })
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.token)
    }

    pub fn serve(&self, site: &Site, session: Option<Session>) -> ! {
        let session = session.map(Mutex::new);
        thread::scope(|scope| {
            loop {
                let served = self.listener.accept().and_then(|(stream, _)| {
                    let session = session.as_ref();
                    thread::Builder::new()
                        .spawn_scoped(scope, move || self.converse(&stream, site, session))
                });
                // Out of threads or descriptors, until some connection ends.
                if served.is_err() {
                    thread::sleep(Duration::from_millis(100));
                }
            }
        })
    }

    fn converse(
        &self,
        stream: &TcpStream,
        site: &Site,
        session: Option<&Mutex<Session>>,
    ) -> io::Result<()> {
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(IDLE))?;
        stream.set_write_timeout(Some(IDLE))?;
        let mut reader = BufReader::new(stream);
        loop {
            let request = match Request::read(&mut reader) {
                Ok(Some(request)) => request,
                Err(error) if error.kind() == io::ErrorKind::InvalidData => {
                    return Response::refusal("400 Bad Request", MALFORMED).write(stream, true);
                }
                _ => return Ok(()),
            };
            let mut body = (&mut reader).take(request.length);
            let response = self.respond(&request, &mut body, site, session);
            // A short body that was refused is passed over. A long one ends the connection.
            let is_short = body.limit() <= MAX_QUESTION_BYTES;
            if is_short {
                io::copy(&mut body, &mut io::sink())?;
            }
            response.write(stream, request.method != "HEAD")?;
            if !is_short {
                return Ok(());
            }
        }
    }

    fn respond<'a>(
        &self,
        request: &Request,
        body: &mut io::Take<impl Read>,
        site: &'a Site,
        session: Option<&Mutex<Session>>,
    ) -> Response<'a> {
        if !is_from_our_page(request) {
            return Response::refusal(
                "403 Forbidden",
                "This page answers only at localhost, and only to itself.\n",
            );
        }
        let parts = request.path.strip_prefix('/').and_then(|path| path.split_once('/'));
        let Some((_, name)) =
            parts.filter(|(token, _)| token.as_bytes().ct_eq(self.token.as_bytes()).into())
        else {
            return Response::refusal(
                "403 Forbidden",
                "Open the whole address that `kerntime view` printed, with its last /.\n",
            );
        };
        if request.length > MAX_QUESTION_BYTES && name != "add" {
            return Response::refusal("400 Bad Request", MALFORMED);
        }
        let found = match (&*request.method, name, session) {
            ("GET" | "HEAD", ..) => {
                site.file(name).map(|(content_type, body)| (content_type, body.into()))
            }
            ("POST", "ask", Some(session)) => {
                let Ok(question) = io::read_to_string(body) else {
                    return Response::refusal("400 Bad Request", MALFORMED);
                };
                Some(("application/json", locked(session).answer(&question).into_bytes().into()))
            }
            ("POST", "add", Some(session)) => {
                let dropped = Dropped::receive(&request.query, body);
                let answer = match dropped.map(|it| it.join(&mut locked(session))) {
                    Ok(()) => serde_json::json!({ "ok": null }),
                    Err(error) => {
                        let _ = io::copy(body, &mut io::sink());
                        let why = format!(
                            "it cannot be kept in the temporary folder: {error}; set TMPDIR"
                        );
                        serde_json::json!({ "error": why })
                    }
                };
                Some(("application/json", answer.to_string().into_bytes().into()))
            }
            _ => None,
        };
        match found {
            Some((content_type, body)) => Response { status: "200 OK", content_type, body },
            None => Response::refusal("404 Not Found", "The page has no such file.\n"),
        }
    }
}

fn locked(session: &Mutex<Session>) -> MutexGuard<'_, Session> {
    session.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Any port will do, since a tunnel may end at another than ours.
fn is_from_our_page(request: &Request) -> bool {
    let Some(host) = &request.host else { return false };
    let with_port = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    let name = with_port.map_or(&**host, |(name, _)| name);
    let is_loopback =
        ["127.0.0.1", "localhost", "[::1]"].iter().any(|it| it.eq_ignore_ascii_case(name));
    is_loopback
        && request.origin.as_ref().is_none_or(|origin| origin.strip_prefix("http://") == Some(host))
}
