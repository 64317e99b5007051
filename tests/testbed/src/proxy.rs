//! An HTTP and SOCKS5 proxy that leads to one loopback port, whatever it is asked for.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use crate::balancer::pipe;
use crate::http::read_head;

pub struct Proxy {
    pub port: u16,
    greetings: Arc<Mutex<Vec<String>>>,
}

impl Proxy {
    pub fn leading_to(port: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self { port: listener.local_addr().unwrap().port(), greetings: Arc::default() };
        let greetings = Arc::downgrade(&proxy.greetings);
        thread::spawn(move || {
            for mut caller in listener.incoming().flatten() {
                let Some(greetings) = greetings.upgrade() else { return };
                let Ok(greeting) = greet(&mut caller) else { continue };
                greetings.lock().unwrap().push(greeting);
                let server = TcpStream::connect(("127.0.0.1", port)).unwrap();
                pipe(caller.try_clone().unwrap(), server.try_clone().unwrap());
                pipe(server, caller);
            }
        });
        proxy
    }

    /// What each caller since the last call opened with: the head of its CONNECT, or `socks5`.
    pub fn take_greetings(&self) -> Vec<String> {
        std::mem::take(&mut self.greetings.lock().unwrap())
    }
}

fn greet(caller: &mut TcpStream) -> io::Result<String> {
    let mut first = [0];
    caller.peek(&mut first)?;
    if first != [5] {
        let head = read_head(caller)?;
        return caller.write_all(b"HTTP/1.1 200 OK\r\n\r\n").map(|()| head);
    }
    // The methods, then the request. Each waits for its answer, so each is one read.
    for answer in [&[5, 0][..], &[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]] {
        let _asked = caller.read(&mut [0; 300])?;
        caller.write_all(answer)?;
    }
    Ok("socks5".to_owned())
}
