//! `queuewright sidecar`: a loopback endpoint that logs in as its pod, signs, encrypts and forwards. It stores nothing.

mod login;
mod unsigned;
mod upstream;

use std::io::Write;
use std::net::SocketAddr;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::ensure;
use bytes::Bytes;
use http::{HeaderName, HeaderValue, Request, Response, StatusCode, Uri, header};
use queuewright_wire::{Action, Codec, Envelope, Error, ErrorKind};

use self::login::Login;
use self::unsigned::without_credentials;
use self::upstream::Upstream;
use crate::client::Origin;
use crate::http::{Body, Front, Handler, Http, Limits, Port, incoming, listen, url_of, whole};
use crate::signals;

/// The application's own signature, which may be made with real AWS keys, is not among these and never leaves the pod.
const FORWARDED_HEADERS: [&str; 5] = ["accept", "content-type", "user-agent", "x-amz-target", "x-amzn-trace-id"];
const RETURNED_HEADERS: [&str; 3] = ["content-type", "x-amzn-query-error", "x-amzn-requestid"];

#[derive(clap::Args)]
pub struct Args {
    /// Where the application finds it. It accepts any key, so this must be a loopback address
    #[arg(long, env = "QUEUEWRIGHT_LISTEN", default_value = "127.0.0.1:9324", value_name = "IP:PORT")]
    listen: SocketAddr,
    /// The broker's HTTPS endpoint
    #[arg(long, env = "QUEUEWRIGHT_BROKER_URL", value_name = "URL")]
    broker_url: String,
    /// The CA of the broker's certificate
    #[arg(long, env = "QUEUEWRIGHT_CA_FILE", value_name = "FILE")]
    ca_file: PathBuf,
    /// A projected ServiceAccount token whose audience names the Broker
    #[arg(long, env = "QUEUEWRIGHT_TOKEN_FILE", value_name = "FILE")]
    token_file: PathBuf,
    #[command(flatten)]
    limits: Limits,
}

struct Sidecar {
    upstream: Upstream,
    login: Login,
    ready: AtomicBool,
}

pub async fn run(args: Args) -> anyhow::Result<()> {
    ensure!(
        args.listen.ip().is_loopback(),
        "{} is not a loopback address, and whoever reaches it acts as this pod",
        args.listen
    );
    let told_to_stop = signals::told_to_stop()?;
    let upstream = Upstream::new(Origin::trusting(&args.broker_url, args.ca_file)?);
    let sidecar = Arc::new(Sidecar { upstream, login: Login::new(args.token_file), ready: AtomicBool::new(false) });
    let (front, listener) = (Front::new(sidecar.clone(), &args.limits), listen(args.listen)?);
    let endpoint = url_of("http", listener.local_addr()?);
    front.open(listener, Port::Http);

    let first_login = async {
        let mut last_cause = String::new();
        while let Err(error) = sidecar.login.session(&sidecar.upstream).await {
            if last_cause != error.message {
                tracing::warn!(cause = error.message, "cannot log in yet");
                last_cause = error.message;
            }
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
        sidecar.ready.store(true, Ordering::Release);
        let _ = writeln!(std::io::stdout(), "Queuewright is serving SQS at {endpoint}");
    };
    told_to_stop.run_until_cancelled(first_login).await;
    told_to_stop.cancelled().await;
    front.stop().await;
    Ok(())
}

impl Handler for Sidecar {
    fn is_ready(&self) -> bool {
        self.ready.load(Ordering::Acquire)
    }

    async fn handle(&self, http: Http<'_>, _: Codec<'_>) -> Result<Response<Body>, Error> {
        let incoming = incoming(http.parts, http.body);
        let action = Envelope::open(&incoming)?.action;
        http.exchange.note_action(action);
        if action == Action::AssumeRoleWithWebIdentity {
            // Its token is most likely meant for AWS, and so must not reach the broker.
            return Err(ErrorKind::AccessDenied.with("The sidecar logs in by itself, and forwards no other login."));
        }
        let is_json = incoming.target.is_some();
        let body = Bytes::from(if is_json { http.body.to_vec() } else { without_credentials(http.body) });
        let mut may_retry = true;
        loop {
            let session = self.login.session(&self.upstream).await?;
            let (mut parts, ()) = self.forwarded(http)?.into_parts();
            session.signer(action == Action::GetCallerIdentity).sign(&mut parts, &body, crate::access::now_secs());
            let (answer, bytes) = self.upstream.exchange(Request::from_parts(parts, body.clone())).await?.into_parts();
            // A restore ends the broker's logins. It did nothing with the request, so a repeat is safe.
            if answer.status == StatusCode::FORBIDDEN && is_about_the_session(&bytes) && std::mem::take(&mut may_retry)
            {
                self.login.forget(&session).await;
                continue;
            }
            let mut response = Response::new(whole(http.budget.hold(bytes.into())));
            *response.status_mut() = answer.status;
            copy_headers(&RETURNED_HEADERS, &answer.headers, response.headers_mut());
            return Ok(response);
        }
    }
}

impl Sidecar {
    fn forwarded(&self, http: Http<'_>) -> Result<Request<()>, Error> {
        let uri = &http.parts.uri;
        let query = without_credentials(uri.query().unwrap_or_default().as_bytes());
        let target = [uri.path().as_bytes(), if query.is_empty() { b"" } else { b"?" }, &query].concat();
        let mut request = Request::new(());
        *request.method_mut() = http.parts.method.clone();
        *request.uri_mut() =
            Uri::try_from(target).map_err(|_| ErrorKind::Malformed.with("The request's path is not valid."))?;
        let headers = request.headers_mut();
        copy_headers(&FORWARDED_HEADERS, &http.parts.headers, headers);
        headers.insert(header::HOST, self.upstream.origin.host());
        // The broker builds queue URLs from these, so that they lead back here.
        let own = HeaderValue::try_from(http.connection.local.to_string()).expect("an address is plain text");
        headers.insert("x-forwarded-host", http.parts.headers.get(header::HOST).cloned().unwrap_or(own));
        headers.insert("x-forwarded-proto", HeaderValue::from_static("http"));
        Ok(request)
    }
}

fn copy_headers(names: &[&'static str], from: &http::HeaderMap, to: &mut http::HeaderMap) {
    to.extend(names.iter().filter_map(|name| Some((HeaderName::from_static(name), from.get(*name)?.clone()))));
}

/// The text that both an unknown and an expired session are refused with, in either protocol.
fn is_about_the_session(error: &[u8]) -> bool {
    String::from_utf8_lossy(error).contains("The security token included in the request is")
}
