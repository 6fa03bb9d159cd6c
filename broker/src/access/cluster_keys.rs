//! Checking a ServiceAccount's token against the keys that the cluster publishes.
//!
//! They are always read from the API server, never from the issuer's URL, which may lie outside the cluster.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use http::{Request, header};
use http_body_util::{BodyExt, Full, Limited};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use queuewright_model::Owner;
use queuewright_wire::{Error, ErrorKind};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;

use crate::client::Origin;

/// A key that the cluster has withdrawn stops working within this.
const REFRESH_AFTER: Duration = Duration::from_secs(300);
/// A token with an unknown key prompts a refresh, but anyone can send one.
const MIN_GAP: Duration = Duration::from_secs(2);
const FETCH_TIMEOUT: Duration = Duration::from_secs(5);
const MAX_DOCUMENT_BYTES: usize = 1 << 20;
const CLOCK_SKEW_SECS: u64 = 30;

pub struct ClusterKeys {
    pub audience: String,
    api_server: Origin,
    token_file: PathBuf,
    known: parking_lot::Mutex<Option<Arc<Published>>>,
    last_attempt: Mutex<Option<Instant>>,
}

struct Published {
    issuer: String,
    keys: Vec<Jwk>,
    read_at: Instant,
}

impl Published {
    fn key(&self, id: &str) -> Option<&Jwk> {
        self.keys.iter().find(|key| key.common.key_id.as_deref() == Some(id))
    }
}

fn invalid(why: impl std::fmt::Display) -> Error {
    ErrorKind::InvalidIdentityToken.with(format!("The token is not valid: {why}."))
}

impl ClusterKeys {
    /// `credentials_dir` holds `ca.crt` and `token`, as a pod's ServiceAccount volume does.
    pub fn new(audience: String, url: &str, credentials_dir: &std::path::Path) -> anyhow::Result<Self> {
        Ok(Self {
            audience,
            api_server: Origin::trusting(url, credentials_dir.join("ca.crt"))?,
            token_file: credentials_dir.join("token"),
            known: Default::default(),
            last_attempt: Mutex::default(),
        })
    }

    /// The ServiceAccount that the token proves, and the issuer.
    pub async fn verify(&self, token: &str) -> Result<(Owner, String), Error> {
        #[derive(Deserialize)]
        struct Claims {
            sub: String,
        }

        let header = jsonwebtoken::decode_header(token).map_err(|_| invalid("it is not a JWT"))?;
        // What Kubernetes signs with. An HMAC would take the public key for a secret.
        if !matches!(header.alg, Algorithm::RS256 | Algorithm::ES256 | Algorithm::ES384) {
            return Err(invalid("its algorithm is not RS256, ES256 or ES384"));
        }
        let key_id = header.kid.ok_or_else(|| invalid("it names no key"))?;
        let published = self.published(&key_id).await?;
        let key = published.key(&key_id).and_then(|key| DecodingKey::from_jwk(key).ok());
        let mut validation = Validation::new(header.alg);
        validation.set_required_spec_claims(&["aud", "exp", "iss", "sub"]);
        validation.set_audience(&[&self.audience]);
        validation.set_issuer(&[&published.issuer]);
        (validation.validate_nbf, validation.leeway) = (true, CLOCK_SKEW_SECS);
        let decoded = jsonwebtoken::decode::<Claims>(
            token,
            &key.ok_or_else(|| invalid("this cluster did not sign it"))?,
            &validation,
        );
        let subject = decoded.map(|decoded| decoded.claims.sub).map_err(|error| {
            use jsonwebtoken::errors::ErrorKind::*;
            match error.kind() {
                ExpiredSignature => ErrorKind::ExpiredIdentityToken.with("The token has expired."),
                InvalidAudience => invalid(format_args!("its audience is not {}", self.audience)),
                InvalidIssuer | InvalidSignature => invalid("this cluster did not sign it"),
                ImmatureSignature => invalid("its time has not come yet"),
                _ => invalid("it is malformed, or lacks a claim"),
            }
        })?;
        let names = subject.strip_prefix("system:serviceaccount:").and_then(|names| names.split_once(':'));
        let (namespace, name) = names.ok_or_else(|| invalid("it is not a ServiceAccount's"))?;
        Ok((Owner { namespace: namespace.to_owned(), name: name.to_owned() }, published.issuer.clone()))
    }

    /// If the API server is away, the keys last read go on working.
    async fn published(&self, key_id: &str) -> Result<Arc<Published>, Error> {
        let known = || self.known.lock().clone();
        if let Some(fresh) =
            known().filter(|known| known.read_at.elapsed() < REFRESH_AFTER && known.key(key_id).is_some())
        {
            return Ok(fresh);
        }
        let asked = Instant::now();
        let mut last_attempt = self.last_attempt.lock().await;
        // Whoever waited through an attempt shares its result, and the others wait their turn, so that a key which
        // was published a moment ago is never refused.
        if last_attempt.is_none_or(|last| last < asked) {
            tokio::time::sleep(last_attempt.map_or(Duration::ZERO, |last| MIN_GAP.saturating_sub(last.elapsed())))
                .await;
            *last_attempt = Some(Instant::now());
            match tokio::time::timeout(FETCH_TIMEOUT, self.fetch()).await.context("no answer in time").flatten() {
                Ok(published) => *self.known.lock() = Some(Arc::new(published)),
                Err(error) => tracing::warn!("cannot read the cluster's signing keys: {error:#}"),
            }
        }
        known().ok_or_else(|| ErrorKind::IssuerUnreachable.with("The broker cannot read the cluster's signing keys."))
    }

    async fn fetch(&self) -> anyhow::Result<Published> {
        #[derive(Deserialize)]
        struct Discovery {
            issuer: String,
        }
        #[derive(Deserialize)]
        struct KeySet {
            keys: Vec<serde_json::Value>,
        }

        let Discovery { issuer } = self.get("/.well-known/openid-configuration").await?;
        let KeySet { keys } = self.get("/openid/v1/jwks").await?;
        // A key of a kind that we cannot read must not spoil the others.
        let keys = keys.into_iter().filter_map(|key| serde_json::from_value(key).ok()).collect();
        Ok(Published { issuer, keys, read_at: Instant::now() })
    }

    async fn get<T: DeserializeOwned>(&self, path: &str) -> anyhow::Result<T> {
        let token = std::fs::read_to_string(&self.token_file)
            .with_context(|| format!("cannot read {}", self.token_file.display()))?;
        let request = Request::get(path).header(header::HOST, self.api_server.host());
        let request = request.header(header::AUTHORIZATION, format!("Bearer {}", token.trim())).body(Full::default())?;
        let response = self.api_server.connect().await?.send_request(request).await?;
        anyhow::ensure!(response.status().is_success(), "{path} answered {}", response.status());
        let body = Limited::new(response.into_body(), MAX_DOCUMENT_BYTES)
            .collect()
            .await
            .map_err(anyhow::Error::from_boxed)?;
        Ok(serde_json::from_slice(&body.to_bytes())?)
    }
}
