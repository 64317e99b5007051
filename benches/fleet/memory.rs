//! The memory of the first sync, up to more clusters than the testbed's etcd can hold.
//!
//! A mock sends copies of one cluster's objects, as a real kube-apiserver has stored them.

use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use testbed::{CAPI, Cluster, Guard, GuardSetup, MockApi};

use crate::objects::{create, objects, path};

fn answer(caller: &TcpStream, stored: &[Value], size: usize) -> io::Result<()> {
    let head = BufReader::new(caller).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let target = head.collect::<Vec<_>>().concat().split(' ').nth(1).unwrap_or_default().to_owned();
    let mut out = BufWriter::new(caller);
    write!(out, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")?;
    if let Some((.., crd)) = MockApi::crd(&target) {
        return write!(out, "{crd}");
    }
    if target.contains("?watch=") {
        return out.flush().map(|()| thread::sleep(Duration::from_secs(15)));
    }
    let is_listed =
        |object: &&Value| target.contains(&format!("/{}s?", object["kind"].as_str().unwrap().to_lowercase()));
    let texts: Vec<_> = stored.iter().filter(is_listed).map(Value::to_string).collect();
    write!(out, r#"{{"metadata":{},"items":["#, json!({"resourceVersion": "1"}))?;
    for (position, (index, text)) in (0..size).flat_map(|index| texts.iter().map(move |text| (index, text))).enumerate()
    {
        write!(out, "{}{}", if position == 0 { "" } else { "," }, text.replace("model", &format!("c{index:05}")))?;
    }
    write!(out, "]}}")
}

pub fn measure(cluster: &Cluster) {
    let (api, model) = (cluster.api(CAPI), objects("model", "fleet"));
    create(&api, std::slice::from_ref(&model));
    let stored: Arc<[_]> = model.iter().map(|object| api.get(&path(object)).json()).collect();
    println!("one cluster is {} KB", stored.iter().map(|object| object.to_string().len()).sum::<usize>() / 1000);
    for size in [10, 2_000, 10_000, 20_000] {
        let (listener, stored) = (TcpListener::bind("127.0.0.1:0").unwrap(), stored.clone());
        let kubeconfig = testbed::kubeconfig_for(&format!("http://{}", listener.local_addr().unwrap()), "");
        thread::spawn(move || {
            for caller in listener.incoming().flatten() {
                let stored = stored.clone();
                thread::spawn(move || answer(&caller, &stored, size));
            }
        });
        let (started, setup) =
            (Instant::now(), GuardSetup { kubeconfig: Some(kubeconfig.path().into()), ..GuardSetup::default() });
        let guard = Guard::start(&crate::binary(), setup);
        guard.wait_until_synced();
        println!(
            "{size:6} clusters: synced after {:.1?}, peak {:.0} MiB",
            started.elapsed(),
            guard.memory_mib("VmHWM")
        );
    }
}
