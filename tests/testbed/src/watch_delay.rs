//! A way to kube-apiserver on which watches arrive late, and that notes each request.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, mpsc};
use std::time::{Duration, Instant};
use std::{fs, thread};

use tempfile::NamedTempFile;

use crate::http::{read_head, tls_stream};
use crate::{Cluster, kubeconfig_for};

pub struct WatchDelay {
    kubeconfig: NamedTempFile,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    delay: Mutex<Duration>,
    requests: Mutex<Vec<String>>,
}

impl WatchDelay {
    /// Its callers are the guard's service account, which must exist.
    pub fn start(cluster: &Cluster) -> Self {
        let token = cluster.sh("kubectl create token capi-guard -n capi-guard").ok().stdout;
        let (listener, shared) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Shared>::default());
        let kubeconfig = kubeconfig_for(&format!("http://{}", listener.local_addr().unwrap()), token.trim());
        let (port, ca, weak) =
            (cluster.port(), fs::read_to_string(cluster.path("ca.crt")).unwrap(), Arc::downgrade(&shared));
        thread::spawn(move || {
            for caller in listener.incoming().flatten() {
                let (Some(shared), ca) = (weak.upgrade(), ca.clone()) else { return };
                thread::spawn(move || relay(caller, tls_stream(port, &ca), &shared));
            }
        });
        Self { kubeconfig, shared }
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.kubeconfig.path().into()
    }

    /// This also holds for the events that are on their way.
    pub fn set(&self, delay: Duration) {
        *self.shared.delay.lock().unwrap() = delay;
    }

    /// The first line of each request since the last call, except for watches.
    pub fn take_requests(&self) -> Vec<String> {
        std::mem::take(&mut self.shared.requests.lock().unwrap())
    }
}

fn relay(mut caller: TcpStream, mut server: impl Read + Write + Send + 'static, shared: &Shared) -> io::Result<()> {
    caller.set_nodelay(true)?;
    let head = read_head(&mut caller)?;
    let length = head.lines().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).unwrap_or(0);
    server.write_all(head.replacen("\r\n", "\r\nConnection: close\r\n", 1).as_bytes())?;
    io::copy(&mut (&caller).take(length), &mut server)?;
    server.flush()?;
    let line = head.lines().next().unwrap();
    if !line.contains("?watch=") {
        shared.requests.lock().unwrap().push(line.to_owned());
        return io::copy(&mut server, &mut caller).map(drop);
    }
    let (sender, pieces) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = [0; 16 << 10];
        while let Ok(length @ 1..) = server.read(&mut buffer) {
            if sender.send((Instant::now(), buffer[..length].to_vec())).is_err() {
                return;
            }
        }
    });
    for (arrival, piece) in pieces {
        while arrival.elapsed() < *shared.delay.lock().unwrap() {
            thread::sleep(Duration::from_millis(10));
        }
        caller.write_all(&piece)?;
    }
    Ok(())
}
