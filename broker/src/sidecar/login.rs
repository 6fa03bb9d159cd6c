//! The sidecar's session: got with the pod's token, and got again well before it ends.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use http::{Request, header};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use queuewright_access::sigv4::Signer;
use queuewright_wire::{Error, ErrorKind};
use serde_json::Value;
use tokio::sync::Mutex;

use super::upstream::Upstream;

/// A session lasts an hour.
const RENEW_AFTER: Duration = Duration::from_mins(30);
const RETRY_RENEWAL_AFTER: Duration = Duration::from_secs(10);

pub struct Login {
    /// Read for each login, since the kubelet replaces it.
    token_file: PathBuf,
    /// With the time at which to renew it.
    current: Mutex<Option<(Arc<Session>, Instant)>>,
}

pub struct Session {
    sqs: Signer,
    sts: Signer,
}

impl Session {
    pub fn signer(&self, for_sts: bool) -> &Signer {
        if for_sts { &self.sts } else { &self.sqs }
    }
}

impl Login {
    pub fn new(token_file: PathBuf) -> Self {
        Self { token_file, current: Mutex::default() }
    }

    pub async fn session(&self, upstream: &Upstream) -> Result<Arc<Session>, Error> {
        let mut current = self.current.lock().await;
        let (session, next) = match current.clone() {
            Some((session, renew_at)) if Instant::now() < renew_at => return Ok(session),
            older => match self.log_in(upstream).await {
                Ok(session) => (Arc::new(session), RENEW_AFTER),
                // The old one may well still work, and the broker says so if it does not.
                Err(error) => (older.ok_or(error)?.0, RETRY_RENEWAL_AFTER),
            },
        };
        *current = Some((session.clone(), Instant::now() + next));
        Ok(session)
    }

    pub async fn forget(&self, refused: &Arc<Session>) {
        self.current.lock().await.take_if(|(session, _)| Arc::ptr_eq(session, refused));
    }

    async fn log_in(&self, upstream: &Upstream) -> Result<Session, Error> {
        let failed = |kind: ErrorKind, why: &str| kind.with(format!("The sidecar cannot log in: {why}"));
        let unreadable = |error| {
            failed(ErrorKind::ServiceUnavailable, &format!("cannot read {}: {error}", self.token_file.display()))
        };
        let token = std::fs::read_to_string(&self.token_file).map_err(unreadable)?;
        let form = format!(
            "Action=AssumeRoleWithWebIdentity&WebIdentityToken={}",
            utf8_percent_encode(token.trim(), NON_ALPHANUMERIC)
        );
        let request = Request::post("/")
            .header(header::HOST, upstream.origin.host())
            .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded")
            .header(header::ACCEPT, "application/json");
        let response = upstream.exchange(request.body(form.into()).expect("the headers are our own")).await?;
        let answer: Value = serde_json::from_slice(response.body()).unwrap_or_default();
        let result = &answer["AssumeRoleWithWebIdentityResponse"]["AssumeRoleWithWebIdentityResult"];
        let signer = |service| {
            let [id, secret, token] =
                ["AccessKeyId", "SecretAccessKey", "SessionToken"].map(|name| result["Credentials"][name].as_str());
            Some(Signer::new(id?, secret?, result["Region"].as_str()?, service).with_session_token(token?))
        };
        signer("sqs").zip(signer("sts")).map(|(sqs, sts)| Session { sqs, sts }).ok_or_else(|| {
            let kind = if response.status().is_client_error() {
                ErrorKind::AccessDenied
            } else {
                ErrorKind::ServiceUnavailable
            };
            failed(kind, answer["Error"]["Message"].as_str().unwrap_or(response.status().as_str()))
        })
    }
}
