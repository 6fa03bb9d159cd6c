//! Broker processes, started again when they exit, as a kubelet would.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use futures::future::join_all;
use queuewright::client::Endpoint;
use queuewright_control::{Client, Credentials, Generation, Role, Status};
use queuewright_keyring::Keyring;
use queuewright_model::AccessKey;
use rustix::process::{Pid, Signal, kill_process};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tempfile::TempDir;
use tokio::net::TcpListener;

use crate::links::Links;

pub const SLOTS: usize = 5;
const PATIENCE: Duration = Duration::from_secs(120);

pub struct Cluster {
    directory: TempDir,
    /// The first three bytes of this cluster's loopback addresses.
    network: String,
    processes: Vec<Option<Child>>,
    links: Option<Arc<Links>>,
    /// The slots that should be the voters.
    pub roster: Vec<usize>,
}

impl Cluster {
    fn new(slots: usize) -> Self {
        let network = format!("127.{}.{}", rand::random_range(1..255), rand::random::<u8>());
        Self {
            directory: TempDir::new().unwrap(),
            network,
            processes: (0..slots).map(|_| None).collect(),
            links: None,
            roster: vec![0],
        }
    }

    pub async fn standalone() -> Self {
        let mut cluster = Self::new(1);
        cluster.start(0);
        cluster
    }

    pub async fn replicated() -> Self {
        let mut cluster = Self::new(SLOTS);
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap();
        let issued: Vec<_> = (0..=SLOTS).map(|_| Generation::issue(now).unwrap()).collect();
        let trusted: String = issued.iter().map(|one| &*one.ca).collect();
        fs::write(cluster.path("keyring"), Keyring::generate().to_text()).unwrap();
        for (slot, one) in issued.iter().enumerate() {
            let tls = cluster.path(&format!("tls-{slot}"));
            fs::create_dir(&tls).unwrap();
            for (name, text) in [("ca.crt", &trusted), ("tls.crt", &one.certificate), ("tls.key", &one.key)] {
                fs::write(tls.join(name), text).unwrap();
            }
        }
        let links = Arc::new(Links {
            credentials: Credentials::from_directory(&cluster.path(&format!("tls-{SLOTS}"))).unwrap(),
            certificates: issued
                .iter()
                .map(|one| CertificateDer::from_pem_slice(one.certificate.as_bytes()).unwrap())
                .collect(),
            cut: Default::default(),
        });
        for slot in 0..SLOTS {
            let listener = TcpListener::bind(cluster.address(slot, 19327)).await.unwrap();
            tokio::spawn(links.clone().proxy(listener, slot, cluster.address(slot, 19326)));
        }
        cluster.links = Some(links);
        cluster.start(0);
        cluster.until("the first replica", async |cluster| cluster.client(0).initialize().await.is_ok()).await;
        cluster.resize(vec![0, 1, 2]).await;
        cluster
    }

    fn path(&self, name: &str) -> PathBuf {
        self.directory.path().join(name)
    }

    pub fn data_dir(&self, slot: usize) -> PathBuf {
        self.path(&format!("data-{slot}"))
    }

    fn address(&self, slot: usize, port: u16) -> String {
        format!("{}.{}:{port}", self.network, slot + 1)
    }

    fn client(&self, slot: usize) -> Client {
        Client::new(self.address(slot, 19326), self.links.as_ref().unwrap().credentials.clone())
    }

    pub fn endpoints(&self) -> Vec<Arc<Endpoint>> {
        let key = AccessKey { id: "test".into(), secret: "test".into() };
        let url = |slot| format!("http://{}", self.address(slot, 19324));
        (0..self.processes.len()).map(|slot| Endpoint::new(&url(slot), &key, None, "us-east-1").unwrap()).collect()
    }

    pub fn start(&mut self, slot: usize) {
        let log = File::options().create(true).append(true).open(self.path(&format!("log-{slot}"))).unwrap();
        let mut command =
            Command::new(std::env::var("QUEUEWRIGHT_BIN").unwrap_or(env!("CARGO_BIN_EXE_queuewright").into()));
        // Tiny segments, so that checkpoints, compaction and snapshots all happen within seconds.
        command.args(["serve", "--segment-kib=32", "--root-access-key-id=test", "--root-secret-access-key=test"]);
        command.args(["--listen", &self.address(slot, 19324)]).arg("--data-dir").arg(self.data_dir(slot));
        if self.links.is_some() {
            command.args(["--control-listen", &self.address(slot, 19326)]).arg("--keyring").arg(self.path("keyring"));
            command.arg("--control-tls-dir").arg(self.path(&format!("tls-{slot}")));
        }
        assert!(self.processes[slot].is_none());
        self.processes[slot] = Some(command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap());
    }

    pub fn signal(&self, slot: usize, signal: Signal) {
        if let Some(process) = &self.processes[slot] {
            kill_process(Pid::from_child(process), signal).unwrap();
        }
    }

