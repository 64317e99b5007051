//! What a Service does: spreads TCP connections over the replicas that were ready when last probed.

use std::io;
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use crate::{Guard, free_port};

const PROBE_PERIOD: Duration = Duration::from_millis(100);

pub struct Balancer {
    pub port: u16,
    ready: Arc<Mutex<Vec<u16>>>,
}

impl Balancer {
    pub fn start(replicas: &[Guard]) -> Self {
        let ports = replicas.iter().map(|replica| replica.port).collect();
        let balancer = Self { port: free_port(), ready: Arc::new(Mutex::new(ports)) };
        let probes: Vec<_> = replicas.iter().map(|replica| (replica.port, replica.ops.clone())).collect();
        let (probed, chosen) = (Arc::downgrade(&balancer.ready), Arc::downgrade(&balancer.ready));
        thread::spawn(move || {
            while let Some(ready) = probed.upgrade() {
                let now =
                    probes.iter().filter(|(_, ops)| ops.get("/readyz").code == 200).map(|(port, _)| *port).collect();
                *ready.lock().unwrap() = now;
                thread::sleep(PROBE_PERIOD);
            }
        });
        let listener = TcpListener::bind(("127.0.0.1", balancer.port)).unwrap();
        thread::spawn(move || {
            for (turn, caller) in listener.incoming().flatten().enumerate() {
                let Some(ready) = chosen.upgrade() else { return };
                let port = ready.lock().unwrap().iter().cycle().nth(turn).copied();
                if let Some(replica) = port.and_then(|port| TcpStream::connect(("127.0.0.1", port)).ok()) {
                    pipe(caller.try_clone().unwrap(), replica.try_clone().unwrap());
                    pipe(replica, caller);
                }
            }
        });
        balancer
    }

    pub fn uses(&self, replica: &Guard) -> bool {
        self.ready.lock().unwrap().contains(&replica.port)
    }
}

pub(crate) fn pipe(mut from: TcpStream, mut to: TcpStream) {
    to.set_nodelay(true).unwrap();
    thread::spawn(move || {
        let _ = io::copy(&mut from, &mut to);
        let _ = to.shutdown(Shutdown::Write);
    });
}
