//! What a client makes of a pod that does not behave.

use std::time::{SystemTime, UNIX_EPOCH};

use queuewright_control::{Client, Credentials, Error, Generation};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

/// A client of a server whose answer has this status, and never ends.
async fn flooded(status: u16) -> Client {
    let Generation { ca, certificate, key } =
        Generation::issue(SystemTime::now().duration_since(UNIX_EPOCH).unwrap()).unwrap();
    let credentials = Credentials::from_pem(ca.as_bytes(), certificate.as_bytes(), key.as_bytes()).unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let client = Client::new(listener.local_addr().unwrap().to_string(), credentials.clone());
    tokio::spawn(async move {
        let mut stream = credentials.accept(listener.accept().await.unwrap().0).await.unwrap();
        stream.read_u8().await.unwrap();
        stream.write_all(format!("HTTP/1.1 {status} \r\n\r\n").as_bytes()).await.unwrap();
        while stream.write_all(&[b' '; 1 << 14]).await.is_ok() {}
    });
    client
}

#[tokio::test]
async fn an_endless_answer_is_cut_off() {
    for status in [200, 422, 503] {
        let error = flooded(status).await.status().await.unwrap_err();
        assert!(matches!(&error, Error::Answer(cause) if cause.to_string().contains("limit")), "{status}: {error}");
    }
}