    pub fn kill(&mut self, slot: usize) {
        self.signal(slot, Signal::KILL);
        self.processes[slot].take().map(|mut process| process.wait().unwrap());
    }

    /// The process is started again once it has exited.
    pub async fn terminate(&mut self, slot: usize) {
        let id = |cluster: &Self| cluster.processes[slot].as_ref().map(Child::id);
        let before = id(self);
        self.signal(slot, Signal::TERM);
        self.until("an exit", async |cluster| id(cluster) != before).await;
    }

    pub fn cut(&self, links: BTreeSet<(usize, usize)>) {
        self.links.as_ref().unwrap().cut.send_replace(links);
    }

    pub async fn until(&mut self, what: &str, mut done: impl AsyncFnMut(&Self) -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !done(self).await {
            assert!(Instant::now() < deadline, "gave up waiting for {what}");
            for slot in 0..self.processes.len() {
                if let Some(mut exited) = self.processes[slot].take_if(|process| process.try_wait().unwrap().is_some())
                {
                    let (status, log) = (exited.wait().unwrap(), self.log(slot));
                    let last_words = log.lines().last().unwrap_or_default();
                    assert!(status.code() != Some(101) && !log.contains("panicked"), "replica {slot} panicked");
                    assert!(
                        status.code() != Some(1) || self.links.is_some() && last_words.contains("damaged"),
                        "{last_words}"
                    );
                    self.start(slot);
                }
            }
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    }

    async fn statuses(&self) -> Vec<Option<Status>> {
        join_all(self.roster.iter().map(|slot| async { self.client(*slot).status().await.ok() })).await
    }

    pub async fn leader(&mut self) -> usize {
        let mut found = None;
        self.until("a leader", async |cluster| {
            let leads = |status: &Option<Status>| {
                status.as_ref().is_some_and(|status| status.role == Role::Leader && status.in_touch)
            };
            found = cluster.statuses().await.iter().position(leads).map(|position| cluster.roster[position]);
            found.is_some()
        })
        .await;
        found.unwrap()
    }

    /// Waits until the roster's replicas are all ready, and are exactly the voters.
    pub async fn settle(&mut self) {
        self.until("a settled cluster", async |cluster| {
            let Some(all) = cluster.statuses().await.into_iter().collect::<Option<Vec<_>>>() else { return false };
            let voters: BTreeSet<_> = all.iter().map(|status| (status.node_id, true)).collect();
            let members =
                |status: &Status| status.members.iter().map(|member| (member.node_id, member.voter)).collect();
            all.iter().all(|status| status.ready && status.in_touch && voters == members(status))
                // A read succeeds only once the change is committed, and not merely appended.
                && cluster.client(cluster.roster[0]).list_queues().await.is_ok()
        })
        .await;
    }

    /// Replicas that leave keep their files, as pods keep their volumes.
    pub async fn resize(&mut self, roster: Vec<usize>) {
        let before = std::mem::replace(&mut self.roster, roster.clone());
        roster.iter().filter(|slot| !before.contains(slot)).for_each(|slot| self.start(*slot));
        let addresses: Vec<_> = roster.iter().map(|slot| self.address(*slot, 19327)).collect();
        self.until("the roster", async |cluster| cluster.client(before[0]).set_roster(&addresses).await.is_ok()).await;
        self.settle().await;
        before.iter().filter(|slot| !roster.contains(slot)).for_each(|slot| self.kill(*slot));
    }

    pub fn copy_files(&self, slot: usize) -> Vec<(PathBuf, Vec<u8>)> {
        let paths = fs::read_dir(self.data_dir(slot).join("shard-0")).unwrap().map(|entry| entry.unwrap().path());
        paths.map(|path| (path.clone(), fs::read(path).unwrap())).collect()
    }

    pub fn put_back(&self, slot: usize, files: Vec<(PathBuf, Vec<u8>)>) {
        self.copy_files(slot).into_iter().for_each(|(path, _)| fs::remove_file(path).unwrap());
        files.into_iter().for_each(|(path, bytes)| fs::write(path, bytes).unwrap());
    }

    fn log(&self, slot: usize) -> String {
        fs::read_to_string(self.path(&format!("log-{slot}"))).unwrap_or_default()
    }

    pub fn logged(&self, text: &str) -> usize {
        (0..SLOTS).map(|slot| self.log(slot).matches(text).count()).sum()
    }
}

impl Drop for Cluster {
    fn drop(&mut self) {
        for slot in 0..self.processes.len() {
            self.kill(slot);
            if std::thread::panicking() {
                let log = self.log(slot);
                let lines: Vec<_> = log.lines().collect();
                eprintln!("--- replica {slot}\n{}", lines[lines.len().saturating_sub(40)..].join("\n"));
            }
        }
    }
}
