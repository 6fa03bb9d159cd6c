//! Responses that are whole, and responses that stream.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use bytes::Bytes;
use http::{HeaderValue, Response, StatusCode, header};
use http_body_util::{Either, Full};
use hyper::body::Frame;
use queuewright_wire::{Codec, Encoded};
use tokio::sync::mpsc;

use super::{Budget, REQUEST_ID};

pub type Body = Either<Full<Bytes>, Chunks>;

pub struct Chunks(mpsc::Receiver<Bytes>);

impl hyper::body::Body for Chunks {
    type Data = Bytes;
    type Error = !;

    fn poll_frame(mut self: Pin<&mut Self>, context: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, !>>> {
        self.0.poll_recv(context).map(|chunk| chunk.map(Frame::data).map(Ok))
    }
}

pub fn whole(bytes: impl Into<Bytes>) -> Body {
    Either::Left(Full::new(bytes.into()))
}

pub fn plain(status: StatusCode, text: impl Into<Bytes>) -> Response<Body> {
    let mut response = Response::new(whole(text));
    *response.status_mut() = status;
    response
}

pub fn streamed(chunks: mpsc::Receiver<Bytes>) -> Response<Body> {
    Response::new(Either::Right(Chunks(chunks)))
}

pub fn identified(mut response: Response<Body>, codec: Codec<'_>) -> Response<Body> {
    response.headers_mut().insert(&REQUEST_ID, HeaderValue::from_str(codec.request_id).expect("an id is plain text"));
    response
}

pub fn encoded(
    Encoded { status, content_type, query_error, body }: Encoded,
    codec: Codec<'_>,
    budget: &Arc<Budget>,
) -> Response<Body> {
    let mut response = Response::builder().status(status);
    if let Some(content_type) = content_type {
        response = response.header(header::CONTENT_TYPE, HeaderValue::from_static(content_type));
    }
    if let Some(query_error) = query_error {
        response = response.header("x-amzn-query-error", query_error);
    }
    identified(response.body(whole(budget.hold(body))).expect("the status and headers are our own"), codec)
}
